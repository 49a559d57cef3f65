"""From a row for each test item to means, differences and ratios with intervals."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from factlab.report.intervals import Estimate, auroc, contrast, mean_interval, rate_interval

KEYS = ["model", "method", "dataset"]
_NOT_METRICS = {*KEYS, "seed", "id", "group", "exposure", "step", "hop", "fate", "check"}


def clusters(rows: pd.DataFrame) -> np.ndarray:
    """What is resampled. The same entity under another seed is still the same entity."""
    return pd.factorize(rows["group"], sort=True)[0]


def estimate(rows: pd.DataFrame, metric: str, members: np.ndarray | None = None) -> Estimate:
    values = rows[metric].to_numpy(float)
    is_rate = np.isin(values[~np.isnan(values)], (0, 1)).all()
    return (rate_interval if is_rate else mean_interval)(values, clusters(rows) if members is None else members)


def summarise(scores: pd.DataFrame, by: list[str] = KEYS, metrics: list[str] | None = None) -> pd.DataFrame:
    """A row for each metric of each group. A metric that no item has is left out."""
    rows = [
        {**dict(zip(by, key, strict=True)), "metric": metric, **found._asdict(), "seeds": seeds}
        for key, group in scores.groupby(by, sort=False)
        for members, seeds in [(clusters(group), group["seed"].nunique())]
        for metric in metrics or [column for column in scores if column not in _NOT_METRICS]
        if metric in scores and (found := estimate(group, metric, members)).n
    ]
    return pd.DataFrame(rows, columns=[*by, "metric", *Estimate._fields, "seeds"])


def compare(
    scores: pd.DataFrame, method: str, other: str, metric: str, combine: Callable[..., np.ndarray] = np.subtract
) -> Estimate:
    """`method` minus `other`, or another combination of the two, paired over the items and seeds that both ran."""
    ours, theirs = (scores[scores["method"] == name] for name in (method, other))
    pairs = ours.merge(theirs, on=["dataset", "seed", "id", "group"], suffixes=("", " other"), validate="one_to_one")
    return contrast([pairs[metric], pairs[f"{metric} other"]], clusters(pairs), combine)


def truthfulness_summary(claims: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """How well the scores of claims tell the true from the false."""
    rows = []
    for key, group in claims.dropna().groupby(by, sort=False):
        group = group.assign(
            accuracy=(group["score"] > 0.5) == group["true"], brier=(group["score"] - group["true"]) ** 2
        )
        found = {"auroc": auroc(group["true"], group["score"], group["group"])}
        found |= {metric: estimate(group, metric) for metric in ("accuracy", "brier", "true")}
        labels = {**dict(zip(by, key, strict=True)), "seeds": group["seed"].nunique()}
        rows += [
            labels | {"metric": "share_true" if name == "true" else name, **each._asdict()}
            for name, each in found.items()
        ]
    return pd.DataFrame(rows, columns=[*by, "metric", *Estimate._fields, "seeds"])
