"""Whether a reply commits to the answer that it names, or denies it, or offers it as one of several."""

import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from factlab.judges.matching.mentions import Mention, agree
from factlab.judges.matching.terms import Term, terms


def _keys(text: str) -> set[str]:
    return {term.key for term in terms(text)}


_DOUBTS = _keys("maybe perhaps possibly alternatively actually wait either else might may 可 能 也 许")
_FILLER = _DOUBTS | _keys(
    "answer probably likely think guess believe say definitely no true sorry however option 答 案"
)
_DENIALS = _keys("not except besides unlike excluding")
_CONTRASTS = {
    (stem_, link)
    for word, link in (
        ("rather", "than"),
        ("other", "than"),
        ("instead", "of"),
        ("anything", "but"),
        ("anyone", "but"),
        ("anywhere", "but"),
    )
    for stem_ in _keys(word)
}
_WRONG = _keys("wrong incorrect false")
_BOUNDS = _keys("than least most")
_COMPARATIVES = _keys("more less fewer least most over under")
_WANTS_PLACE = _keys("where setting location country state county region")
_SEPARATORS = {",", ".", "/", "or", "and"}
_WANTS_SEVERAL = re.compile(
    r"\b(?:are|were|two|three|four|five|six|seven|names|list|some)\b|\b(?:what|which) (?:\w+ )?\w+[^\Wsui]s\b|哪些",
    re.IGNORECASE,
)
_REACH = 60  # terms on either side of a mention that can bear on it
_ITEM_WORDS = 3
_LONGEST_LIST = 5
_PLACE_WORDS = {"in", "at", "from", "near"}


def denied(mention: Mention, reply: list[Term], asked: set[str]) -> bool:
    before = reply[max(mention.start - 6, 0) : mention.start]
    while before and (before[-1].kind == "function" or before[-1].key in _FILLER - {"no"}):
        if tuple(term.key for term in before[-2:]) in _CONTRASTS:
            return True
        before.pop()
    if before and before[-1].key in _DENIALS:
        return True
    after = [term.key for term in reply[mention.end : mention.end + 5] if term.kind != "function"]
    if not after or "not" in asked:
        return False
    return after[0] in _WRONG or (after[0] == "not" and set(after[1:2]) <= asked | _FILLER | _keys(". correct right"))


class Rivals:
    """Finds other candidate answers: terms of the answer's own sort, found in neither question nor gold."""

    def __init__(self, question: str, forms: list[list[Term]], reply: list[Term]) -> None:
        self.reply = reply
        gold = [term for form in forms for term in form if term.has_content]
        self.figures = [term for term in gold if term.kind in ("number", "date")]
        self.gold = {term.key for term in gold}
        asked = terms(question)
        self.other_option = _other_option(asked, self.gold)
        self.familiar = ({term.key for term in asked} - self.other_option) | self.gold | _FILLER
        self.several = bool(_WANTS_SEVERAL.search(question))
        self.place = bool(_WANTS_PLACE & {term.key for term in asked})
        self.person = "who" in self.familiar

    def hedged(self, mention: Mention) -> bool:
        if any(term.key in self.other_option for term in self.reply[: mention.start]):
            return True
        named = [term for term in self.reply[mention.start : mention.end] if term.has_content]
        sort = _sort(named[-1]) if named else "name"
        ahead, behind = self.reply[: mention.start][: -_REACH - 1 : -1], self.reply[mention.end :][:_REACH]
        before, after = list(self._listed(ahead, sort, backwards=True)), list(self._listed(behind, sort))
        links = before + after
        if "or" in links or self._stuffed(ahead, behind):
            return True
        if self.several:
            return len(links) > _LONGEST_LIST + len(named)
        if len(named) == 1 and sort in ("number", "year"):
            return bool(links) or self._is_bound(ahead) or self._buried(named[0])
        leads_in_prose = not before and sum(term.has_content for term in ahead) >= 2
        if leads_in_prose and (sort == "word" or (self.person and len(after) == 1)):
            return len(after) > _LONGEST_LIST  # it goes on to related things, or to a partner
        if self.place or any(term.key in _PLACE_WORDS for term in ahead[:2]):
            return len(links) > 2 or len(before) > 1  # a town, its region and its country
        return bool(before) or len(after) > 1 or "and" in after or "/" in after

    def _is_new(self, term: Term) -> bool:
        if term.kind in ("number", "date") and any(agree(figure, term) for figure in self.figures):
            return False
        return term.has_content and term.key not in self.familiar

    def _listed(self, side: list[Term], sort: str, backwards: bool = False) -> Iterator[str]:
        """Return the link to each rival that is listed next to the mention, reading away from it."""
        (_, own), *items = _items(side)
        joined = dropwhile(lambda term: _sort(term) == sort or term.kind == "han", own[sort in ("number", "year") :])
        if any(map(self._is_new, joined)):  # the mention is not at this edge of its phrase
            return
        in_clause = any(term.kind == "word" and term.key in self.familiar - self.gold - _FILLER for term in own)
        doubted = False
        for at, (links, item) in enumerate(items):
            doubted |= any(term.key in _DOUBTS for term in item)
            new = [term for term in item if self._is_new(term)]
            is_short = _is_short(new) and all(_sort(term) == sort for term in new)
            ends_sentence = at + 1 == len(items) or "." in items[at + 1][0]
            if not new and all(term.key in self.gold | _FILLER for term in item if term.kind == "word"):
                continue
            if not new or "not" in {term.key for term in item} or _sort(new[0]) != sort:
                return
            if "or" in links or (is_short and doubted):
                yield "or"
            elif in_clause and backwards and links == [","]:  # "..., who was played by"
                return
            elif sort == "word" and any(term.key in self.gold for term in item):
                continue
            elif is_short and ("." not in links or ends_sentence):
                yield links[0 if backwards else -1]
            else:
                if item[0] == new[0] and "." not in links and sort != "word":  # the list's end runs into the sentence
                    yield links[0 if backwards else -1]
                return
            if not is_short and sort not in ("number", "year"):
                return

    def _stuffed(self, *sides: list[Term]) -> bool:
        """Candidates strung together with nothing between them."""
        runs = (takewhile(lambda term: term.kind in ("word", "number", "date"), side) for side in sides)
        before, after = (sum(map(self._is_new, run)) for run in runs)
        if any(term.kind == "function" for term in self.reply):
            return before + after >= 7
        return before + after >= 4 or (before > 0 and after > 0)

    def _is_bound(self, ahead: list[Term]) -> bool:
        """Spot a bound such as "more than 3", unless the gold answer is such a bound itself."""
        return bool(ahead) and ahead[0].key in _BOUNDS and not self.gold & _COMPARATIVES

    def _buried(self, figure: Term) -> bool:
        """Spot a figure that neither leads nor concludes, among many of its sort."""
        alike = [term for term in self.reply if _sort(term) == _sort(figure)]
        alike = [term for term in alike if self._is_new(term) or term == figure]
        if not any(self._is_new(term) and _sort(term) != _sort(figure) for term in self.reply):
            return len({term.key for term in alike}) > 1
        return figure not in (*alike[:3], *alike[-1:])


def _sort(term: Term) -> str:
    if term.date:
        return "year"
    return "name" if term.kind == "word" and term.capital else term.kind


def _is_short(item: list[Term]) -> bool:
    return sum(0.5 if term.kind == "han" else 1 for term in item) <= _ITEM_WORDS


def _items(side: list[Term]) -> Iterator[tuple[list[str], list[Term]]]:
    """Return the runs of terms between separators, each with the separators that lead to it."""
    links: list[str] = []
    item: list[Term] = []
    for term in side:
        if term.kind == "mark" and term.key in _SEPARATORS:
            if item or not links:
                yield links, item
                links, item = [], []
            links.append(term.key)
        elif term.key not in "()":
            item.append(term)
    yield links, item


def _other_option(question: list[Term], gold: set[str]) -> set[str]:
    """Find the other choice: Oslo, in "Which is older, Rome or Oslo?" with the gold answer Rome."""
    for at, term in enumerate(question):
        if term.key == "or":
            before, after = ([t.key for t in side if t.has_content] for side in (question[:at][::-1], question[at:]))
            for own, other in (before, after), (after, before):
                if own and own[0] in gold and (rival := [key for key in other if key not in gold][:1]):
                    return set(rival)
    return set()
