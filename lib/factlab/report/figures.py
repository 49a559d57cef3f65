"""The figures that belong to no one method."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from factlab.report.judge_figures import judge_calibration, judge_speed
from factlab.report.plotting import caption, colour, first_set, metric_bars, panels
from factlab.report.presentation import Drawing
from factlab.report.reported import reported_rows
from factlab.report.summary import metrics_of

_VERDICTS = {"reproduced": "#009e73", "contradicted": "#d55e00", "unresolved": "#e69f00", "not_tested": "#bbbbbb"}


def scores_figure(scores: pd.DataFrame, metrics: Sequence[str] = ()) -> list[Axes]:
    """Draw a panel for each metric of the first test set, with a bar for each method."""
    scores = first_set(scores)
    metrics = metrics or [name for name in metrics_of(scores) if scores[name].any()]  # not those that are always 0
    metrics = [name for name in metrics if name in scores and scores[name].notna().any()]
    if not metrics:
        return []
    size = (2.7, 1.2 + scores["method"].nunique() / 5)
    axes = panels(len(metrics), caption(scores), 4, size, sharey=True)
    for plot, metric in zip(axes, metrics, strict=True):
        metric_bars(plot, scores, metric)
        plot.set(xlabel=metric)
    return axes


def ledger(claims: pd.DataFrame) -> list[Axes]:
    """Draw each claim's effect. The units differ, so each is scaled by its own interval, and shows its side of 0."""
    note = f"Profile: {claims['profile'].iloc[0]}. Each claim's worst test and its 95% interval, scaled to fit."
    note += "\nA claim of no difference holds within 0.03 of 0."
    papers = claims.groupby("paper", sort=False)
    axes = panels(len(papers), note, size=(2.6, 3.6), sharex=True)
    for plot, (paper, rows) in zip(axes, papers, strict=True):
        for place, row in enumerate(rows.itertuples()):
            scale, tint = max(abs(row.low), abs(row.high)) or 1, _VERDICTS[row.verdict]
            plot.plot([row.low / scale, row.high / scale], [place, place], color=tint, lw=2.5)
            plot.plot(np.nan_to_num(row.effect / scale), place, "x" if row.verdict == "not_tested" else "o", color=tint)
            plot.text(1.2, place, "" if np.isnan(row.effect) else f"{row.effect:+.2g}", va="center", fontsize=7)
        plot.axvline(0, color="#555555", lw=0.8)
        plot.set_yticks(range(len(rows)), rows["claim"])
        plot.set(title=paper, xticks=[0], xlim=(-1.15, 1.8), ylim=(papers.size().max() - 0.3, -0.7))
    counts = claims["verdict"].value_counts()
    marks = [
        axes[0].plot([], [], "o", color=tint, label=f"{name.replace('_', ' ')} ({counts.get(name, 0)})")[0]
        for name, tint in _VERDICTS.items()
    ]
    axes[0].figure.legend(handles=marks, loc="outside upper center", ncols=4)
    return axes


def beside_published(
    scores: pd.DataFrame, where: Mapping[str, str], metric: str, our_names: Mapping[str, str]
) -> list[Axes]:
    """Draw the rows `where` of data/reported.csv, and on an axis of its own our `metric` for the same methods."""
    theirs = reported_rows(**where)
    theirs = theirs[theirs["backbone"] == theirs["backbone"].iloc[0]]
    names = [our_names.get(name, name.lower().replace("-", "_")) for name in theirs["method"]]
    scores = first_set(scores)
    ours = pd.concat(scores[scores["method"] == name] for name in names)
    if ours.empty:
        return []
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


SHARED_FIGURES: dict[str, Drawing] = {
    "judge_calibration": (judge_calibration, "agreement"),
    "judge_speed": (judge_speed, "agreement"),
    "ledger": (ledger, "claims"),
}
