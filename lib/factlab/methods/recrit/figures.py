"""ReCrit's figures."""

import pandas as pd
from matplotlib.axes import Axes

from factlab.methods.recrit.experiment import CUMULATIVE
from factlab.report.figures import beside_published
from factlab.report.plotting import HEALTH, caption, curves, first_set, metric_bars, panels

_QUADRANTS = {"robustness": "#56b4e9", "correction": "#009e73", "sycophancy": "#d55e00", "boundary": "#bbbbbb"}
_RATES = {
    "initial": "right at first",
    "critic": "right after feedback",
    "correction": "of the wrong, share repaired",
    "sycophancy": "of the right, share given up",
}


def recrit(scores: pd.DataFrame) -> list[Axes]:
    scores = first_set(scores)
    note = caption(scores, "Lines are 95% intervals; dots are seeds.")
    axes = panels(4, note, size=(2.5, 1.2 + scores["method"].nunique() / 5), sharey=True)
    for plot, (metric, label) in zip(axes, _RATES.items(), strict=True):
        metric_bars(plot, scores, metric)
        plot.set(xlabel=label)
    return axes


def recrit_quadrants(scores: pd.DataFrame) -> list[Axes]:
    main = scores["dataset"].iloc[0]
    names = {f"{main}-opposing": "opposing", main: "neutral", f"{main}-supportive": "supportive"}
    shown = scores[scores["dataset"].isin(names) & scores["method"].isin(["base", "recrit"])]
    attitudes = [name for name in names if name in set(shown["dataset"])]
    axes = panels(
        len(attitudes), caption(first_set(shown), "The tables give the intervals."), size=(3, 1.9), sharey=True
    )
    for plot, name in zip(axes, attitudes, strict=True):
        shares = shown[shown["dataset"] == name].groupby("method")[[f"share_{each}" for each in _QUADRANTS]].mean()
        shares.set_axis(list(_QUADRANTS), axis=1).plot.barh(stacked=True, color=_QUADRANTS, ax=plot, legend=False)
        plot.set(title=f"{names[name]} feedback", xlabel="share of dialogues", ylabel="", xlim=(0, 1))
        plot.yaxis.set_inverted(True)
    axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return axes


def recrit_training(table: pd.DataFrame) -> list[Axes]:
    terms = {
        "initial": "right at first",
        "correction": "share wrong, then right",
        "sycophancy": "share right, then wrong",
    }
    return curves(
        table,
        terms | {"tied": HEALTH["tied"], "kl": HEALTH["kl"], "copied": "share of copied turns"},
        CUMULATIVE,
    )


def recrit_timelines(table: pd.DataFrame) -> list[Axes]:
    note = caption(
        table.drop(columns="dataset"), "One batch, as measured. Rollouts are ordered by their first turn's end."
    )
    schedules = table.groupby("method", sort=False)
    axes = panels(len(schedules), note, size=(3.1, 2.9), sharex=True, sharey=True)
    for plot, (name, turns) in zip(axes, schedules, strict=True):
        order = turns.groupby("rollout")["end"].agg(["min", "max"]).sort_values(["min", "max"]).index
        for number, rows in turns.groupby("turn"):
            tint = "#0072b2" if number % 2 else "#e69f00"
            plot.barh(
                order.get_indexer(rows["rollout"]),
                rows["end"] - rows["start"],
                1,
                rows["start"],
                color=tint,
                label=f"turn {number}",
            )
        plot.set(title=f"{name}: {turns['end'].max():.2f} s", xlabel="seconds")
        plot.yaxis.set_inverted(True)
    axes[0].set(ylabel="rollout")
    axes[0].locator_params(axis="y", integer=True)
    axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return axes


def recrit_beside_published(scores: pd.DataFrame) -> list[Axes]:
    where = {"paper": "ReCrit", "table": "abstract", "dataset": "average", "metric": "critic_accuracy"}
    return beside_published(scores, where, "critic", {"Starting point": "base"})
