"""What the methods' rewards share: TRL's calling convention, logging, and stopping when judges fail."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from statistics import fmean
from typing import Any

from factlab.core.code import Scratch
from factlab.core.failures import stop_if_many
from factlab.judges.panel import Judges
from factlab.methods.replies import text_of

Terms = dict[str, float | None]  # one rollout's terms; "total" is its reward, and None if any term is unscored


class Reward(ABC):
    """One callable for all of a method's terms, because TRL counts one missing term among several as 0."""

    def __init__(self, judges: Judges) -> None:
        self.judges = judges
        self._counts = Scratch(unscored=0, seen=0)

    @abstractmethod
    def terms(self, replies: list[str], **columns: Any) -> list[Terms]:
        """Return each reply's terms. `columns` are those of the training set, with a value for each reply."""

    def require(self, columns: Collection[str], *names: str) -> None:
        if missing := [name for name in names if name not in columns]:
            raise ValueError(f"{type(self).__name__} needs the training set to have the columns {missing}")

    def __call__(
        self, completions: Sequence[Any], log_metric: Callable[[str, float], None] | None = None, **columns: Any
    ) -> list[float | None]:
        rows = self.terms([text_of(completion) for completion in completions], **columns)
        totals = [row["total"] for row in rows]
        self._counts["unscored"] += totals.count(None)
        self._counts["seen"] += len(totals)
        if log_metric and rows:
            log_metric("terms/unscored", totals.count(None) / len(totals))
            for name in dict.fromkeys(name for row in rows for name in row):
                if scored := [value for row in rows if (value := row.get(name)) is not None]:
                    log_metric(f"terms/{name}", fmean(scored))
        unscored, seen = self._counts.values()
        stop_if_many(unscored, seen, "rollouts went unscored", self.judges.failures, quietly=True)
        return totals


def length_ramp(tokens: int, longest: int, free_share: float) -> float:
    """Give 0 up to `free_share` of the longest length, and then down to -1 at that length."""
    return -min(max((tokens / longest - free_share) / (1 - free_share), 0), 1)


def total(*terms: float | None) -> float | None:
    """Add the terms up, unless one is unscored."""
    return None if None in terms else sum(term for term in terms if term is not None)
