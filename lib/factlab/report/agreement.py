"""From judges' records to their agreement with people: the rows of `judges.csv`."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from factlab.report.intervals import Estimate, auroc, contrast

Records: TypeAlias = Iterable[dict[str, Any]] | pd.DataFrame
Metric = tuple[list[pd.Series], Callable[..., np.ndarray]]  # columns, and a function of their means

COLUMNS = ["judge", "task", "dataset", "metric", "value", "low", "high", "n"]
BASELINES = {"verify": "bart-large-mnli", "grade": "containment", "extract": "sentences", "flag": "unseen-words"}
_MAIN_METRIC = {"verify": "balanced_accuracy", "grade": "agreement", "extract": "f1", "flag": "f1"}


def agreement_table(records: Records, baselines: Mapping[str, str] = BASELINES) -> pd.DataFrame:
    """Return each judge's metrics over the rows that it scored, with 95% intervals that resample whole groups.

    A `_gain` is the paired difference from the task's baseline judge, on the rows that both scored.
    """
    table = pd.DataFrame(records)
    rows = []
    for (task, dataset), of_set in table.groupby(["task", "dataset"], sort=False):
        baseline = _scored(of_set[of_set["judge"] == baselines.get(task)])
        for judge, of_judge in of_set.groupby("judge", sort=False):
            found = dict(_estimates(task, of_judge))
            if judge != baselines.get(task):
                found |= _gains(task, _scored(of_judge), baseline)
            rows += [(judge, task, dataset, metric, *estimate) for metric, estimate in found.items()]
    return pd.DataFrame(rows, columns=COLUMNS)


def speed_table(table: pd.DataFrame) -> pd.DataFrame:
    """Pick from an agreement table each judge's main metric on each set, beside its `items_per_second`."""
    speeds = table[table["metric"] == "items_per_second"].rename(columns={"value": "items_per_second"})
    main = table[table["metric"] == table["task"].map(_MAIN_METRIC)]
    return main.merge(speeds[["judge", "dataset", "items_per_second"]], on=["judge", "dataset"])


def _scored(records: pd.DataFrame) -> pd.DataFrame:
    return records[~records["unscored"]].set_index("id")


def _metrics(task: str, rows: pd.DataFrame) -> dict[str, Metric]:
    if task == "extract":
        return {
            "recall": ([rows["matched"], rows["facts"]], np.divide),
            "precision": ([rows["matched"], rows["claims"]], np.divide),
            "f1": ([2 * rows["matched"], rows["facts"] + rows["claims"]], np.divide),
            "word_recall": ([rows["fact_words_kept"], rows["fact_words"]], np.divide),
        }
    if task == "flag":
        return _flag_metrics(rows)
    yes = "supported" if task == "verify" else "correct"
    human, agrees = rows["human"] == yes, ((rows["human"] == yes) == (rows["output"] == yes)).astype(float)
    metrics: dict[str, Metric] = {
        "balanced_accuracy": ([agrees.where(human), agrees.where(~human)], lambda a, b: (a + b) / 2),
        "agreement": ([agrees], np.asarray),
        "sensitivity": ([agrees.where(human)], np.asarray),
        "specificity": ([agrees.where(~human)], np.asarray),
    }
    if task == "verify":
        metrics["brier"] = [(rows["support"] - human) ** 2], np.asarray
        if (refuted := rows["human"] == "refuted").any():
            said = rows["output"] == "refuted"
            metrics["refuted_recall"] = [said.astype(float).where(refuted)], np.asarray
            metrics["refuted_precision"] = [refuted.astype(float).where(said)], np.asarray
    return metrics


def _flag_metrics(rows: pd.DataFrame) -> dict[str, Metric]:
    marked, flagged = (rows["human"] == "flagged").astype(float), (rows["output"] == "flagged").astype(float)
    metrics: dict[str, Metric] = {
        "recall": ([marked * flagged, marked], np.divide),
        "precision": ([marked * flagged, flagged], np.divide),
        "f1": ([2 * marked * flagged, marked + flagged], np.divide),
    }
    if rows["claims"].any():  # shares of the claims in the answers that people found clean
        for label in ("unsupported", "refuted"):
            metrics[f"{label}_in_clean"] = [rows[label] * (1 - marked), rows["claims"] * (1 - marked)], np.divide
    return metrics


def _estimates(task: str, records: pd.DataFrame) -> Iterator[tuple[str, Estimate]]:
    if len(rows := _scored(records)):
        for metric, (columns, combine) in _metrics(task, rows).items():
            yield metric, contrast(list(columns), rows["group"], combine)
        if task == "verify":
            yield "auroc", auroc(rows["human"] == "supported", rows["support"], rows["group"])
    yield "unscored", Estimate(records["unscored"].sum(), np.nan, np.nan, len(records))
    yield "items_per_second", Estimate(1 / records["seconds"].mean(), np.nan, np.nan, len(records))


def _gains(task: str, rows: pd.DataFrame, baseline: pd.DataFrame) -> dict[str, Estimate]:
    both = rows.index.intersection(baseline.index)
    if both.empty:
        return {}
    ours, theirs = _metrics(task, rows.loc[both]), _metrics(task, baseline.loc[both])
    compared = ["recall", "precision"] if task == "extract" else [_MAIN_METRIC[task]]
    return {f"{metric}_gain": _difference(ours[metric], theirs[metric], rows.loc[both, "group"]) for metric in compared}


def _difference(ours: Metric, theirs: Metric, groups: pd.Series) -> Estimate:
    (columns, combine), size = ours, len(ours[0])
    return contrast([*columns, *theirs[0]], groups, lambda *means: combine(*means[:size]) - combine(*means[size:]))
