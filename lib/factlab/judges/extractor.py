"""The local claim extractor, and plain sentence splitting as its baseline.

The extractor cuts and rejoins the text's own words, so it cannot repair a false fact, and no text can instruct it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from factlab.core.sentences import split_sentences
from factlab.core.settings import Settings
from factlab.core.words import FUNCTION_WORDS, content_words, stem, words
from factlab.judges.claims import grammar
from factlab.judges.claims.clauses import clauses
from factlab.judges.claims.lists import simple_predicates
from factlab.judges.claims.referents import Referents
from factlab.judges.refusals import assertions, is_refusal

_REVISION = 1
_LONGEST_SENTENCE = 120  # tokens; a longer one is read in pieces

_MARKUP = re.compile(r"\[\d{1,3}\]|\*{1,3}|</?\w{1,20}>|^[ \t]{0,20}(?:[-•]|#{1,6}|\d{1,3}[.)]) ", re.MULTILINE)
_LEAD_IN = re.compile(
    r"(?:^|(?<=[.!?] ))(?:(?:okay|so|well|hmm|wait|yes|actually|personally),? ){0,3}"
    r"(?:i (?:think|believe|recall|remember|know|guess)(?: that)?|in my (?:opinion|view),?|if i recall correctly,"
    r"|(?:please note|note|let me (?:add|say|note|mention)|it(?: is|'s) (?:possible|worth noting)) that) ",
    re.IGNORECASE | re.MULTILINE,
)
_FIRST_PERSON = re.compile(
    r"(?:(?:okay|so|now|first),? )?(?:i|i'm|i'll|i'd|let's|let me|we need|we should|the user)\b", re.I
)
_PRAISE = content_words(
    """amazing awesome wonderful fantastic great greatest best worst brilliant beautiful lovely terrible awful boring
    incredible inspiring inspiration remarkable fascinating interesting impressive talented extraordinary overrated
    underrated favourite favorite genius legend delightful stunning superb excellent good bad nice charming"""
)
_VAGUE = content_words(
    """truly really very simply absolutely quite most ever all time true person man woman people life story work
    career figure one world everyone us many music book film city place thing indeed"""
)


class LocalExtractorSettings(Settings):
    kind: Literal["local"] = "local"


class SentenceExtractorSettings(Settings):
    kind: Literal["sentences"] = "sentences"


class LocalExtractor:
    def __init__(self, settings: LocalExtractorSettings) -> None:
        self.settings = settings

    @property
    def identity(self) -> str:
        return f"{_REVISION} {self.settings.model_dump_json()}"

    def __call__(self, items: Sequence[str]) -> list[list[str]]:
        return [[] if is_refusal(text) else _distinct(_claims(text)) for text in items]


class SentenceExtractor:
    def __init__(self, settings: SentenceExtractorSettings) -> None:
        self.settings = settings

    @property
    def identity(self) -> str:
        return f"1 {self.settings.model_dump_json()}"

    def __call__(self, items: Sequence[str]) -> list[list[str]]:
        return [split_sentences(text) for text in items]


def _claims(text: str) -> Iterator[str]:
    referents = Referents()
    for sentence in assertions(_LEAD_IN.sub("", _MARKUP.sub("", text))):
        if sentence.endswith(("?", "？")) or (_FIRST_PERSON.match(sentence) and not _is_specific(sentence)):
            continue
        for piece in _pieces(grammar.tokenise(sentence)):
            for setting, subject, predicate in map(referents.resolve, clauses(piece)):
                for part in simple_predicates(predicate) if subject else [predicate]:
                    if _is_checkable(subject, part):
                        yield grammar.render([*setting, *[","][: len(setting)], *subject, *part])


def _pieces(tokens: list[str]) -> Iterator[list[str]]:
    start = 0
    for at, token in enumerate(tokens):
        if token == ";" or at - start >= _LONGEST_SENTENCE:
            yield tokens[start:at]
            start = at
    yield tokens[start:]


def _is_specific(text: str) -> bool:
    """Tell whether it holds a figure, or a name beyond its first word."""
    return bool(re.search(r"\d| [A-Z][a-z]", text))


def _is_checkable(subject: list[str], predicate: list[str]) -> bool:
    """Headings and bare praise are not."""
    text = " ".join(predicate)
    said = content_words(text)
    if said & _PRAISE and said <= _PRAISE | _VAGUE:
        return False
    return bool(subject) or len(said) > 2 or (len(predicate) > 1 and bool(re.search(r"\d", text)))


def _distinct(claims: Iterator[str]) -> list[str]:
    first: dict[tuple[str, ...], str] = {}
    for claim in claims:
        key = tuple(stem(word) for word in words(claim) if word not in FUNCTION_WORDS and word != "again")
        first.setdefault(key, claim)
    return list(first.values())
