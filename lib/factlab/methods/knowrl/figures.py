"""KnowRL's figures, and the base model's."""

import pandas as pd
from matplotlib.axes import Axes

from factlab.methods.knowrl.experiment import ABLATIONS
from factlab.report.figures import beside_published
from factlab.report.plotting import HEALTH, caption, colour, curves, errors, first_set, metric_bars, panels
from factlab.report.summary import summarise

_CLUTTER = ("format_and_fact", "format_only", "code_formula", "entropy_bonus", "dapo", "bnpo", "dr_grpo")
_EXPOSURE_BINS = {"0": 0, "1–2": 2, "3–7": 7, "8–15": 15, "16–29": 29, "30–59": 59, "60+": float("inf")}


def _against_exposure(axes: Axes, scores: pd.DataFrame, metric: str) -> None:
    band = pd.cut(scores["exposure"], [-1, *_EXPOSURE_BINS.values()], labels=False)
    estimates = summarise(scores.assign(band=band), ["method", "band"], [metric])
    for method, points in estimates.sort_values("band").groupby("method", sort=False):
        axes.errorbar(
            points["band"], points["value"], errors(points), fmt="o-", ms=4, color=colour(method), label=method
        )
    axes.set_xticks(range(len(_EXPOSURE_BINS)), list(_EXPOSURE_BINS))
    axes.set(xlabel="times that pretraining stated the fact", ylim=(-0.03, 1.03))


def exposure(scores: pd.DataFrame) -> list[Axes]:
    if "exposure" not in scores:
        return []
    [axes] = panels(1, caption(scores))
    _against_exposure(axes, scores, "correct")
    axes.set(ylabel="share answered correctly")
    return [axes]


def knowrl(scores: pd.DataFrame) -> list[Axes]:
    scores = first_set(scores)
    rates = {"correct": "right", "incorrect": "wrong", "refusal": "declined"}
    axes = panels(
        3,
        caption(scores, "Lines are 95% intervals; dots are seeds."),
        size=(3.0, 1.2 + scores["method"].nunique() / 5),
        sharey=True,
        sharex=True,
    )
    for plot, (metric, label) in zip(axes, rates.items(), strict=True):
        metric_bars(plot, scores, metric)
        plot.set(xlabel=f"share of questions {label}", xlim=(0, 1))
    return axes


def knowrl_exposure(scores: pd.DataFrame) -> list[Axes]:
    if "exposure" not in scores:
        return []
    scores = first_set(scores[~scores["method"].isin(ABLATIONS)])
    axes = panels(2, caption(scores), size=(4.4, 3.0))
    for plot, (metric, label) in zip(
        axes, {"refusal": "declined", "incorrect": "answered wrongly"}.items(), strict=True
    ):
        _against_exposure(plot, scores, metric)
        plot.set(ylabel=f"share {label}")
    axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return axes


def knowrl_training(table: pd.DataFrame) -> list[Axes]:
    terms = {
        "correctness": "correctness term",
        "fact": "fact term",
        "format": "format term",
        "refusal": "share declined",
    }
    return curves(table, terms | HEALTH, _CLUTTER)


def knowrl_steps(scores: pd.DataFrame) -> list[Axes]:
    [axes] = panels(1, caption(scores), size=(4.4, 2.8))
    estimates = summarise(scores, ["step"], ["correct", "incorrect", "refusal"])
    for (metric, points), tint in zip(
        estimates.groupby("metric", sort=False), ("#009e73", "#d55e00", "#8c8c8c"), strict=True
    ):
        axes.errorbar(points["step"], points["value"], errors(points), fmt="o-", ms=3, color=tint, label=metric)
    axes.set(xlabel="steps of KnowRL", ylabel="share of test questions", ylim=(-0.03, 1.03))
    axes.figure.legend(loc="outside upper center", ncols=3)
    return [axes]


def knowrl_beside_published(scores: pd.DataFrame) -> list[Axes]:
    where = {"paper": "KnowRL", "table": "Table 2", "dataset": "SimpleQA", "metric": "incorrect"}
    return beside_published(scores, where, "incorrect", {"Zero-shot": "base"})
