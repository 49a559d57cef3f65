"""When failures of a judge or an engine stop a run."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

TOLERATED_SHARE, TOLERATED_COUNT = 0.03, 2


@dataclass(frozen=True)
class Unscored:
    """Stands in for the result of an item that a judge or a request failed on. It is counted, and never stored."""

    cause: str


class TooManyFailures(RuntimeError):
    """So many items went unscored that the rest would be a biased sample. What did succeed is kept."""


def stop_if_many(failed: int, total: int, what: str, causes: Iterable[str] | Counter[str]) -> None:
    if failed > max(TOLERATED_SHARE * total, TOLERATED_COUNT):
        listed = "; ".join(f"{cause} ({count} times)" for cause, count in Counter(causes).most_common(3))
        raise TooManyFailures(f"{failed} of {total} {what}, which is over {TOLERATED_SHARE:.0%}. Causes: {listed}")
