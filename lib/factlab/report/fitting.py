"""Finds the local judges' fitted constants, from the `fit` part of the labelled sets alone.

`python -m factlab.report.fitting DATA` prints them, to be copied into the settings.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit

from factlab.core.failures import Unscored
from factlab.judges.base import Check
from factlab.judges.claims import read_answer
from factlab.judges.labels import DATASETS, read_labels
from factlab.judges.nli import Calibration, NliVerifier, NliVerifierSettings

_PENALTY = 0.05  # on squared weights
_LABEL_NOISE = 0.01
_MARKED_WEIGHT = 2  # of an unsupported claim in an answer: one in eleven is, and one is enough to flag the answer
_SOFTNESS = 0.03  # of a threshold while it is chosen, so that no single row decides it
_THRESHOLDS = np.arange(5, 96) / 100


def fit_calibration(signals: np.ndarray, rows: pd.DataFrame) -> tuple[Calibration, float]:
    """Weights by maximum likelihood, and the one threshold with the best mean score over the sets.

    A row has its `dataset`, whether it is `supported`, and the `answer` that it came from, if any.
    A set counts by the square root of its size, so that a small one is neither drowned out nor overfitted.
    """
    sizes, supported = rows.groupby("dataset")["dataset"].transform("size").to_numpy(), rows["supported"].to_numpy()
    weights = np.sqrt(sizes.max() / sizes) * np.where(rows["answer"].notna() & ~supported, _MARKED_WEIGHT, 1)

    def calibration(values: np.ndarray) -> Calibration:
        return Calibration.model_validate({"entailed": values[:2].tolist(), "covered": values[2:].tolist()})

    def loss(values: np.ndarray) -> float:
        support = calibration(values).support(signals) * (1 - 2 * _LABEL_NOISE) + _LABEL_NOISE
        return -weights @ np.log(np.where(supported, support, 1 - support)) + _PENALTY * values @ values

    best = calibration(minimize(loss, np.zeros(8)).x.round(2))
    sets = [each for _, each in rows.assign(support=best.support(signals)).groupby("dataset")]
    return best, float(max(_THRESHOLDS, key=lambda threshold: sum(_score(each, threshold) for each in sets)))


def _score(rows: pd.DataFrame, threshold: float) -> float:
    """Give the balanced accuracy on claims, or the F1 of flagging the answers that they came from."""
    if rows["answer"].isna().all():
        accepted = expit((rows["support"] - threshold) / _SOFTNESS)
        return (accepted[rows["supported"]].mean() + 1 - accepted[~rows["supported"]].mean()) / 2
    answers = rows.groupby("answer").agg({"support": "min", "supported": "all"})
    flagged, marked = expit((threshold - answers["support"]) / _SOFTNESS), ~answers["supported"]
    return 2 * (flagged * marked).sum() / (flagged.sum() + marked.sum())


def labelled_claims(data: Path) -> Iterator[dict[str, Any]]:
    """Yield the `fit` claims. A claim from an answer is unsupported if people marked any of its words."""
    for name, (task, _) in DATASETS.items():
        for row in read_labels(data, name, "fit").itertuples() if task in ("verify", "flag") else ():
            if task == "verify":
                yield {"dataset": name, "answer": None, "check": row.item, "supported": row.human == "supported"}
                continue
            for part in (part for part in read_answer(row.item.answer) if part.statement):
                check = Check(part.claim, row.item.passages)
                marked = any(min(end, part.end) - max(start, part.start) > 2 for start, end in row.human)
                yield {"dataset": name, "answer": row.id, "check": check, "supported": not marked}


def fit_verifier(data: Path) -> NliVerifierSettings:
    verifier, rows = NliVerifier(NliVerifierSettings(skip="nothing")), pd.DataFrame(labelled_claims(data))
    premises = {at: verifier.premises(check) for at, check in rows["check"].items()}
    pairs = {at: (found[0], rows["check"][at].claim) for at, found in premises.items() if _is_read(found)}  # type: ignore[index]
    calibration, threshold = fit_calibration(verifier.signals(list(pairs.values())), rows.loc[list(pairs)])
    return NliVerifierSettings(calibration=calibration, threshold=threshold)


def _is_read(premises: list[Any] | Unscored) -> bool:
    return not isinstance(premises, Unscored) and bool(premises)


if __name__ == "__main__":
    print(fit_verifier(Path(sys.argv[1])).model_dump_json(indent=2))
