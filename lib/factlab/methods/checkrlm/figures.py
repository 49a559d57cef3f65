"""CheckRLM's figures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from factlab.report.figures import beside_published
from factlab.report.plotting import caption, colour, errors, first_set, metric_bars, panels
from factlab.report.summary import summarise

_FATES = {"right": "#bbbbbb", "not reached": "#4d4d4d", "missed": "#d55e00", "damaged": "#7b3294"}


def checkrlm(scores: pd.DataFrame) -> list[Axes]:
    sets = scores.groupby("dataset", sort=False)
    axes = panels(
        len(sets),
        caption(scores, "Lines are 95% intervals; dots are seeds."),
        3,
        (3.6, 1.2 + scores["method"].nunique() / 5),
        sharey=True,
        sharex=True,
    )
    for plot, (name, rows) in zip(axes, sets, strict=True):
        metric_bars(plot, rows, "f1")
        plot.set(title=name, xlabel="token F1")
    return axes


def checkrlm_timing(scores: pd.DataFrame) -> list[Axes]:
    scores = scores[scores["method"].isin(["post_check", "checkrlm"])]
    [axes] = panels(1, caption(scores), size=(4.4, 2.6))
    estimates = summarise(scores, ["dataset", "method"], ["f1"])
    for shift, method in ((-0.2, "post_check"), (0.2, "checkrlm")):
        rows = estimates[estimates["method"] == method]
        label = "checked afterwards" if shift < 0 else "checked during reasoning"
        axes.bar(
            np.arange(len(rows)) + shift, rows["value"], 0.38, yerr=errors(rows), color=colour(method), label=label
        )
    axes.set_xticks(range(len(rows)), rows["dataset"])
    axes.set(ylabel="token F1")
    axes.figure.legend(loc="outside upper center", ncols=2)
    return [axes]


def checkrlm_cost(scores: pd.DataFrame, times: pd.DataFrame | None) -> list[Axes]:
    scores = first_set(scores[~scores["method"].str.startswith("checkrlm_")])
    scores = scores[scores["seed"] == scores["seed"].iloc[0]].assign(
        tokens=lambda rows: rows.generated_tokens + rows.prompt_tokens
    )
    costs = {"tokens written": (scores, "generated_tokens"), "tokens read and written": (scores, "tokens")}
    costs |= {} if times is None else {"seconds, with 20 in flight": (times, "seconds")}
    axes = panels(
        len(costs),
        caption(scores, "Costs are for one question, and count the checker's."),
        size=(3.2, 3.2),
        sharey=True,
    )
    quality = summarise(scores, ["method"], ["f1"])
    for plot, (label, (table, metric)) in zip(axes, costs.items(), strict=True):
        spent = summarise(table, ["method"], [metric])
        for marker, method in zip("osD^vP*Xh", quality["method"], strict=False):
            x, y = spent[spent["method"] == method], quality[quality["method"] == method]
            plot.errorbar(
                x["value"], y["value"], errors(y), errors(x), marker, color=colour(method), lw=0.8, label=method
            )
        plot.set(xlabel=label, xlim=(0, None))
    axes[0].set(ylabel="token F1")
    axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=5)
    return axes


def checkrlm_hops(table: pd.DataFrame) -> list[Axes]:
    fates = table["fate"].mask(table["fate"] == "fixed", "fixed at check " + table["check"].astype(str))
    counts = pd.crosstab(table["hop"], fates)
    fixed = [name for name in counts if name not in _FATES]
    tints = (
        dict(zip(fixed, ["#0072b2", "#56b4e9", "#009e73", "#a6dbc9", *["#e69f00"] * len(fixed)], strict=False)) | _FATES
    )
    [axes] = panels(1, caption(table, "What became of each gold fact."), size=(5.5, 1.6 + len(counts) / 3))
    counts[[name for name in tints if name in counts]].plot.barh(stacked=True, color=tints, ax=axes, legend=False)
    axes.yaxis.set_inverted(True)
    axes.set(xlabel="gold facts", ylabel="hop")
    axes.figure.legend(loc="outside upper center", ncols=4)
    return [axes]


def checker_repairs(scores: pd.DataFrame) -> list[Axes]:
    kinds = scores.groupby("dataset", sort=False)
    axes = panels(len(kinds), caption(scores.drop(columns="dataset")), 3, size=(2.6, 1.9), sharex=True, sharey=True)
    for plot, (kind, rows) in zip(axes, kinds, strict=True):
        metric_bars(plot, rows, metric := "altered" if str(kind).startswith("right") else "fixed")
        plot.set(title=kind, xlabel=f"share {metric}", xlim=(0, 1))
    return axes


def checkrlm_beside_published(scores: pd.DataFrame) -> list[Axes]:
    where = {"paper": "CheckRLM", "table": "Table 1", "dataset": "2WikiMQA", "metric": "f1"}
    ours = {"Direct Reasoning": "direct", "Vanilla RAG": "rag", "Self-RAG": "self_rag_imitation"}
    return beside_published(scores, where, "f1", ours)
