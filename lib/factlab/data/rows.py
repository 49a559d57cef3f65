"""Rows from a table, a JSON or Parquet file, or the Hub, with where each came from."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from factlab.data.fields import Fields, Row, column_key, main_names
from factlab.data.files import kind_of, open_text
from factlab.data.sheets import sheet_rows
from factlab.data.tables import delimited_rows

LARGEST_JSON = 1 << 30  # characters in one array or object, which is read whole
_HUB_ID = re.compile(r"(\w[\w.-]*)/([\w.-]+)(?::([\w.-]*)(?::(\S+))?)?")
_WRAPPERS = ("data", "rows", "items", "records", "questions", "prompts", "documents", "docs", "passages", "articles")
_Found = Iterator[tuple[str, Any]]


def read_rows(source: str | Path, fields: Fields) -> Iterator[tuple[str, Row]]:
    """Streams the rows, with their keys in lower case. `fields` tells a table's header from the lines above it."""
    path = Path(source).expanduser()
    if is_hub_id(source):
        rows = _hub(str(source))
    elif read := _READERS.get(kind_of(path)):
        rows = read(path, fields)
    else:
        raise ValueError(
            f"{path}: cannot read {kind_of(path)!r} files; save it as CSV, TSV, XLSX, JSON, JSON Lines or Parquet"
        )
    for place, row in rows:
        if not isinstance(row, dict):
            raise ValueError(f"{path}, {place}: expected an object with named fields, found {type(row).__name__}")
        yield f"{path}, {place}", {column_key(name): value for name, value in row.items()}


def is_hub_id(source: str | Path) -> bool:
    """A Hub id is `owner/name` or `owner/name:configuration:split`, where `owner` is no folder and `name` no file."""
    found = isinstance(source, str) and _HUB_ID.fullmatch(source)
    return bool(found and not Path(found[1]).exists() and not re.search(r"\.[a-z]{2,8}\d?$", found[2]))


def _hub(source: str) -> _Found:
    """Streams a data set, unless its split is sliced. With no split named, the data set must have only one."""
    from datasets import load_dataset

    name, configuration, split, *_ = *source.split(":", 2), "", ""
    rows = load_dataset(name, configuration or None, split=split or None, streaming="[" not in split)
    if not split and len(rows) > 1:
        raise ValueError(
            f"{name} has the splits {', '.join(rows)}; name one, as in {name}:{configuration}:{next(iter(rows))}"
        )
    return _numbered(rows if split else next(iter(rows.values())))


def _numbered(rows: Iterable[Any]) -> _Found:
    return ((f"item {number}", row) for number, row in enumerate(rows, 1))


def _parquet(path: Path, fields: Fields) -> _Found:
    from pyarrow import ArrowInvalid
    from pyarrow.parquet import ParquetFile

    try:
        yield from _numbered(row for batch in ParquetFile(path).iter_batches(1024) for row in batch.to_pylist())
    except ArrowInvalid as error:
        raise ValueError(f"{path} is damaged or cut short: {error}") from None


def _complexquestions(path: Path, fields: Fields) -> _Found:
    """Reads a question, a tab and a list of answers from each line. There is no header."""
    with open_text(path) as file:
        cells = (line.partition("\t") for line in file if line.strip())
        yield from _numbered({"question": question, "answers": answers} for question, _, answers in cells)


def _json(path: Path, fields: Fields) -> _Found:
    """Reads a value from each line, or one value from the whole file. Fractions keep their digits, as text."""
    decode = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None).decode
    with open_text(path) as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        for count, (number, line) in enumerate(lines):
            try:
                try:
                    value = decode(line.rstrip())
                except json.JSONDecodeError:
                    if count:
                        raise
                    if len(whole := line + file.read(LARGEST_JSON)) > LARGEST_JSON:
                        raise ValueError(
                            f"{path} is one JSON value of over {LARGEST_JSON >> 30} GB; save it as JSON Lines"
                        ) from None
                    value = decode(whole)
            except json.JSONDecodeError as error:
                at = number + error.lineno - 1
                raise ValueError(f"{path}, line {at}: not a JSON array or JSON Lines: {error.msg}") from None
            except RecursionError:
                raise ValueError(f"{path}, line {number}: its JSON is nested too deeply to read") from None
            value = _unwrapped(value, fields)
            yield from _numbered(value) if isinstance(value, list) else [(f"line {number}", value)]


def _unwrapped(value: Any, fields: Fields) -> Any:
    """Gives the rows inside an object such as `{"version": 2, "data": [...]}`, unless that object is itself a row."""
    if not isinstance(value, dict):
        return value
    wrappers = [name for name in _WRAPPERS if isinstance(value.get(name), list)]
    others = {column_key(name) for name in value if name not in wrappers}
    if len(wrappers) != 1 or others.intersection(main_names(fields)):
        return value
    canary = {"canary": True} if value.get("canary") else {}
    return [row | canary if isinstance(row, dict) else row for row in value[wrappers[0]]]


_READERS = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), delimited_rows),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), _json),
    **dict.fromkeys((".xlsx", ".xlsm"), sheet_rows),
    ".parquet": _parquet,
    ".release": _complexquestions,
}
TABLES = _READERS.keys() - {".txt", ".release"}
