"""Adding one run's rows to a result table, without losing a longer run's rows or mixing two versions of a method."""

import numpy as np
import pandas as pd

from factlab.report.summary import FAILURES

_PLACE = ["dataset", "seed"]


def merge_rows(old: pd.DataFrame, new: pd.DataFrame, keep: bool = False) -> tuple[pd.DataFrame, bool]:
    """Return the rows of both tables, and whether any old ones were dropped. With nothing to add, return `old` itself.

    A method gains the data sets, seeds and failed items that it lacked. If the tables disagree on any other, the
    method itself has changed, and all of its rows come from one side: the new, or with `keep` the old.
    """
    recorded, parts, replaced, added = _by(old, ["method"]), {}, False, False
    for method, rows in _by(new, ["method"]).items():
        before, after = _by(recorded.get(method, old[:0]), _PLACE), _by(rows, _PLACE)
        if all(_agree(before[place], after[place]) for place in before.keys() & after.keys()):
            added |= any(place not in before or _failed(before[place]).any() for place in after)
            parts[method] = pd.concat((before | after).values())
        elif not keep:
            parts[method], replaced = rows, True
    if not (added or replaced):
        return old, False
    merged = pd.concat((recorded | parts).values(), ignore_index=True)
    if "dataset" in merged:  # the first test set stays first
        order = pd.Categorical(merged["dataset"], pd.concat([old, new])["dataset"].dropna().unique())
        merged = merged.iloc[order.codes.argsort(kind="stable")]
    return merged, replaced


def _by(table: pd.DataFrame, columns: list[str]) -> dict[tuple, pd.DataFrame]:
    present = [column for column in columns if column in table]
    if table.empty or not present:
        return {} if table.empty else {(): table}
    return dict(list(table.groupby(present, sort=False, dropna=False)))


def _failed(rows: pd.DataFrame) -> np.ndarray:
    return rows.filter(FAILURES).eq(1).any(axis=1).to_numpy(bool)


def _agree(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """Compare the rows that had been scored. A column that only other methods fill does not count."""
    if len(old) != len(new):
        return False
    old, new = (rows[~_failed(old)].dropna(axis=1, how="all").reset_index(drop=True) for rows in (old, new))
    columns = old.columns.union(new.columns).difference(FAILURES)
    old, new = (rows.reindex(columns=columns).astype(object) for rows in (old, new))
    return bool(((old == new) | (old.isna() & new.isna())).all(axis=None))
