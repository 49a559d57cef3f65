"""How a method's result tables are summarised and drawn."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from factlab.report.summary import summarise

Summariser = Callable[[pd.DataFrame], pd.DataFrame]  # from a result table to its rows of summary.csv
# A function that returns its axes, and the names of the tables that it takes. It is called only if the first table
# exists, is given None for a later one that does not, and returns no axes if it has nothing to draw.
Drawing = tuple[Callable[..., list[Any]], *tuple[str, ...]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Presentation:
    """Only `name` is needed. A table of scores that is not listed here is summarised and drawn in a plain way."""

    name: str  # of the main table of scores; it is also `paper` in summary.csv
    title: str = ""
    metrics: Sequence[str] = ()  # of the headline table; by default, all
    ablations: Collection[str] = ()  # methods that the headline table leaves out
    tables: Mapping[str, Summariser | None] = field(default_factory=dict)  # None keeps a table out of summary.csv
    figures: Mapping[str, Drawing] = field(default_factory=dict)
    colours: Mapping[str, str] = field(default_factory=dict)  # by method
    claims: Path | None = None  # a YAML file of the paper's claims, in the ledger's notation


def renamed(form: str) -> Summariser:
    """Summarise a table with each method's name put into `form`, such as "checker_{}"."""
    return lambda scores: summarise(scores).assign(method=lambda rows: rows["method"].map(form.format))
