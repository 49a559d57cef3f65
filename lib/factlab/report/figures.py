"""Each figure, drawn from one result table."""

from collections.abc import Callable

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from factlab.report.agreement import agreement_table, speed_table
from factlab.report.plotting import bars, caption, colour, curves, errors, panels, reliability
from factlab.report.summary import summarise

_EXPOSURE_BINS = {"0": 0, "1–2": 2, "3–7": 7, "8–15": 15, "16–29": 29, "30–59": 59, "60+": float("inf")}
_HEALTH = {
    "length": "tokens in a reply",
    "cut_off": "share cut off",
    "tied": "share of groups tied",
    "kl": "KL to the start",
}
_JUDGE_CAPTION = "Against people's labels, on rows that no threshold was fitted to. Bars are 95% intervals."
_JUDGE_COLOURS = ("#0072b2", "#8c8c8c", "#e69f00")  # the profile's own judge, the baseline, another
_MIXES = ["checklist_only", "equal_weights", "more_recall", "no_recall", "truth_only", "uncovered_truth"]


def _bars(axes: Axes, scores: pd.DataFrame, metric: str) -> None:
    bars(axes, summarise(scores, ["method"], [metric]), scores.groupby(["method", "seed"])[metric].mean())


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


def checkrlm(scores: pd.DataFrame) -> list[Axes]:
    sets = scores.groupby("dataset", sort=False)
    axes = panels(
        len(sets), caption(scores, "Lines are 95% intervals; dots are seeds."), 3, (3.4, 2.2), sharey=True, sharex=True
    )
    for plot, (name, rows) in zip(axes, sets, strict=True):
        _bars(plot, rows, "f1")
        plot.set(title=name, xlabel="token F1")
    return axes


def knowrl(scores: pd.DataFrame) -> list[Axes]:
    rates = {"correct": "correct", "incorrect": "incorrect", "refusal": "declined"}
    axes = panels(
        3, caption(scores, "Lines are 95% intervals; dots are seeds."), size=(3.0, 2.0), sharey=True, sharex=True
    )
    for plot, (metric, label) in zip(axes, rates.items(), strict=True):
        _bars(plot, scores, metric)
        plot.set(
            xlabel=f"share of questions {label}" if metric == "refusal" else f"share of answers {label}", xlim=(0, 1)
        )
    return axes


def knowrl_exposure(scores: pd.DataFrame) -> list[Axes]:
    if "exposure" not in scores:
        return []
    scores = scores[scores["method"].isin(["base", "knowrl"])]
    axes = panels(2, caption(scores), size=(4.4, 3.0))
    for plot, (metric, label) in zip(
        axes, {"refusal": "declined", "incorrect": "answered wrongly"}.items(), strict=True
    ):
        _against_exposure(plot, scores, metric)
        plot.set(ylabel=f"share of questions {label}")
    axes[0].figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return axes


def knowrl_training(table: pd.DataFrame) -> list[Axes]:
    terms = {
        "correctness": "correctness term",
        "fact": "fact term",
        "format": "format term",
        "refusal": "share declined",
    }
    return curves(table, terms | _HEALTH, table["method"].unique())


def checklists(table: pd.DataFrame) -> list[Axes]:
    [axes] = panels(1, caption(table, "Queries with an empty checklist are dropped."), size=(4, 2.6))
    sizes = table["items"].value_counts(normalize=True)
    axes.bar(sizes.index, sizes, color=[colour("klcf" if size else "base") for size in sizes.index])
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel="items in the checklist", ylabel="share of training queries")
    return [axes]


def truthfulness(table: pd.DataFrame) -> list[Axes]:
    [axes] = panels(1, caption(table, "Claims about test entities. Bars are 95% intervals."), size=(4, 3.4))
    for method, rows in table.dropna().groupby("method"):
        reliability(axes, rows["score"], rows["true"], method, colour(method))
    axes.set(xlabel="the truthfulness model's score", ylabel="share of claims supported")
    axes.legend()
    return [axes]


def klcf(scores: pd.DataFrame) -> list[Axes]:
    """Precision against recall. The methods are split by starting model, so that their labels stay legible."""
    scores = scores[scores["dataset"] == scores["dataset"].iloc[0]]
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
        for marker, (name, rows) in zip("osD^vP*X", estimates.groupby("method", sort=False), strict=False):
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
    return curves(table, terms | _HEALTH, ["klcf", "checklist_only", "truth_only"])


def reward_times(table: pd.DataFrame) -> list[Axes]:
    [axes] = panels(1, caption(table.drop(columns="dataset"), "No cache. Lines are 95% intervals."), size=(4, 1.7))
    _bars(axes, table.assign(milliseconds=1000 * table["seconds"]), "milliseconds")
    axes.set(xlabel="milliseconds to reward one answer")
    return [axes]


def judge_calibration(records: pd.DataFrame) -> list[Axes]:
    sets = records[(records["task"] == "verify") & ~records["unscored"]].groupby("dataset", sort=False)
    axes = panels(len(sets), _JUDGE_CAPTION, size=(3.8, 3.3), sharey=True)
    for plot, (dataset, rows) in zip(axes, sets, strict=True):
        for tint, (judge, own) in zip(_JUDGE_COLOURS, rows.groupby("judge", sort=False), strict=False):
            reliability(plot, own["support"], own["human"] == "supported", judge, tint, bins=5)
        plot.set(title=dataset, xlabel="the verifier's probability of support")
    axes[0].set(ylabel="share that people call fully supported")
    axes[0].legend()
    return axes


def judge_speed(records: pd.DataFrame) -> list[Axes]:
    sets = speed_table(agreement_table(records)).groupby("dataset", sort=False)
    axes = panels(len(sets), _JUDGE_CAPTION, 3, (3.4, 2.9))
    for plot, (dataset, rows) in zip(axes, sets, strict=True):
        for tint, (judge, own) in zip(_JUDGE_COLOURS, rows.groupby("judge", sort=False), strict=False):
            plot.errorbar(own["items_per_second"], own["value"], errors(own), fmt="o", color=tint, label=judge)
        label = rows["metric"].iloc[0].replace("_", " ")
        plot.set(title=f"{rows['task'].iloc[0]}: {dataset}", xlabel="items a second", ylabel=label, xscale="log")
        plot.margins(0.25)
        ticks = LogLocator(subs=(1, 2, 5) if rows["task"].iloc[0] == "verify" else (1,))
        plot.xaxis.set(major_locator=ticks, minor_formatter=NullFormatter())
        plot.xaxis.set_major_formatter(lambda x, _: f"{x / 1000:g}k" if x >= 1000 else f"{x:g}")
        plot.legend(
            loc="upper center", bbox_to_anchor=(0.5, -0.24), ncols=3, fontsize=8, handletextpad=0, columnspacing=0.3
        )
    return axes


# For each figure, its table and what draws it. One that has nothing to draw returns no axes.
FIGURES: dict[str, tuple[str, Callable[[pd.DataFrame], list[Axes]]]] = {
    "exposure": ("base_model", exposure),
    "judge_calibration": ("agreement", judge_calibration),
    "judge_speed": ("agreement", judge_speed),
    "checkrlm": ("checkrlm", checkrlm),
    "checklists": ("checklists", checklists),
    "truthfulness": ("truthfulness", truthfulness),
    "klcf": ("klcf", klcf),
    "klcf_training": ("klcf_training", klcf_training),
    "reward_times": ("reward_times", reward_times),
    "knowrl": ("knowrl", knowrl),
    "knowrl_exposure": ("knowrl", knowrl_exposure),
    "knowrl_training": ("knowrl_training", knowrl_training),
}
