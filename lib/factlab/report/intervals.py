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
    """The score interval of a rate. The counts may be fractions, as effective sample sizes are."""
    centre = (hits + _Z**2 / 2) / (total + _Z**2)
    half = _Z * np.sqrt(hits * (total - hits) / total + _Z**2 / 4) / (total + _Z**2)
    return max(float(centre - half), 0.0), min(float(centre + half), 1.0)


def mean_interval(values: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """The mean of the values that are not missing, with a percentile bootstrap interval."""
    return contrast([values], groups, lambda mean: mean)


def rate_interval(hits: ArrayLike, groups: ArrayLike | None = None) -> Estimate:
    """A rate. The bootstrap sees no spread in a rate of 0 or 1, so the interval is at least as wide as Wilson's."""
    value, low, high, n = mean_interval(hits, groups)
    if not n:
        return MISSING
    floor, ceiling = wilson(value * n, n)
    return Estimate(value, min(low, floor), max(high, ceiling), n)


def contrast(columns: list[ArrayLike], groups: ArrayLike | None, combine: Callable[..., np.ndarray]) -> Estimate:
    """A function of several columns' means. One resample serves every column, so a difference is paired."""
    values = pd.DataFrame(np.column_stack([np.asarray(column, dtype=float) for column in columns]))
    if not values.count().all():
        return MISSING
    grouped = values.groupby(np.arange(len(values)) if groups is None else np.asarray(groups))
    sums, counts = grouped.sum().to_numpy(), grouped.count().to_numpy(float)
    with np.errstate(invalid="ignore", divide="ignore"):
        chunks = (chunk.astype(float) for chunk in np.split(_resamples(len(sums)), 20))
        means = np.concatenate([weights @ sums / (weights @ counts) for weights in chunks])
        value, resampled = combine(*sums.sum(0) / counts.sum(0)), combine(*means.T)
    return _percentiles(value, resampled, int(values.notna().any(axis=1).sum()))


@lru_cache(maxsize=8)
def _resamples(groups: int) -> np.ndarray:
    """How many times each resample draws each group."""
    rng = np.random.default_rng(0)
    draws = (np.bincount(rng.integers(groups, size=groups), minlength=groups) for _ in range(RESAMPLES))
    return np.array([draw.astype(np.uint8) for draw in draws])


def auroc(true: ArrayLike, scores: ArrayLike, groups: ArrayLike) -> Estimate:
    """The chance that a true item outscores a false one, with ties as a half."""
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
