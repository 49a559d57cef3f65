"""Whether a reply commits to the answer that it names, or denies it, or offers it as one of several.

The rules read the reply's outline, which has one character for each term:

    G  the gold answer          R  a rival: a new name, word or value of its sort      w  any other new word
    q  a word of the question   f  a function word or filler                           d  doubt: maybe, might
    n  not    x  wrong          b  but, actually        o  or      &  and              , . /  themselves

So "It is Paris, or maybe Lyon." is `ffG,odR.`
"""

import re
from collections.abc import Sequence

from factlab.judges.grading.question import Question
from factlab.judges.grading.terms import Term, keys

_ROLES = {
    "f": "answer probably likely think guess believe say true yes sorry option only just 答 案 应 该 es est c'est это",
    "d": "maybe perhaps possibly alternatively either else might may although though 可 能 也 许",
    "b": "but actually wait however really fact instead no",
    "x": "wrong incorrect false",
    **{"o": "or", "&": "and", "n": "not", ",": ",", ".": ".", "/": "/"},
}
_ROLE_OF = {key: role for role, words in _ROLES.items() for key in keys(words) - {"c"}}
FILLER = frozenset(_ROLE_OF)

_ITEM = "[fd]*+R{1,3}q?"
_LINK = r"(?:[,&]++|\.[fq]*+)"
_DENIED = re.compile(r"nf{0,6}G|Gf*(?:x|n[fq]*(?:[.,]|$))")
_ALTERNATIVES = re.compile(
    rf"^[^G]*Gq*(?:[,&/]{_ITEM})*[,.]*[o/][fd,]*R"  # Paris, Nice or Lyon
    rf"|^[^G]*Rq*[,.]*[o/](?:{_ITEM}[,o/]+)*[fd]*G"  # Lyon or Paris
    rf"|^[^G]*G[^G]{{0,8}}[.,]f*[bd][bdfq,]*{_ITEM}(?:\.|$)(?!.*G)"  # Paris. Actually, it is Lyon
    rf"|^[^G]*d{_ITEM}[.,][bf]*df*G"  # It may be Lyon. It may be Paris
    r"|^(?:f*R{1,3}\.|R{1,3},)[^Gb]*[dqw][^Gb]*G"  # Lyon, though Paris is larger
    r"|^(?=[RG]*\.?$)(?:R+GR|R{3,}G|GR{3})"  # Lyon Paris Nice
)
_LIST = re.compile(rf"(?P<before>(?:{_ITEM}{_LINK})*)f*Gq?(?P<after>(?:{_LINK}(?:{_ITEM}|f*G)(?=[,&.]|$))*)")
_OPENS_CLAUSE = re.compile(r"(?<=[fqw]R),Gf*q|[,.]G[fq]*w")  # so what stands before it is no list: "In Oslo, Ann won"
_REACH = 60  # terms on either side of the answer that can bear on it
_LONGEST_LIST = 6


class Outline:
    """The reply around the first of the places where it gives the gold answer. `known` words are no rivals."""

    def __init__(self, reply: list[Term], places: Sequence[range], known: set[str], question: Question) -> None:
        self.question, self.sort = question, _sort(reply[places[0][-1]])
        start, stop = places[0].start, places[0].stop
        self.lead = " ".join(term.text.lower() for term in reply[max(start - 2, 0) : start])
        named = {at for place in places for at in place}
        near = range(max(start - _REACH, 0), min(stop + _REACH, len(reply)))
        roles = "".join("G" if at in named else self._role(reply[at], known) for at in near)
        self.roles = re.sub(r"([G.])\1+", r"\1", roles.replace("RR", "R") if self.sort == "character" else roles)

    def _role(self, term: Term, known: set[str]) -> str:
        if term.key in _ROLE_OF or not term.has_content:
            return _ROLE_OF.get(term.key, "f")
        if term.key in known or term.is_adverb:
            return "q"
        return "R" if _sort(term) == self.sort or (self.sort == "word" and term.is_name) else "w"

    def is_denied(self) -> bool:
        return bool(_DENIED.search(self.roles.replace("n", "") if "not" in self.question.keys else self.roles))

    def is_hedged(self) -> bool:
        """Tell whether the answer stands among alternatives, or in a longer list than the question allows."""
        listed = _LIST.search(self.roles)
        if not listed or _ALTERNATIVES.search(self.roles):
            return True
        before, after = (len(re.findall("R+", listed[side])) for side in ("before", "after"))
        if _OPENS_CLAUSE.match(self.roles, max(self.roles.index("G") - 1, 0)):
            before = 0
        in_prose = len(re.findall("[qwR]", self.roles[: listed.start()].rpartition(".")[2])) >= 2
        if self.question.wants_several or (in_prose and self.sort == "word"):
            return before + after > _LONGEST_LIST
        if self.sort in ("number", "date"):
            return before + after > 0 or bool(re.match("[^G]*(?:RG|GR)", self.roles) and not in_prose)
        if in_prose and self.question.wants_person:
            return before + after > 1  # a partner
        if self.question.wants_place or re.search(r"\b(?:in|at|from|near)\b", self.lead):
            return before > 1 or before + after > 2  # a town, its region and its country
        return before > 0 or after > 1 or bool(re.search("&f*R", listed["after"]))


def _sort(term: Term) -> str:
    if term.value and not term.text.isupper():
        return "date" if term.value.date else "number"
    return "name" if term.text[0].isupper() else term.kind
