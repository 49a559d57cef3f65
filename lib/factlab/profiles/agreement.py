"""The profile's judges, and the usual baselines, measured against people's labels."""

import logging
from functools import partial
from typing import Any

import pandas as pd

from factlab.core.failures import stop_if_many
from factlab.core.store import Unfinished
from factlab.judges.base import Judge
from factlab.judges.labels import DATASETS, read_labels
from factlab.report.flagging import AnyUnsupportedClaim
from factlab.report.judge_records import judge_records, reference_judges
from factlab.run import Run

_SLOW = {"bart-large-mnli", "knowrl-rule"}


def can_measure(run: Run) -> bool:
    """Tell whether the labelled sets are at hand. They are not on the Hub, and exact judges cannot read them."""
    return bool(run.profile.agreement and run.data and (run.data / "factcheck_bench").is_dir())


def tables(run: Run) -> dict[str, pd.DataFrame]:
    """Return a record for each labelled row and each judge."""
    assert run.profile.agreement and run.data
    own: dict[str, Judge[Any, Any]] = {
        "verify": run.judges.verifier,
        "grade": run.judges.grader,
        "extract": run.judges.extractor,
        "flag": AnyUnsupportedClaim(run.judges),
    }
    records = []
    for dataset, (task, _) in DATASETS.items():
        if task == "flag" and not (run.data / "ragtruth").is_dir():
            logging.getLogger(__name__).warning("%s is not measured: the data folder has no ragtruth/", dataset)
            continue
        for name, judge in {run.profile.name: own[task], **reference_judges(run.data, dataset)}.items():
            limit = run.profile.agreement.slow_rows if name in _SLOW else run.profile.agreement.rows
            rows = read_labels(run.data, dataset, "report", limit).to_dict("list")
            measure = partial(judge_records, name, judge, run.data, dataset, limit)
            records += _stored(run, [name, judge, dataset, rows], measure)
    return {"agreement": pd.DataFrame(records)}


def _stored(run: Run, inputs: list, measure: partial[list[dict]]) -> list[dict]:
    """Measure, and store the records only if every row was scored, so that a failure is tried again."""
    records: list[dict] = []

    def compute() -> list[dict]:
        records.extend(measure())
        # The causes are not kept, since a server's words may quote the set.
        if causes := [record.pop("cause") for record in records if record["unscored"]]:
            stop_if_many(len(causes), len(records), "labelled rows went unscored", causes)
            raise Unfinished
        return records

    try:
        return run.store.value("agreement", 1, inputs, compute)
    except Unfinished:
        return records
