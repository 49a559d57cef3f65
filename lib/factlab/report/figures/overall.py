"""The methods together, and our results beside the papers'."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from factlab.report.intervals import Estimate
from factlab.report.plotting import caption, colour, errors, first_set, metric_bars, panels
from factlab.report.reported import reported_rows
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
_VERDICTS = {"reproduced": "#009e73", "contradicted": "#d55e00", "unresolved": "#e69f00", "not_tested": "#bbbbbb"}
# For each paper: the rows of data/reported.csv, and our metric of the same kind.
_PUBLISHED = {
    "checkrlm": ({"paper": "CheckRLM", "table": "Table 1", "dataset": "2WikiMQA", "metric": "f1"}, "f1"),
    "klcf": ({"paper": "KLCF", "table": "main", "dataset": "FActScore", "metric": "factscore"}, "precision"),
    "knowrl": ({"paper": "KnowRL", "table": "Table 2", "dataset": "SimpleQA", "metric": "incorrect"}, "incorrect"),
    "recrit": ({"paper": "ReCrit", "table": "abstract", "dataset": "average", "metric": "critic_accuracy"}, "critic"),
}
_OUR_NAMES = {
    **{"Direct Reasoning": "direct", "Vanilla RAG": "rag", "Self-RAG": "self_rag_imitation", "Zero-shot": "base"},
    **{"Base (10-shot)": "base", "GRPO + FActScore": "grpo_factscore", "Self-Eval P(True)": "p_true"},
    **{"KLCF-zero": "klcf", "Starting point": "base"},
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


def ledger(claims: pd.DataFrame) -> list[Axes]:
    """The effects have different units, so each is scaled by its own interval: what shows is its side of 0."""
    note = f"Profile: {claims['profile'].iloc[0]}. Each claim's worst test and its 95% interval, scaled to fit."
    note += "\nA claim of no difference holds within 0.03 of 0."
    papers = claims.groupby(claims["claim"].str[0], sort=False)
    axes = panels(len(papers), note, size=(2.6, 3.6), sharex=True)
    for plot, (letter, rows) in zip(axes, papers, strict=True):
        for place, row in enumerate(rows.itertuples()):
            scale, tint = max(abs(row.low), abs(row.high)) or 1, _VERDICTS[row.verdict]
            plot.plot([row.low / scale, row.high / scale], [place, place], color=tint, lw=2.5)
            plot.plot(np.nan_to_num(row.effect / scale), place, "x" if row.verdict == "not_tested" else "o", color=tint)
            plot.text(1.2, place, "" if np.isnan(row.effect) else f"{row.effect:+.2g}", va="center", fontsize=7)
        plot.axvline(0, color="#555555", lw=0.8)
        plot.set_yticks(range(len(rows)), rows["claim"])
        plot.set(
            title={"C": "CheckRLM", "L": "KLCF", "K": "KnowRL", "R": "ReCrit"}[letter],
            xticks=[0],
            xlim=(-1.15, 1.8),
            ylim=(12.7, -0.7),
        )
    counts = claims["verdict"].value_counts()
    marks = [
        axes[0].plot([], [], "o", color=tint, label=f"{name.replace('_', ' ')} ({counts.get(name, 0)})")[0]
        for name, tint in _VERDICTS.items()
    ]
    axes[0].figure.legend(handles=marks, loc="outside upper center", ncols=4)
    return axes


def beside_published(paper: str, scores: pd.DataFrame) -> list[Axes]:
    where, metric = _PUBLISHED[paper]
    theirs = reported_rows(**where)
    theirs = theirs[theirs["backbone"] == theirs["backbone"].iloc[0]]
    names = [_OUR_NAMES.get(name, name.lower().replace("-", "_")) for name in theirs["method"]]
    scores = first_set(scores)
    ours = pd.concat(scores[scores["method"] == name] for name in names)
    note = f"The two sides differ in model and data, so compare only the order.\n{caption(ours)}"
    left, right = panels(2, note, size=(4, 1.5 + len(theirs) / 5))
    left.barh(theirs["method"], theirs["value"], 0.65, color="white", edgecolor=list(map(colour, names)), hatch="////")
    left.set(
        title=f"As published: {theirs['backbone'].iloc[0]}",
        xlabel=f"{where['metric'].replace('_', ' ')} ({where['dataset']}), percent",
    )
    left.yaxis.set_inverted(True)
    metric_bars(right, ours, metric)
    right.set(title="Measured here", xlabel=metric)
    right.locator_params(axis="x", nbins=5)
    return [left, right]
