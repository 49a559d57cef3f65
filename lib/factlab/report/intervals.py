"""95% intervals. Items of one group (an entity, a question) are resampled together."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

RESAMPLES = 2000
_Z = 1.959963984540054


class Estimate(NamedTuple):
    value: float
    low: float
    high: float
    n: int


MISSING = Estimate(np.nan, np.nan, np.nan, 0)


def wilson(hits: float, total: float) -> tuple[float, float]:
    """Return the score interval of a rate. The counts may be fractions, as effective sample sizes are."""
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    half = _Z * np.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return max(float(centre - half), 0.0), min(float(centre + half), 1.0)


def mean_interval(values: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """Return the mean of the values that are not missing, with a percentile bootstrap interval."""
    return contrast([values], groups, lambda mean: mean)


def rate_interval(hits: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """Estimate a rate. The bootstrap sees no spread at 0 or 1, so the interval is at least as wide as Wilson's."""
    value, low, high, n = mean_interval(hits, groups)
    if not n:
        return MISSING
    floor, ceiling = wilson(value * n, n)
    return Estimate(value, min(low, floor), max(high, ceiling), n)


def contrast(columns: list[ArrayLike], groups: ArrayLike | None, combine: Callable[..., np.ndarray]) -> Estimate:
    """Estimate a function of several columns' means. One resample serves every column, so a difference is paired."""
    values = np.column_stack([np.asarray(column, dtype=float) for column in columns])
    present = ~np.isnan(values)
    if not present.any(axis=0).all():
        return MISSING
    members, names = pd.factorize(np.arange(len(values)) if groups is None else np.asarray(groups), sort=True)
    totals = np.column_stack([np.bincount(members, column) for column in (*np.nan_to_num(values).T, *present.T)])
    chunks = np.array_split(
        _resamples(len(names)), min(1 + len(names) // 50, 100)
    )  # small enough for the processor's cache
    sums, counts = np.hsplit(np.vstack([totals.sum(0), *(chunk @ totals for chunk in chunks)]), 2)
    with np.errstate(invalid="ignore", divide="ignore"):
        results = combine(*(sums / counts).T)
    return _percentiles(results[0], results[1:], int(present.any(axis=1).sum()))


@lru_cache(maxsize=32)
def _resamples(groups: int) -> np.ndarray:
    """Return how many times each resample draws each group."""
    rng = np.random.default_rng(0)
    draws = (np.bincount(rng.integers(groups, size=groups), minlength=groups) for _ in range(RESAMPLES))
    return np.array([draw.astype(np.uint8) for draw in draws])


def auroc(true: ArrayLike, scores: ArrayLike, groups: ArrayLike) -> Estimate:
    """Return the chance that a true item outscores a false one, with ties as a half."""
    is_true, (members, names) = np.asarray(true, dtype=bool), pd.factorize(np.asarray(groups), sort=True)
    levels, level = np.unique(np.asarray(scores), return_inverse=True)

    def area(counts: np.ndarray) -> float:
        hits, misses = (np.bincount(level, counts[members] * kind, len(levels)) for kind in (is_true, ~is_true))
        return hits @ (misses.cumsum() - misses / 2) / (hits.sum() * misses.sum())

    with np.errstate(invalid="ignore"):
        return _percentiles(area(np.ones(len(names))), np.array(list(map(area, _resamples(len(names))))), len(is_true))


def _percentiles(value: ArrayLike, resampled: np.ndarray, n: int) -> Estimate:
    defined = resampled[np.isfinite(resampled)]
    low, high = np.percentile(defined, [2.5, 97.5]) if len(defined) else (np.nan, np.nan)
    return Estimate(float(np.asarray(value)), float(low), float(high), n)
