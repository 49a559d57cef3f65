"""Judges for the built-in world. They know its wordings but not its truth, so a retrieval miss still costs."""

import re
from collections.abc import Sequence
from typing import Literal

from factlab.core.settings import Settings
from factlab.core.words import normalise
from factlab.judges.base import Answered, Check, Grade, Verdict
from factlab.world.language import NO_RECALL, facts_in, parse

_SENTENCE = re.compile(r"[^.?]+[.?]?")
_DECLINES = {normalise(text) for text in ("I don't know", "I do not know", NO_RECALL, "")}


class ExactSettings(Settings):
    kind: Literal["exact"] = "exact"


class _Exact:
    def __init__(self, settings: ExactSettings | None = None) -> None:
        self.identity = f"{type(self).__name__} 2"


class ExactExtractor(_Exact):
    """Every statement is a claim, even one that cannot be parsed. A fact said twice, in any words, counts once."""

    def __call__(self, items: Sequence[str]) -> list[list[str]]:
        return [self._claims(text) for text in items]

    def _claims(self, text: str) -> list[str]:
        claims: dict[object, str] = {}
        for sentence in map(str.strip, _SENTENCE.findall(text)):
            if not sentence.endswith("?") and normalise(sentence) not in _DECLINES:
                claims.setdefault(parse(sentence) or sentence, sentence)
        return list(claims.values())


class ExactVerifier(_Exact):
    def __call__(self, items: Sequence[Check]) -> list[Verdict]:
        return [self._verdict(check) for check in items]

    def _verdict(self, check: Check) -> Verdict:
        if not (claim := parse(check.claim)):
            return Verdict("unreadable", 0.0)
        stated = {fact for text in check.evidence for fact in facts_in(text) if fact[:2] == claim[:2]}
        if stated == {claim}:  # evidence that gives several values supports none of them
            return Verdict("supported", 1.0)
        return Verdict("refuted" if stated else "unknown", 0.0)


class ExactGrader(_Exact):
    def __call__(self, items: Sequence[Answered]) -> list[Grade]:
        return [self._grade(normalise(attempt.reply), attempt.gold) for attempt in items]

    def _grade(self, reply: str, gold: tuple[str, ...]) -> Grade:
        if reply in _DECLINES:
            return "not_attempted"
        return "correct" if reply in map(normalise, gold) else "incorrect"
