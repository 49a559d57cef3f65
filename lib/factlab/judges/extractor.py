"""The local claim extractor, and plain sentence splitting as its baseline.

A claim is the text's own words, so the extractor cannot repair a false fact, and no text can instruct it.
"""

from collections.abc import Sequence
from typing import Literal

from factlab.core.sentences import split_sentences
from factlab.core.settings import Settings
from factlab.judges import refusals
from factlab.judges.claims import read_answer, wording

REVISION = f"2.{refusals.REVISION}"


class LocalExtractorSettings(Settings):
    kind: Literal["local"] = "local"


class SentenceExtractorSettings(Settings):
    kind: Literal["sentences"] = "sentences"


class LocalExtractor:
    def __init__(self, settings: LocalExtractorSettings) -> None:
        self.identity = f"{REVISION} {settings.model_dump_json()}"

    def __call__(self, items: Sequence[str]) -> list[list[str]]:
        return [distinct([part.claim for part in read_answer(text) if part.statement]) for text in items]


class SentenceExtractor:
    def __init__(self, settings: SentenceExtractorSettings) -> None:
        self.identity = f"1 {settings.model_dump_json()}"

    def __call__(self, items: Sequence[str]) -> list[list[str]]:
        return [split_sentences(text) for text in items]


def distinct(claims: list[str]) -> list[str]:
    """Keep the first of each claim's repeats."""
    first: dict[str, str] = {}
    for claim in claims:
        first.setdefault(wording(claim), claim)
    return list(first.values())
