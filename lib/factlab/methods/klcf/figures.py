"""KLCF's figures."""

from itertools import cycle

import pandas as pd
from matplotlib.axes import Axes

from factlab.methods.klcf.experiment import ABLATIONS
from factlab.report.figures import beside_published
from factlab.report.plotting import HEALTH, caption, colour, curves, errors, first_set, metric_bars, panels, reliability
from factlab.report.summary import summarise

_MIXES = ["checklist_only", "equal_weights", "more_recall", "no_recall", "truth_only", "uncovered_truth"]


def checklists(table: pd.DataFrame) -> list[Axes]:
    [axes] = panels(1, caption(table, "Queries with an empty checklist are dropped."), size=(4, 2.6))
    sizes = table["items"].value_counts(normalize=True)
    axes.bar(sizes.index, sizes, color=[colour("klcf" if size else "base") for size in sizes.index])
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="items in the checklist", ylabel="share of training queries")
    return [axes]


def truthfulness(table: pd.DataFrame) -> list[Axes]:
    [axes] = panels(1, caption(table, "Claims about test entities. Lines are 95% intervals."), size=(4, 3.4))
    for method, rows in table.dropna().groupby("method"):
        reliability(axes, rows["score"], rows["true"], method, colour(method))
    axes.set(xlabel="the truthfulness model's score", ylabel="share of claims supported")
    axes.legend()
    return [axes]


def klcf(scores: pd.DataFrame) -> list[Axes]:
    """Draw precision against recall. The methods are split by starting model, so that their labels stay legible."""
    scores = first_set(scores)
    recall = next(column for column in scores if column.startswith("recall@"))
    if scores["method"].isin(_MIXES).any():  # which only the first seed runs
        scores = scores[scores["seed"] == scores["seed"].iloc[0]]
    method = scores["method"]
    families = {
        "weights of the reward": method.isin(["base", "klcf", *_MIXES]),
        "from the base model": ~method.isin(_MIXES) & ~method.str.startswith("sft"),
        "from the SFT model": method.str.startswith("sft"),
    }
    if not method.isin(_MIXES).any():
        families = {"": method.notna()}
    axes = panels(len(families), caption(scores), size=(4.0, 4.4), sharex=True, sharey=True)
    for plot, (title, members) in zip(axes, families.items(), strict=True):
        estimates = summarise(scores[members], ["method"], [recall, "precision"])
        for marker, (name, rows) in zip(cycle("osD^vP*X"), estimates.groupby("method", sort=False), strict=False):
            x, y = rows.iloc[[0]], rows.iloc[[1]]
            plot.errorbar(x["value"], y["value"], errors(y), errors(x), marker, color=colour(name), lw=0.8, label=name)
        plot.set(title=title, xlabel=recall, ylabel="precision")
        plot.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=2, fontsize=8)
    return axes


def klcf_training(table: pd.DataFrame) -> list[Axes]:
    terms = {
        "recall": "checklist recall",
        "precision": "checklist precision",
        "truth": "truthfulness",
        "claims": "claims in an answer",
        "general": "general reward",
        "format": "format term",
        "length_penalty": "length term",
        "total": "reward",
    }
    return curves(table, terms | HEALTH, set(ABLATIONS) - {"checklist_only", "truth_only"})


def reward_times(table: pd.DataFrame) -> list[Axes]:
    [axes] = panels(1, caption(table.drop(columns="dataset"), "No cache. Lines are 95% intervals."), size=(4, 1.7))
    metric_bars(axes, table.assign(milliseconds=1000 * table["seconds"]), "milliseconds")
    axes.set(xlabel="milliseconds to reward one answer")
    return [axes]


def klcf_beside_published(scores: pd.DataFrame) -> list[Axes]:
    where = {"paper": "KLCF", "table": "main", "dataset": "FActScore", "metric": "factscore"}
    ours = {"Base (10-shot)": "base", "GRPO + FActScore": "grpo_factscore", "Self-Eval P(True)": "p_true"}
    return beside_published(scores, where, "precision", ours | {"KLCF-zero": "klcf"})
