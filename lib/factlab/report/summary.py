"""From a row for each test item to means, differences and ratios with intervals."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from factlab.report.intervals import Estimate, contrast, mean_interval, rate_interval

KEYS = ["model", "method", "dataset"]
LABELS = [*KEYS, "seed", "id", "group"]
FAILURES = ["unscored", "failed"]  # columns that are 1 for an item with no scores
_NOT_METRICS = {*LABELS, "exposure", "step"}


def is_scores(table: pd.DataFrame) -> bool:
    """Tell whether a table has a row for each test item of each method."""
    return set(LABELS) <= set(table)


def metrics_of(scores: pd.DataFrame) -> list[str]:
    return [column for column in scores.select_dtypes(["number", "bool"]) if column not in _NOT_METRICS]


def clusters(rows: pd.DataFrame) -> np.ndarray:
    """Number the units that are resampled. The same entity under another seed is still the same entity."""
    return pd.factorize(rows["group"], sort=True)[0]


def estimate(rows: pd.DataFrame, metric: str, members: np.ndarray | None = None) -> Estimate:
    values = rows[metric].to_numpy(float)
    is_rate = np.isin(values[~np.isnan(values)], (0, 1)).all()
    return (rate_interval if is_rate else mean_interval)(values, clusters(rows) if members is None else members)


def summarise(scores: pd.DataFrame, by: list[str] = KEYS, metrics: list[str] | None = None) -> pd.DataFrame:
    """Give a row for each metric of each group. A metric that no item has is left out."""
    rows = [
        {**dict(zip(by, key, strict=True)), "metric": metric, **found._asdict(), "seeds": seeds}
        for key, group in scores.groupby(by, sort=False)
        for members, seeds in [(clusters(group), group["seed"].nunique())]
        for metric in metrics or metrics_of(scores)
        if metric in scores and (found := estimate(group, metric, members)).n
    ]
    return pd.DataFrame(rows, columns=[*by, "metric", *Estimate._fields, "seeds"])


def compare(
    scores: pd.DataFrame, method: str, other: str, metric: str, combine: Callable[..., np.ndarray] = np.subtract
) -> Estimate:
    """Estimate `method` minus `other`, or another combination, paired over the items and seeds that both ran."""
    ours, theirs = (scores[scores["method"] == name] for name in (method, other))
    pairs = ours.merge(theirs, on=["dataset", "seed", "id", "group"], suffixes=("", " other"), validate="one_to_one")
    return contrast([pairs[metric], pairs[f"{metric} other"]], clusters(pairs), combine)
