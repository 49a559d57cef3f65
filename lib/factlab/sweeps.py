"""Running notebooks once for each value of a setting, on one store, and gathering the results."""

import json
import math
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pandas as pd
from matplotlib.axes import Axes

from factlab.config.overrides import Overrides, read_mapping
from factlab.core.identity import digest
from factlab.report.export import write_csv
from factlab.report.plotting import Picture, colour, errors, panels, styled
from factlab.report.report import Report
from factlab.run import Run
from factlab.runner import Parameters, choose, execute

MOST_RUNS = 200
_LONGEST_NAME = 100


def sweep(
    values: Overrides,
    notebooks: str | Sequence[str] = (),
    profile: str | Path = "world",
    overrides: Overrides = None,
    data: str | Path | None = None,
    out: str | Path | None = None,
    full: bool = False,
    store: str | Path | None = None,
) -> pd.DataFrame:
    """Run the notebooks for each value, or with several settings for each combination, and return the summaries.

    `values` maps a dotted key to a list. The run's folder gets `sweep.csv`, `figures/sweep.png`, and under `sweep/`
    a whole run for each value.
    """
    base, grid = Run(profile, overrides, data, out, full, store), grid_of(read_mapping(values, "sweep"))
    chosen = choose(notebooks.split() if isinstance(notebooks, str) else notebooks, base)
    for point in grid:
        base.changed(point)  # so that a bad value stops the sweep before anything is written
    with base.results.on_top():
        shared = {"profile": profile, "data": base.data, "full": full, "store": base.store.path("")}
    given = read_mapping(overrides, "overrides")
    runs: list[Parameters] = [
        shared | {"overrides": given | point, "out": base.out / "sweep" / _folder_name(point)} for point in grid
    ]
    execute(chosen, *runs)

    reports = [Run(**parameters).report() for parameters in runs]
    labels = [{key: _as_text(value) for key, value in point.items()} for point in grid]
    table = pd.concat(
        [report.summary.assign(**label) for report, label in zip(reports, labels, strict=True)], ignore_index=True
    )
    table = table[[*grid[0], *reports[0].summary]]
    if table.empty:
        raise ValueError("these notebooks record no scores, so the sweep has nothing to gather")
    with base.results.on_top() as folder, styled(reports[0].colours):
        write_csv(table, folder / "sweep.csv")
        Picture.of(_draw(table, list(grid[0]), reports[0])[0].figure, "sweep", folder / "figures")
    return table


def grid_of(values: Mapping[str, Any]) -> list[dict[str, Any]]:
    if not values or not all(isinstance(each, list | tuple | range) and each for each in values.values()):
        raise ValueError("a sweep needs a list of values for each setting, as in knowrl.reward.refusal=[-1,0,1]")
    if math.prod(map(len, values.values())) > MOST_RUNS:
        raise ValueError(f"a sweep may have at most {MOST_RUNS} runs; split it")
    points = (dict(zip(values, chosen, strict=True)) for chosen in product(*values.values()))
    return list({_folder_name(point): point for point in points}.values())


def _as_text(value: Any) -> Any:
    return value if isinstance(value, str | int | float) else json.dumps(value)


def _folder_name(point: Mapping[str, Any]) -> str:
    name = quote(",".join(f"{key}={_as_text(value)}" for key, value in point.items()), safe="=,")
    return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}-{digest(name)}"


def _draw(table: pd.DataFrame, keys: list[str], report: Report) -> list[Axes]:
    """Draw a panel for each headline metric of each main table, with a line for each of its headline methods."""
    table = table.assign(
        point=[", ".join(f"{value!s:.24}" for value in row) for row in table[keys].astype(object).to_numpy()]
    )
    table["place"] = table.groupby(keys, sort=False).ngroup()
    shown: dict[tuple[str, str], pd.DataFrame] = {}
    for paper, headline in report.headlines().items():
        dataset, methods = headline.index.unique("dataset")[0], headline.index.unique("method")
        rows = table[(table["paper"] == paper) & (table["dataset"] == dataset) & table["method"].isin(methods)]
        shown |= {
            (f"{paper} on {dataset}", metric): rows[rows["metric"] == metric] for metric in headline.drop(columns="n")
        }
    shown = shown or dict(list(table.groupby(["dataset", "metric"], sort=False)))
    note = f"Model: {', '.join(table['model'].unique())}. Lines are 95% intervals."
    axes = panels(len(shown), note, 3, (3.2, 2.5))
    ticks = table.drop_duplicates("place")
    for plot, ((title, metric), rows) in zip(axes, shown.items(), strict=True):
        for method, points in rows.groupby("method", sort=False):
            plot.errorbar(
                points["place"], points["value"], errors(points), fmt="o-", ms=4, color=colour(method), label=method
            )
        plot.set_xticks(ticks["place"], ticks["point"], rotation=30 if ticks["point"].str.len().sum() > 30 else 0)
        plot.set(title=title, xlabel=", ".join(keys), ylabel=metric)
    lines = {label: line for plot in axes for line, label in zip(*plot.get_legend_handles_labels(), strict=True)}
    axes[0].figure.legend(lines.values(), lines, loc="outside upper center", ncols=min(len(lines), 6))
    return axes
