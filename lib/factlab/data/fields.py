"""Finding a field of a row, whatever its column is called, and reading it as text."""

import json
import unicodedata
from collections.abc import Mapping
from typing import Any

from factlab.data.rows import Row, Rows, column_key

Columns = Mapping[str, str] | None  # from a field, such as "question", to the column that holds it
IDS = ("id", "_id", "question_id", "qid", "doc_id", "wikipedia_id")


def renamed(rows: Rows, columns: Columns, fields: tuple[str, ...]) -> Rows:
    if unknown := set(columns or ()) - set(fields):
        raise ValueError(f"columns may name the fields {', '.join(fields)}; not {', '.join(sorted(unknown))}")
    for place, row in rows:
        yield place, row | {name: field(row, (column_key(own),), place) for name, own in (columns or {}).items()}


def field(row: Row, names: tuple[str, ...], place: str) -> Any:
    for name in names:
        if name in row:
            return row[name]
    raise ValueError(f"{place}: no field named {' or '.join(names)}; it has {', '.join(row) or 'none'}")


def id_of(row: Row, number: int, place: str) -> str:
    return first_text(row, IDS, place) or str(number)


def first_text(row: Row, names: tuple[str, ...], place: str) -> str:
    return next((as_text(row[name], place) for name in names if name in row), "")


def as_text(value: Any, place: str) -> str:
    if isinstance(value, list | dict):
        raise ValueError(f"{place}: expected text, found {json.dumps(value, default=str)[:60]}")
    text = "" if value is None else unicodedata.normalize("NFC", str(value))
    return text.replace("\r\n", "\n").replace("\N{NO-BREAK SPACE}", " ").strip()
