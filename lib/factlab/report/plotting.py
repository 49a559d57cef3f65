"""What all figures share: one colour for each method, visible intervals, and a caption with the model and data."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from factlab.report.intervals import wilson
from factlab.report.summary import summarise

STYLE: Any = {
    "text.parse_math": False,  # a dollar sign in a user's file name is text
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "pdf.fonttype": 42,
    "legend.frameon": False,
}
_COLOURS = {
    **dict.fromkeys(["base", "direct", "untrained", "plain_base", "sft"], "#8c8c8c"),
    **dict.fromkeys(["klcf", "trained", "plain_klcf", "sft_klcf"], "#009e73"),
    **{"checkrlm": "#0072b2", "knowrl": "#d55e00", "rag": "#e69f00", "post_check": "#56b4e9"},
    **{"recrit": "#cc3399", "final_answer_matched": "#a6761d", "recrit_2options": "#56b4e9", "truthrl": "#1f78b4"},
    **{"combined": "#332288", "combined_checked": "#8f84d6", "start": "#0072b2", "self_rag_imitation": "#999933"},
    **{"react": "#117733", "flare": "#cc6677", "rat": "#882255", "search_o1": "#44aa99"},
    **{"refusal_penalised": "#7b3294", "no_fact_term": "#e6ab02"},
    **{"checklist_only": "#1f78b4", "truth_only": "#cc79a7", "grpo_factscore": "#a6761d", "factscore": "#a6761d"},
    **{"equal_weights": "#e69f00", "more_recall": "#882255", "no_recall": "#d55e00", "cove": "#56b4e9"},
    **{"sft_grpo_factscore": "#a6761d", "sft_claim_count": "#882255", "sft_dpo_factscore": "#e69f00"},
    **{"sft_dpo_klc": "#56b4e9"},
}
HEALTH = {
    "length": "tokens in a reply",
    "cut_off": "share cut off",
    "tied": "share of groups tied",
    "kl": "KL to the start",
}


@dataclass(frozen=True)
class Picture:
    """A saved figure, which a notebook shows."""

    path: Path

    def __repr__(self) -> str:
        return f"figures/{self.path.name}"

    def _repr_png_(self) -> bytes:
        return self.path.read_bytes()


def colour(method: str) -> str:
    return _COLOURS.get(method, "#4d4d6e")


def panels(
    count: int, caption: str, columns: int = 0, size: tuple[float, float] = (3.6, 3.0), **shared: Any
) -> list[Axes]:
    columns = min(columns or count, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(max(size[0] * columns, 5.5), size[1] * rows + 0.3), layout="constrained")
    figure.supxlabel(caption, fontsize=8, color="#555555", wrap=True)
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.remove()
    return axes[:count]


def caption(table: pd.DataFrame, note: str = "Lines are 95% intervals.") -> str:
    seeds = table["seed"].nunique()
    data = f"; data: {', '.join(table['dataset'].unique())}" if "dataset" in table else ""
    if "method" in table and table.groupby("method")["seed"].nunique().min() < seeds:
        note = f"Ablations have one. {note}"
    return f"Model: {', '.join(table['model'].unique())}{data}; {seeds} seed{'s' * (seeds > 1)}. {note}"


def errors(estimates: pd.DataFrame) -> np.ndarray:
    return np.array([estimates["value"] - estimates["low"], estimates["high"] - estimates["value"]]).clip(0)


def bars(axes: Axes, estimates: pd.DataFrame, by_seed: pd.Series | None = None) -> None:
    """A horizontal bar for each method, with a tick for each seed's own value."""
    methods = list(estimates["method"])
    axes.barh(methods, estimates["value"], xerr=errors(estimates), color=list(map(colour, methods)), height=0.65)
    if by_seed is not None and by_seed.index.get_level_values("seed").nunique() > 1:
        axes.plot(by_seed.to_numpy(), by_seed.index.get_level_values("method"), "o", color="k", mfc="w", ms=3, mew=0.6)
    axes.yaxis.set_inverted(True)


def metric_bars(axes: Axes, scores: pd.DataFrame, metric: str) -> None:
    bars(axes, summarise(scores, ["method"], [metric]), scores.groupby(["method", "seed"])[metric].mean())


def first_set(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[scores["dataset"] == scores["dataset"].iloc[0]]


def reliability(axes: Axes, probability: pd.Series, true: pd.Series, label: str, tint: str, bins: int = 8) -> None:
    """How often a claim is true, against the probability that it was given."""
    grouped = pd.DataFrame({"p": probability, "true": true}).groupby((probability * bins).clip(upper=bins - 1) // 1)
    points = grouped.agg(p=("p", "mean"), value=("true", "mean"), n=("true", "size"))
    points[["low", "high"]] = np.reshape([wilson(row.value * row.n, row.n) for row in points.itertuples()], (-1, 2))
    axes.plot([0, 1], [0, 1], ":", color="#bbbbbb", zorder=0)
    axes.errorbar(points["p"], points["value"], errors(points), fmt="o-", ms=4, lw=1, color=tint, label=label)


def curves(table: pd.DataFrame, metrics: dict[str, str], methods: Sequence[str]) -> list[Axes]:
    """Training curves, smoothed over a tenth of the steps. Each seed has its own line."""
    table = table[table["method"].isin(methods)]
    metrics = {name: label for name, label in metrics.items() if name in table and table[name].notna().any()}
    axes = panels(len(metrics), caption(table, "A line for each seed, as a running mean."), 4, (2.6, 2.1))
    for plot, (metric, label) in zip(axes, metrics.items(), strict=True):
        for (method, _), run in table.groupby(["method", "seed"], sort=False):
            smooth = run[metric].rolling(max(len(run) // 10, 1), min_periods=1).mean()
            plot.plot(run["step"], smooth, color=colour(method), lw=1, label=method)
        plot.set(xlabel="step", ylabel=label)
    lines = {str(line.get_label()): line for line in axes[0].lines}
    axes[0].figure.legend(lines.values(), lines, loc="outside upper center", ncols=len(lines))
    return axes


def styled() -> Any:
    return matplotlib.rc_context(STYLE)
