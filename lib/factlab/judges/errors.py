"""Judges made worse on purpose, to learn how good one must be."""

import random
from collections.abc import Callable, Sequence
from typing import Any

from factlab.judges.base import Judge, Verdict
from factlab.judges.panel import Judges


class _Erring:
    """Like a real judge, it errs on the same items every time."""

    def __init__(self, judge: Judge[Any, Any], rate: float, reverse: Callable[[Any], Any]) -> None:
        self.judge, self.rate, self.reverse = judge, rate, reverse
        self.identity = f"{judge.identity}, wrong at {rate}"

    def __call__(self, items: Sequence[Any]) -> list[Any]:
        pairs = zip(items, self.judge(items), strict=True)
        return [
            self.reverse(found) if random.Random(repr(item)).random() < self.rate else found for item, found in pairs
        ]


def with_errors(judges: Judges, rate: float) -> Judges:
    """Swaps supported with unsupported, and correct with incorrect. A refusal is still seen as one."""

    def other_verdict(found: Any) -> Any:
        if not isinstance(found, Verdict):
            return found
        return Verdict("refuted", 0.0) if found.label == "supported" else Verdict("supported", 1.0)

    def other_grade(found: Any) -> Any:
        return "incorrect" if found == "correct" else "correct" if found == "incorrect" else found

    return Judges(
        judges.extractor, _Erring(judges.verifier, rate, other_verdict), _Erring(judges.grader, rate, other_grade)
    )
