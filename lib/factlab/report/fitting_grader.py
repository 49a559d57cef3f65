"""Finds the local grader's weights, from the `fit` part of the labelled sets alone.

`python -m factlab.report.fitting_grader DATA` prints them, to be copied into the settings.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from factlab.judges.labels import DATASETS, read_labels
from factlab.judges.local_grader import LocalGrader, LocalGraderSettings
from factlab.judges.rules import Finding, examine


def fit_acceptance(readings: np.ndarray, correct: np.ndarray) -> tuple[float, ...]:
    """Return the grader's weights for entailment and recall, and its constant."""
    model = LogisticRegression().fit(readings[:, :2], correct)
    return tuple(np.append(model.coef_, model.intercept_).round(2).tolist())


def fit_grader(data: Path) -> LocalGraderSettings:
    """Fit on the replies that the rules leave to the model."""
    names = [name for name, labelled in DATASETS.items() if labelled.task == "grade"]
    rows = pd.concat([read_labels(data, name, "fit") for name in names], ignore_index=True)
    findings = dict(enumerate(examine(list(rows["item"]))))
    absent = {row: found for row, found in findings.items() if isinstance(found, Finding) and found.reason == "absent"}
    rows = rows.loc[list(absent)]
    rows["reading"] = LocalGrader(LocalGraderSettings()).readings(list(rows["item"]), list(absent.values()))
    rows = rows.explode("reading").dropna(subset="reading")
    correct = (rows["human"] == "correct").to_numpy()
    return LocalGraderSettings.model_validate({"weights": fit_acceptance(np.array(list(rows["reading"])), correct)})


if __name__ == "__main__":
    print(fit_grader(Path(sys.argv[1])).model_dump_json(indent=2))
