"""What all figures share: one colour for each method, visible intervals, and a caption with the model and data."""

import io
import textwrap
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from factlab.core.files import replacing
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
_UNTRAINED = {"base": "#8c8c8c", "sft": "#8c8c8c"}
_SPARE_COLOURS = ("#4d4d6e", "#6a9fb5", "#b5838d", "#7f9c5b", "#c9a66b", "#8e7cc3")
_colours: ContextVar[Mapping[str, str]] = ContextVar("colours")
_CAPTION_CHARACTERS_PER_INCH = 16
HEALTH = {
    "length": "tokens in a reply",
    "cut_off": "share cut off",
    "tied": "share of groups tied",
    "kl": "KL to the start",
}


@dataclass(frozen=True)
class Picture:
    """A drawn figure, which a notebook shows."""

    name: str
    png: bytes

    @classmethod
    def of(cls, figure: Any, name: str, folder: Path | None) -> "Picture":
        """Render a figure, and save it in `folder`, if there is one, as PNG and PDF."""
        figure.savefig(png := io.BytesIO(), format="png", dpi=110, metadata={"Software": None})
        if folder:
            figure.set_layout_engine("none")  # the layout has just been computed
            with replacing(folder / f"{name}.png") as draft:
                draft.write_bytes(png.getvalue())
            with replacing(folder / f"{name}.pdf") as draft:
                figure.savefig(draft, metadata={"CreationDate": None})
        return cls(name, png.getvalue())

    def __repr__(self) -> str:
        return f"<figure {self.name}>"

    def _repr_png_(self) -> bytes:
        return self.png


@contextmanager
def styled(colours: Mapping[str, str] | None = None) -> Iterator[None]:
    """Draw in the kit's style, with these colours for methods."""
    token = _colours.set(_UNTRAINED | dict(colours or {}))
    try:
        with matplotlib.rc_context(STYLE):
            yield
    finally:
        _colours.reset(token)


def colour(method: str) -> str:
    """Return a method's colour, which is the same in every figure."""
    spare = _SPARE_COLOURS[zlib.crc32(method.encode()) % len(_SPARE_COLOURS)]
    return _colours.get(_UNTRAINED).get(method, spare)


def panels(
    count: int, caption: str, columns: int = 0, size: tuple[float, float] = (3.6, 3.0), **shared: Any
) -> list[Axes]:
    """Make a figure with `count` panels of this size in inches, above a caption."""
    columns = min(columns or count, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(max(size[0] * columns, 5.5), size[1] * rows + 0.3), layout="constrained")
    width = int(figure.get_figwidth() * _CAPTION_CHARACTERS_PER_INCH)
    lines = [textwrap.fill(line, width) for line in caption.splitlines()]  # Matplotlib's own wrapping reads $ as maths
    figure.supxlabel("\n".join(lines), fontsize=8, color="#555555")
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
    """Draw a horizontal bar for each method, with a dot for each seed's own value."""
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
    """Draw how often a claim is true, against the probability that it was given."""
    grouped = pd.DataFrame({"p": probability, "true": true}).groupby((probability * bins).clip(upper=bins - 1) // 1)
    points = grouped.agg(p=("p", "mean"), value=("true", "mean"), n=("true", "size"))
    points[["low", "high"]] = np.reshape([wilson(row.value * row.n, row.n) for row in points.itertuples()], (-1, 2))
    axes.plot([0, 1], [0, 1], ":", color="#bbbbbb", zorder=0)
    axes.errorbar(points["p"], points["value"], errors(points), fmt="o-", ms=4, lw=1, color=tint, label=label)


def curves(table: pd.DataFrame, metrics: dict[str, str], hidden: Collection[str] = ()) -> list[Axes]:
    """Draw training curves, smoothed over a tenth of the steps. Each seed has its own line."""
    table = table[~table["method"].isin(hidden)]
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
