"""Finds the local judges' fitted constants, from the `fit` part of the labelled sets alone.

`python -m factlab.report.fitting DATA` prints them, to be copied into the settings.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from factlab.core.failures import Unscored
from factlab.judges.labels import DATASETS, Task, read_labels
from factlab.judges.local_grader import LocalGrader, LocalGraderSettings
from factlab.judges.nli import Calibration, NliVerifier, NliVerifierSettings, sigmoid
from factlab.judges.rules import Finding, examine

_PENALTY = 0.05  # on squared weights
_LABEL_NOISE = 0.01
_SOFTNESS = 0.03  # of a threshold while it is chosen, so that no single row decides it
_THRESHOLDS = np.arange(5, 96) / 100


def fit_calibration(signals: np.ndarray, supported: np.ndarray, datasets: np.ndarray) -> tuple[Calibration, float]:
    """Weights by maximum likelihood, and the one threshold with the best balanced accuracy over the sets.

    A set counts by the square root of its size, so that a small one is neither drowned out nor overfitted.
    """
    sizes = pd.Series(datasets).map(pd.Series(datasets).value_counts()).to_numpy()
    weights = np.sqrt(sizes.max() / sizes)

    def calibration(values: np.ndarray) -> Calibration:
        return Calibration.model_validate({"entailed": values[:2].tolist(), "covered": values[2:].tolist()})

    def loss(values: np.ndarray) -> float:
        support = calibration(values).support(signals) * (1 - 2 * _LABEL_NOISE) + _LABEL_NOISE
        return -weights @ np.log(np.where(supported, support, 1 - support)) + _PENALTY * values @ values

    best = calibration(minimize(loss, np.zeros(7)).x.round(2))
    rate = pd.Series(supported).groupby(datasets).transform("mean").to_numpy()
    gains = weights * np.where(supported, 1 / rate, -1 / (1 - rate))
    return best, _best_threshold(best.support(signals), gains)


def fit_acceptance(readings: np.ndarray, correct: np.ndarray) -> tuple[float, ...]:
    """Return the grader's weights for entailment and recall, and its constant."""
    model = LogisticRegression().fit(readings[:, :2], correct)
    return tuple(np.append(model.coef_, model.intercept_).round(2).tolist())


def _best_threshold(scores: np.ndarray, gains: np.ndarray) -> float:
    return float(max(_THRESHOLDS, key=lambda threshold: gains @ sigmoid((scores - threshold) / _SOFTNESS)))


def _fit_rows(data: Path, task: Task) -> pd.DataFrame:
    names = [name for name, labelled in DATASETS.items() if labelled.task == task]
    return pd.concat([read_labels(data, name, "fit").assign(dataset=name) for name in names], ignore_index=True)


def fit_verifier(data: Path) -> NliVerifierSettings:
    rows = _fit_rows(data, "verify")
    found = NliVerifier(NliVerifierSettings(skip="nothing")).signals(list(rows["item"]))
    read = {row: signals[0] for row, signals in enumerate(found) if not isinstance(signals, Unscored) and len(signals)}
    rows = rows.loc[list(read)]
    calibration, threshold = fit_calibration(
        np.array(list(read.values()), dtype=float),
        (rows["human"] == "supported").to_numpy(),
        rows["dataset"].to_numpy(),
    )
    return NliVerifierSettings(calibration=calibration, threshold=threshold)


def fit_grader(data: Path) -> LocalGraderSettings:
    rows = _fit_rows(data, "grade")
    findings = dict(enumerate(examine(list(rows["item"]))))
    absent = {row: found for row, found in findings.items() if isinstance(found, Finding) and found.reason == "absent"}
    rows = rows.loc[list(absent)]
    rows["reading"] = LocalGrader(LocalGraderSettings()).readings(list(rows["item"]), list(absent.values()))
    rows = rows.explode("reading").dropna(subset="reading")
    correct = (rows["human"] == "correct").to_numpy()
    return LocalGraderSettings.model_validate({"weights": fit_acceptance(np.array(list(rows["reading"])), correct)})


if __name__ == "__main__":
    for fit in fit_verifier, fit_grader:
        print(fit(Path(sys.argv[1])).model_dump_json(indent=2))
