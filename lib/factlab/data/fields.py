"""Finding a field of a row, whatever its column is called, and reading it as text."""

import json
import textwrap
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from typing import Any

Row = dict[str, Any]
Rows = Iterable[tuple[str, Row]]  # each with its place, such as "a.csv, line 2"
Fields = Mapping[str, Collection[str]]  # the column names that each field goes by
Columns = Mapping[str, str] | None  # from a field, such as "question", to the column that the user says holds it
IDS = ("id", "_id", "question_id", "qid", "doc_id", "wikipedia_id")


class Cell(str):
    """The text of a table's cell. Unlike a string in JSON, it may stand for a number or a list."""


def column_key(name: str) -> str:
    return "_".join(name.casefold().split())


def main_names(fields: Fields) -> Collection[str]:
    """Gives the names of the first field, which every row must have."""
    return next(iter(fields.values()))


def with_columns(fields: Fields, columns: Columns) -> Fields:
    """Gives each field that the user has named that one column to go by."""
    if unknown := set(columns or ()) - set(fields):
        raise ValueError(f"columns may name the fields {', '.join(fields)}; not {', '.join(sorted(unknown))}")
    return {**fields, **{name: (column_key(column),) for name, column in (columns or {}).items()}}


def named_fields(row: Row, columns: Columns, place: str) -> Row:
    """Picks the columns that the user has named, under their fields' names."""
    return {name: field(row, (column_key(column),), place) for name, column in (columns or {}).items()}


def column_of(row: Row, names: Collection[str], place: str) -> str:
    """Gives the first of the names that the row has."""
    for name in names:
        if name in row:
            return name
    present = textwrap.shorten(", ".join(row) or "none", 300)
    raise ValueError(f"{place}: no field named {' or '.join(names)}; it has {present}. Name the column with `columns`")


def field(row: Row, names: Collection[str], place: str) -> Any:
    return row[column_of(row, names, place)]


def id_of(row: Row, number: int, place: str) -> str:
    return first_text(row, IDS, place) or str(number)


def first_text(row: Row, names: Collection[str], place: str) -> str:
    return next((as_text(row[name], place) for name in names if name in row), "")


def as_text(value: Any, place: str) -> str:
    """Gives a single value as clean text. Half of a surrogate pair, which nothing can encode, becomes U+FFFD."""
    if isinstance(value, list | dict):
        raise ValueError(f"{place}: expected text, found {json.dumps(value, default=str)[:60]}")
    text = "" if value is None else str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").replace("\N{NO-BREAK SPACE}", " ").strip()
