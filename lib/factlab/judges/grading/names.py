"""Where a reply gives a gold answer that is a value, a name or a phrase."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from factlab.judges.grading.commitment import FILLER
from factlab.judges.grading.question import Question
from factlab.judges.grading.terms import Term, keys, terms

_BRACKETS = re.compile(r"\(([^()]{0,200})\)")
_TOWN = re.compile(r"([A-Z][^,\d]+), (?:[A-Z][\w.]* ?){1,3}")
_RANGE = re.compile(r"\d{1,3}(?:\.\d+)? ?(?:[-–]|to) ?\d{1,3}(?:\.\d+)? ?(?:%|[a-z]+)")
_ADJECTIVE = re.compile("(?:an|ese|ish|ers)$")  # Italian, for Italy
_OPTIONAL = keys(
    "sir dame dr mr mrs professor president lord captain general king queen emperor pope saint sr hms rms uss"
    " approximately around roughly nearly circa"
)
_CLASSES = keys(
    "river lake mount mountains sea ocean island isle desert range planet language empire dynasty company inc ltd"
    " corporation team club fc family gas metal atoms tree people city state province"
)
_QUALIFIERS = keys("north south east west northern southern eastern western new upper lower 北 南 东 西 新")
_SHORT_REPLY = 12  # terms
_EDGE = Term("mark", ".", ".")


class Form(NamedTuple):
    """A way to give a gold answer."""

    terms: list[Term]
    is_short: bool = False  # a part of it, such as a surname, which any other word beside it would change


class Gold:
    """The gold answers to a question, whole and in their usual short forms."""

    def __init__(self, answers: Sequence[str], question: Question) -> None:
        self.question = question
        aliases = [list(self._forms(answer)) for answer in dict.fromkeys(answers)]
        telling = [forms for forms in aliases if any(map(question.lacks, forms[0].terms))]
        if question.offers_choice or not telling:
            self.forms = [form for forms in aliases for form in forms]
        else:  # a form made of the question's words would be found in any restatement of it
            self.forms = [form for forms in telling for form in forms if any(map(question.lacks, form.terms))]
        self.keys = {term.key for forms in aliases for form in forms for term in form.terms} | keys(" ".join(answers))
        self.known = self.keys | question.keys | FILLER
        self._bland = self.known | _OPTIONAL | (set() if question.wants_proper_name else _CLASSES)

    def _forms(self, answer: str) -> Iterator[Form]:
        bare = _BRACKETS.sub(" ", answer).strip() or answer
        whole = terms(bare)
        yield Form(whole)
        yield from (Form(terms(inner)) for inner in _BRACKETS.findall(answer) if inner.isupper())
        if _RANGE.fullmatch(bare) and (low := whole[0].value) and (high := whole[-1].value):
            middle = replace(high, amount=(low.amount + high.amount) / 2, slack=(high.amount - low.amount) / 2)
            yield Form([whole[-1]._replace(value=middle)])
        if not self.question.wants_order and not self.question.wants_several and (town := _TOWN.fullmatch(bare)):
            yield Form(terms(town[1]), is_short=True)
        if "," not in bare:
            yield from (Form(terms(text), is_short=True) for text in self._shortened(whole))

    def _shortened(self, whole: list[Term]) -> Iterator[str]:
        parts = [term for term in whole if term.has_content and term.key not in _OPTIONAL]
        written = [term.text for term in parts]
        if 1 < len(parts) <= 3 and parts[0].value and all(t.kind == "word" and not t.is_name for t in parts[1:]):
            yield written[0]  # a count without its noun
        if len(parts) == 2 and parts[0].kind == parts[1].kind == "word":
            yield "".join(written).capitalize()
        if 1 < len(parts) <= 5 and all(term.is_name for term in parts):
            initials = "".join(word[0] for word in written)
            if len(initials) > 2 or not self.question.wants_person:
                yield initials
            if self.question.wants_person and all(term.kind != "mark" for term in whole):
                given = [*written[:-1], initials[:-1], " ".join(initials[:-1]), initials[0], ""]
                yield from (f"{name} {written[-1]}" for name in given)

    def mentions(self, reply: list[Term]) -> list[tuple[range, Form]]:
        """Return each place where the reply gives a gold answer, in order, with the form that it has there."""
        found = [(at, form) for form in self.forms for at in self._places(form, reply)]
        found = [(at, form) for at, form in found if self._stands_alone(at, reply, form)]
        return sorted(found, key=lambda mention: (mention[0].start, -len(mention[0])))

    def _places(self, form: Form, reply: list[Term]) -> Iterator[range]:
        """Find the form's terms close together. Values keep their order, unless they are a list."""
        content = [term for term in form.terms if term.has_content]
        needed = [t for t in content if t.key not in _OPTIONAL and (not t.text.islower() or self.question.lacks(t))]
        is_fixed = not content or any(term.kind == "character" for term in content)  # The Who, or an unspaced script
        needed = form.terms if is_fixed else needed or content
        is_list = any(term.text in (",", "and", "or", "&") for term in form.terms)
        is_name = all(term.text[0].isupper() for term in needed) and not is_list
        reach = len(needed) - 1 if is_fixed else len(form.terms) + 1 if is_name else 5 * len(needed)
        keeps_order = is_fixed or self.question.wants_order
        ordered = [n for n, term in enumerate(needed) if keeps_order or (term.value and not is_list)]
        latest: dict[int, int] = {}
        for at, said in enumerate(reply):
            if hits := [n for n, term in enumerate(needed) if _gives(said, term, loosely=len(needed) > 1)]:
                latest[min(hits, key=lambda hit: latest.get(hit, -1))] = at
                is_whole = len(latest) == len(needed) and at - min(latest.values()) <= reach
                if is_whole and ordered == sorted(ordered, key=latest.__getitem__):
                    yield range(min(latest.values()), at + 1)
                    latest = {}

    def _stands_alone(self, at: range, reply: list[Term], form: Form) -> bool:
        """Tell whether no word beside a mention makes it the name of something else."""
        return not (self._is_changed_in_front(at, reply, form) or self._is_changed_behind(at, reply, form))

    def _is_changed_in_front(self, at: range, reply: list[Term], form: Form) -> bool:
        """Spot South Sudan and the sea lion. A person's surname may have given names."""
        opening, before, first = [_EDGE, _EDGE, *reply[max(at.start - 2, 0) : at.start + 1]][-3:]
        is_new = self._is_new(before) or (before.key in _CLASSES - self.known and not first.is_name)
        if first.value:  # a date cannot follow a bare number, as in 42 March 1854
            return bool(is_new and before.text.isdigit() and first.value.kind == "date")
        if not is_new or (first.is_name and not before.is_name):
            return False
        if form.is_short or before.key in _QUALIFIERS:
            return True
        if self.question.wants_person or before.kind != "word":
            return False
        if first.is_name:  # a sentence's first word has a capital anyway
            return opening.key != "." or not any(term.has_content for term in reply[at.stop : at.stop + 1])
        return at.start <= 2 and not opening.has_content and len(reply) <= at.stop + 1 and not before.is_name

    def _is_changed_behind(self, at: range, reply: list[Term], form: Form) -> bool:
        """Spot Kansas City, Rocky II, carbon dioxide, and 50 pesos for 50 euros."""
        last, after, beyond = [*reply[at.stop - 1 : at.stop + 2], _EDGE, _EDGE][:3]
        if not self._is_new(after) or after.kind == "character":
            return False
        if last.value:
            lacks_unit = not last.value.unit and any(term.value and term.value.unit for term in form.terms)
            return not after.value and (form.is_short or lacks_unit)
        ends_answer = beyond.kind == "mark" and len(reply) < _SHORT_REPLY
        if after.value:
            return after.text.isupper() or (ends_answer and after.value.amount < 100)
        if last.is_name and after.is_name:  # a person known by one name may have a second: Napoleon Bonaparte
            return not (self.question.wants_person and len(form.terms) == 1 and not form.is_short)
        return ends_answer and not after.text.endswith(("ed", "won"))

    def _is_new(self, term: Term) -> bool:
        return term.has_content and term.key not in self._bland and not term.is_adverb

    def may_be_reworded(self, reply: list[Term]) -> bool:
        """Tell whether a reply that gives no gold answer might still say one in other words."""
        whole = [form for form in self.forms if not form.is_short]
        if any(next(self._places(form, reply), None) for form in whole):  # it is there, but inside another name
            return False
        return not self.question.wants_order and any(self._may_be_reworded(form, reply) for form in whole)

    def _may_be_reworded(self, form: Form, reply: list[Term]) -> bool:
        """Values, letters and qualifiers have no other words. A name needs a part of itself, and no other name."""
        content = [term for term in form.terms if term.has_content]
        missing = [term for term in content if not any(_gives(said, term, loosely=True) for said in reply)]
        letters = [term for term in content[:1] + content[-1:] if len(term.text.rstrip("+#-")) == 1]
        if any(term.kind != "word" or term.key in _QUALIFIERS or term in letters for term in missing):
            return False
        if len(content) == 1 and any(_differ_by_a_letter(said.key, content[0].key) for said in reply):
            return False
        offers_name = self.question.wants_place or any(said.is_name and self._is_new(said) for said in reply)
        is_name = all(term.is_name for term in content) and (offers_name or self.question.wants_person)
        if not is_name and not self.question.wants_proper_name:
            return bool(missing) or not any(term.value for term in content)
        parts = {term.key for term in content if self.question.lacks(term)} - _OPTIONAL - _CLASSES - _QUALIFIERS
        others = [said for said in reply if not any(said.key[:3] == term.key[:3] for term in missing)]  # Will, William
        found = [range(at, at + 1) for at, said in enumerate(others) if said.key in parts][: len(parts)]
        short = Form(content, is_short=True)
        is_adjective = any(
            _ADJECTIVE.search(said.text) and said.key[:4] == part[:4] for said in reply for part in parts
        )
        return is_adjective or (bool(found) and all(self._stands_alone(at, others, short) for at in found))


def _differ_by_a_letter(one: str, other: str) -> bool:
    """Spot sulfite for sulfate, which a model takes for one word."""
    return len(one) == len(other) and sum(map(str.__ne__, one, other)) == 1


def _gives(said: Term, gold: Term, loosely: bool) -> bool:
    return said.states(gold) or said.is_vaguer(gold) or (loosely and said.misspells(gold))
