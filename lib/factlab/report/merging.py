"""Adding one run's rows to a result table, without losing a longer run's rows or mixing two versions of a method."""

import pandas as pd

_PLACE = ["dataset", "seed"]


def merge_rows(old: pd.DataFrame, new: pd.DataFrame, keep: bool = False) -> tuple[pd.DataFrame, bool]:
    """Return the rows of both tables, and whether any old ones were dropped. With nothing to add, return `old` itself.

    A method gains the data sets and seeds that it lacked. If the tables disagree on one that both have, then the
    method itself has changed, and all of its rows come from one side: the new, or with `keep` the old.
    """
    recorded, parts, replaced, added = _by(old, ["method"]), {}, False, False
    for method, rows in _by(new, ["method"]).items():
        before, after = _by(recorded.get(method, old[:0]), _PLACE), _by(rows, _PLACE)
        if all(_agree(before[place], after[place]) for place in before.keys() & after.keys()):
            added |= bool(after.keys() - before.keys())
            parts[method] = pd.concat((after | before).values())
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


def _agree(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    """A column that only other methods fill does not count, nor does the type that it gives to the rest."""
    old, new = (rows.dropna(axis=1, how="all").reset_index(drop=True) for rows in (old, new))
    if len(old) != len(new) or set(old) != set(new):
        return False
    return bool(((old == new[old.columns]) | (old.isna() & new[old.columns].isna())).all(axis=None))
