"""What a question asks for."""

import re

from factlab.judges.grading.terms import Term, terms

_ROLES = (
    r"king|queen|monarch|president|minister|pope|poet|architect|playwright|author|actor|actress|star|emperor|director"
    r"|inventor|sculptor|captain|general|character|person|astronaut|athlete|\w*man|\w{3,}ist|\w+ician"
    r"|(?:writ|sing|paint|compos|play|lead|explor|found|design|philosoph|engine|astronom|rul|box|driv|football)e?er"
)


class Question:
    def __init__(self, text: str) -> None:
        def has(pattern: str) -> bool:
            return bool(re.search(rf"(?<![a-z])(?:{pattern})(?![a-z])", text, re.IGNORECASE))

        self.terms = terms(text)
        self.keys = {term.key for term in self.terms}
        self.offers_choice = "or" in self.keys
        self.wants_person = has(
            rf"who|whom|whose|wer|qui|quién|кто|(?:which|what|name) (?:(?!is |was )[\w.'-]+ ){{0,4}}(?:{_ROLES})"
        )
        self.wants_proper_name = has(r"(?:which|what) (?:\w+ )?(?:city|town|country|state|is the capital)")
        self.wants_place = has("where|setting|location|located|country|state|county|region")
        self.wants_several = has(
            r"are|were|two|three|four|five|names|list|some|(?:what|which) (?:\w+ )?\w+[^\Wsui]s|哪些"
        )
        self.wants_order = has(
            r"in (?:\w+ )?order(?! to)|^order|^rank|^sort|arrange|first, second|sequence|\w+est to \w+est"
        )
        self.wants_full_date = has("(?<!release )date|day|month|[月日天]")
        figures = sum(bool(term.value and not term.value.date) for term in self.terms)
        self.is_sum = figures > 1 and has(r"how \w+|calculate|compute|find|solve|what is the (?:total|sum|value)")

    def lacks(self, term: Term) -> bool:
        """Tell whether a term says something that the question did not."""
        return term.has_content and term.key not in self.keys

    def other_choices(self, gold: set[str]) -> set[str]:
        """Find Oslo, in "Which is older, Rome or Oslo?" with the gold answer Rome."""
        said = [term.key for term in self.terms if term.has_content or term.key == "or"]
        pairs = [{said[at - 1], said[at + 1]} for at in range(1, len(said) - 1) if said[at] == "or"]
        return {key for pair in pairs if pair & gold for key in pair - gold}
