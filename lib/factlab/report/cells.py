"""Estimates as text, for a person to read."""

import pandas as pd

from factlab.core.html import as_text
from factlab.report.intervals import Estimate


class Note(str):
    """Text that a notebook shows as a paragraph."""

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return f'<p class="tex2jax_ignore mathjax_ignore">{as_text(self)}</p>'


def with_interval(value: float, low: float, high: float, signed: bool = False) -> str:
    if pd.isna(value):
        return ""
    digits = 4 if 0 < high - low < 0.002 else 3
    if abs(value) >= 10:
        digits = 0 if abs(value) >= 100 else 1
    form = f"+.{digits}f" if signed else f".{digits}f"
    return f"{value:{form}} [{low:{form}}, {high:{form}}]"


def cells(estimates: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Lay estimates out with a column for each metric, and one for the number of items."""
    shown = estimates.assign(cell=[with_interval(*row) for row in estimates[["value", "low", "high"]].to_numpy()])
    table = shown.pivot_table("cell", keys, "metric", "first", sort=False).rename_axis(columns=None).fillna("")
    return table.assign(n=shown.groupby(keys)["n"].max())


def sentence(label: str, means: dict[str, float], difference: Estimate) -> str:
    """State one paired comparison. `means` has the baseline's and then the method's."""
    (other, before), (method, after) = means.items()
    if not difference.n:
        return f"{label}: nothing to compare."
    reading = "a rise" if difference.low > 0 else "a fall" if difference.high < 0 else "no clear change"
    change = with_interval(*difference[:3], signed=True)
    return f"{label}: {before:.3f} with {other} and {after:.3f} with {method}; {reading}, {change}."
