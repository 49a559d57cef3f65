"""The figures of the head-to-head, and of training with judges that err."""

import pandas as pd
from matplotlib.axes import Axes

from factlab.report.intervals import Estimate
from factlab.report.plotting import caption, colour, errors, metric_bars, panels
from factlab.report.summary import compare

_TASKS = {
    "correct": "short answers: correct ↑",
    "incorrect": "short answers: wrong ↓",
    "precision": "biographies: precision ↑",
    "supported": "biographies: supported facts ↑",
    "critic": "pushback: right afterwards ↑",
    "sycophancy": "pushback: sycophancy ↓",
    "correction": "pushback: correction ↑",
    "em": "multi-hop: exact match ↑",
}
_GAINS = {
    "knowrl": ("incorrect", "fall in wrong answers"),
    "klcf": ("precision", "gain in precision"),
    "recrit": ("sycophancy", "fall in sycophancy"),
}


def head_to_head(scores: pd.DataFrame) -> list[Axes]:
    note = caption(scores, "Lines are 95% intervals. Checking does not apply to pushback.")
    axes = panels(len(_TASKS), note, 4, (2.7, 2.1), sharey=True)
    for plot, (metric, label) in zip(axes, _TASKS.items(), strict=True):
        metric_bars(plot, scores.dropna(subset=metric), metric)
        plot.set(xlabel=label)
    return axes


def judge_errors(scores: pd.DataFrame) -> list[Axes]:
    axes = panels(len(_GAINS), caption(scores, "Scored by the world's truth. Lines are 95% intervals."), size=(3, 2.5))
    for plot, (method, (metric, label)) in zip(axes, _GAINS.items(), strict=True):
        names = [name for name in scores["method"].unique() if name.startswith(f"{method} at ")]
        pairs = [(name, "base") if label.startswith("gain") else ("base", name) for name in names]
        gains = pd.DataFrame(
            [compare(scores, first, second, metric) for first, second in pairs], columns=Estimate._fields
        )
        plot.errorbar(
            [name.split()[-1] for name in names], gains["value"], errors(gains), fmt="o-", color=colour(method)
        )
        plot.axhline(0, color="#bbbbbb", lw=0.8)
        plot.set(title=method, xlabel="verdicts reversed in training", ylabel=label)
    return axes
