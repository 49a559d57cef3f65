"""The judges against people's labels."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter

from factlab.report.agreement import agreement_table, speed_table
from factlab.report.plotting import errors, panels, reliability

_JUDGE_CAPTION = "Against people's labels, on rows that no threshold was fitted to. Lines are 95% intervals."
_JUDGE_COLOURS = ("#0072b2", "#8c8c8c", "#e69f00")  # the profile's own judge, the baseline, another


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
