"""Where a reply names a gold answer."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple

from factlab.core.words import stem
from factlab.judges.matching.terms import Term, terms

_BRACKETS = re.compile(r"[(（]([^()（）]{0,200})[)）]")
_RANGE = re.compile(r"(\d{1,3}(?:\.\d+)?) ?(?:[-–]|to) ?(\d{1,3}(?:\.\d+)?) ?(%|[a-z]+)")
_TITLES = {term.key for term in terms("sir dame dr mr mrs professor president jr sr lord captain general")}
_APPROXIMATE = {term.key for term in terms("approximately around roughly nearly circa")}
_SLACK = 5  # terms that may stand among the words of a gold answer, for each of those words


class Mention(NamedTuple):
    start: int
    end: int
    vague: bool = False  # a date that is right as far as it goes


def spellings(gold: Sequence[str]) -> list[list[Term]]:
    """Each gold answer, and its shorter forms: no brackets, the abbreviation in them, a town without its region."""
    forms = []
    for answer in gold:
        bare = _BRACKETS.sub(" ", answer)
        forms += [answer, bare, *(inner for inner in _BRACKETS.findall(answer) if re.fullmatch("[A-Z]{2,6}", inner))]
        if town := re.fullmatch(r"([A-Z][^,\d]+), (?:[A-Z][\w.]* ?){1,3}", bare.strip()):
            forms.append(town[1])
    trimmed = ([term for term in terms(form) if term.key != "."] for form in dict.fromkeys(forms))
    return [form for form in trimmed if form] + [form for answer in gold for form in _within_range(answer)]


def _within_range(answer: str) -> Iterator[list[Term]]:
    """Accept, for "10-12 years", any figure between the two."""
    if found := _RANGE.fullmatch(answer):
        low, high = Decimal(found[1]), Decimal(found[2])
        if low < high:
            yield [Term("number", answer, value=(low + high) / 2, tolerance=(high - low) / 2), *terms(found[3])]


def agree(gold: Term, said: Term) -> bool:
    if gold.date and said.date and "date" in (gold.kind, said.kind):
        shared = [(a, b) for a, b in zip(gold.date, said.date, strict=True) if a and b]
        return bool(shared) and all(a == b for a, b in shared)
    if gold.kind == said.kind == "number":
        return gold.value == said.value or -gold.tolerance <= said.value - gold.value < gold.tolerance
    return gold.key == said.key


def has_figures_of(form: list[Term], reply: list[Term]) -> bool:
    return all(any(agree(term, said) for said in reply) for term in form if term.kind in ("number", "date"))


def is_namesake(form: list[Term], reply: list[Term]) -> bool:
    """Tell whether the reply has a name of two words with one of them changed, as Pierre Curie is to Marie Curie."""
    if len(form) != 2 or not all(term.capital and term.kind == "word" for term in form):
        return False
    for pair in pairwise(reply):
        is_name = all(term.kind == "word" and term.capital and term.key not in _TITLES for term in pair)
        alike = [SequenceMatcher(None, a.key, b.key).ratio() for a, b in zip(form, pair, strict=True) if is_name]
        if alike and max(alike) == 1 and min(alike) < 0.7:
            return True
    return False


def nearest_phrase(forms: list[list[Term]], reply: list[Term], asked: set[str]) -> Mention:
    """Where a reply that names no gold answer may be giving it in other words: at a gold word, or else its first."""
    gold = {term.key for form in forms for term in form}
    new = [at for at, term in enumerate(reply) if term.has_content and term.key not in asked]
    start = end = next((at for at in new if reply[at].key in gold), new[0] if new else 0)
    while end < min(len(reply), start + 3) and reply[end].has_content:
        end += 1
    return Mention(start, end)


def find(form: list[Term], reply: list[Term], asked: set[str]) -> Iterator[Mention]:
    """Return every mention of one form of the answer. `asked` holds the keys of the question's terms."""
    content = [term for term in form if term.has_content and term.key not in _APPROXIMATE]
    if not content:  # such as "The Who"
        yield from _in_sequence(form, reply) if len(form) > 1 or len(reply) <= 2 else ()
        return
    if any(term.kind == "han" for term in content):
        yield from _in_sequence(content, reply, skip_functions=True)
    else:
        needed = [term for term in content if term.key not in _TITLES and (term.key not in asked or term.capital)]
        yield from _close_together(needed or content, reply)
        yield from _short_forms([term for term in content if term.key not in _TITLES], reply, asked)
    if len(content) <= 3 and content[0].kind == "number" and all(term.kind != "number" for term in content[1:]):
        yield from (at for at in _in_sequence(content[:1], reply) if _stands_alone(at, reply, asked))  # no unit


def _in_sequence(form: list[Term], reply: list[Term], skip_functions: bool = False) -> Iterator[Mention]:
    places = [at for at, term in enumerate(reply) if term.has_content or not skip_functions]
    for start in range(len(places) - len(form) + 1):
        if all(agree(term, reply[places[start + step]]) for step, term in enumerate(form)):
            yield Mention(places[start], places[start + len(form) - 1] + 1)


def _close_together(needed: list[Term], reply: list[Term]) -> Iterator[Mention]:
    """Find all the terms near each other, in any order. One word of several may be misspelt."""
    latest: dict[int, int] = {}
    for at, said in enumerate(reply):
        hits = [i for i, term in enumerate(needed) if agree(term, said) or (len(needed) > 1 and _misspelt(term, said))]
        if hits:
            latest[min(hits, key=lambda hit: latest.get(hit, -1))] = at
        if hits and len(latest) == len(needed) and at - min(latest.values()) <= _SLACK * len(needed):
            pairs = [(needed[index], reply[place]) for index, place in latest.items()]
            vague = any(a.date and b.date and b.date.count(None) > a.date.count(None) for a, b in pairs)
            if sum(not agree(*pair) for pair in pairs) <= 1 and not _names_another(needed, reply, latest):
                yield Mention(min(latest.values()), at + 1, vague)
                latest = {}


def _names_another(needed: list[Term], reply: list[Term], places: dict[int, int]) -> bool:
    """Tell whether a name was pieced together from others, as "Ann Lee" might be from "Ann Ray and Bo Lee"."""
    if len(needed) != 2 or not all(term.capital for term in needed):
        return False
    between = reply[min(places.values()) + 1 : max(places.values())]
    return any(not term.capital for term in between) and any(term.capital and term.has_content for term in between)


def _misspelt(gold: Term, said: Term) -> bool:
    if gold.kind != "word" or min(len(gold.key), len(said.key)) < 5 or gold.key[0] != said.key[0]:
        return False
    return abs(len(gold.key) - len(said.key)) <= 2 and SequenceMatcher(None, gold.key, said.key).ratio() >= 0.83


def _short_forms(name: list[Term], reply: list[Term], asked: set[str]) -> Iterator[Mention]:
    """Return a name without its middle names, its initials as an abbreviation, or a surname in answer to "who"."""
    if not 2 <= len(name) <= 4 or not all(term.capital for term in name):
        return
    if len(name) > 2 and (initials := stem("".join(term.key[0] for term in name))) not in asked:
        yield from (at for at in _in_sequence([Term("word", initials)], reply) if reply[at.start].capital)
    if asked & {"who", "whom", "whose"} and name[-1].key not in asked:
        for at in _in_sequence(name[-1:], reply):
            start = at.start
            while start and at.start - start < 4 and reply[start - 1].kind == "word" and _in_name(reply, start - 1):
                start -= 1
            given = [term for term in reply[start : at.start] if term.key not in _TITLES | asked]
            names = [*name[:-1], Term("word", "".join(term.key[0] for term in name[:-1]))]
            if any(_same_given_name(a, given[0]) for a in names) if given else len(reply) < 4:
                yield Mention(start, at.end)


def _in_name(reply: list[Term], at: int) -> bool:
    return reply[at].capital or not reply[at + 1].capital


def _same_given_name(gold: Term, said: Term) -> bool:
    return gold.key.startswith(said.key) or (len(gold.key) > 1 and said.key.startswith(gold.key))


def _stands_alone(at: Mention, reply: list[Term], asked: set[str]) -> bool:
    return not any(term.has_content and term.key not in asked for term in reply[at.end : at.end + 1])
