"""The papers' own numbers, in their own units. They never share a table with ours."""

from collections.abc import Sequence

import pandas as pd

from factlab.core.paths import bundled


def reported_rows(**where: str | Sequence[str]) -> pd.DataFrame:
    rows = pd.read_csv(bundled() / "data" / "reported.csv").fillna({"backbone": "", "checker": ""})
    for column, wanted in where.items():
        rows = rows[rows[column].isin([wanted] if isinstance(wanted, str) else wanted)]
    return rows


def reported(paper: str, table: str, **where: str | Sequence[str]) -> pd.DataFrame:
    rows = reported_rows(paper=paper, table=table, **where)
    keys = [key for key in ("backbone", "checker", "method") if rows[key].any()]
    return rows.pivot_table("value", keys, ["dataset", "metric"], sort=False)
