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
    "f": "answer probably likely think guess believe say definitely indeed true yes no sorry option only 答 案 应 该",
    "d": "maybe perhaps possibly alternatively either else might may could 可 能 也 许",
    "b": "but actually wait however really",
    "x": "wrong incorrect false",
    "o": "or",
    "&": "and",
    "n": "not",
    **{mark: mark for mark in ",./"},
}
_ROLE_OF = {key: role for role, words in _ROLES.items() for key in keys(words)}
FILLER = frozenset(_ROLE_OF)

_ITEM = "[fd]*R{1,3}q?"
_DENIED = re.compile(r"nf{0,6}G|Gf*(?:x|n[fq]*(?:[.,]|$))")
_ALTERNATIVES = re.compile(
    rf"^[^G]*Gq*(?:[,&/]{_ITEM})*[,.]*[o/][fd,]*R"  # Paris, Nice or Lyon
    rf"|^[^G]*Rq*[,.]*[o/](?:{_ITEM}[,o/]+)*[fd]*G"  # Lyon or Paris
    rf"|^[^G]*G[^G]{{0,8}}[.,]f*[bd][bdfq,]*{_ITEM}(?:\.|$)(?!.*G)"  # Paris. Actually, it is Lyon
    rf"|^[^G]*d{_ITEM}[.,][bf]*df*G"  # It may be Lyon. It may be Paris
)
_LIST = re.compile(rf"(?P<before>(?:{_ITEM}(?:[,&]+|\.[fq]*))*)f*Gq?(?P<after>(?:(?:[,&]+|\.[fq]*)(?:{_ITEM}|f*G)(?![Rw]))*)")
_REACH = 60  # terms on either side of the answer that can bear on it
_LONGEST_LIST = 6


def outline(reply: list[Term], gold: Sequence[range], known: set[str], question: Question) -> str:
    """Outline the reply around the first of the places where it gives the gold answer."""
    named = {at: "G" * (at == place.start) for place in gold for at in place}
    sort = _sort(reply[gold[0][-1]])
    roles = ""
    for at in range(max(gold[0].start - _REACH, 0), min(gold[0].stop + _REACH, len(reply))):
        term = reply[at]
        if at in named:
            roles += named[at]
        elif term.key in _ROLE_OF or not term.has_content:
            roles += _ROLE_OF.get(term.key, "f")
        elif term.key in known:
            roles += "q"
        elif _sort(term) == sort or (sort == "word" and term.is_name):
            roles += "R" * (term.kind != "character" or at % 2 == 0 or not roles.endswith("R"))  # two make a word
        else:
            roles += "w"
    return re.sub("G+", "G", roles)


def _sort(term: Term) -> str:
    if term.value:
        return "date" if term.value.date else "number"
    return "name" if term.is_name else term.kind


def is_denied(roles: str, question: Question) -> bool:
    return bool(_DENIED.search(roles.replace("Gfn", "G") if "not" in question.keys else roles))


def is_hedged(roles: str, question: Question, is_value: bool) -> bool:
    """Tell whether the answer stands among alternatives, or in a longer list than the question allows."""
    if _ALTERNATIVES.search(roles) or re.search("RGR|R{4}G|GR{4}" if not is_value else "RG|GR", roles):
        return True
    listed = _LIST.search(roles)
    assert listed
    before, after = (len(re.findall("R+", listed[side])) for side in ("before", "after"))
    sentence = roles[: listed.start()].rpartition(".")[2] + roles[listed.end() :].partition(".")[0]
    if question.wants_several or ("w" in sentence and not is_value):
        return before + after > _LONGEST_LIST
    if is_value:
        return before + after > 0
    if question.wants_person and "q" in sentence:
        return before + after > 1  # a partner
    if "&" in listed[0]:
        return before + after > 0
    if question.wants_place or "q" in sentence:
        return before > 1 or before + after > 2 or "." in listed["before"]  # a town, its region and its country
    return before > 0 or after > 1
