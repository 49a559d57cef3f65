"""What stands in for a failed item, and when failures stop a run."""

import logging
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

TOLERATED_SHARE, TOLERATED_COUNT = 0.03, 2
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Unscored:
    """Stands in for the result of an item that a judge or a request failed on. It is counted, and never stored."""

    cause: str


class TooManyFailures(RuntimeError):
    """So many items went unscored that the rest would be a biased sample. What did succeed is kept."""


def stop_if_many(
    failed: int, total: int, what: str, causes: Iterable[str] | Counter[str], quietly: bool = False
) -> None:
    """Raise `TooManyFailures` past the tolerated share. Below it, warn of any failure, unless `quietly`."""
    if not failed:
        return
    listed = "; ".join(f"{cause} ({count} times)" for cause, count in Counter(causes).most_common(3))
    if failed > max(TOLERATED_SHARE * total, TOLERATED_COUNT):
        raise TooManyFailures(f"{failed} of {total} {what}, which is over {TOLERATED_SHARE:.0%}. Causes: {listed}")
    if not quietly:
        _log.warning("%d of %d %s, and are left out of the scores. Causes: %s", failed, total, what, listed)
