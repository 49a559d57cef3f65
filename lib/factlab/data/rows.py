"""Rows from a CSV, TSV, JSON, JSON Lines or Parquet file, with where each came from."""

import csv
import json
from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

Row = dict[str, Any]
_HEADER_WITHIN = 20  # lines
_LONGEST_CELL = 1 << 26
_END = "\ufffe"  # a code point that no text holds


def read_rows(path: str | Path, columns: Collection[str], lines_as: str = "") -> Iterator[tuple[str, Row]]:
    """Keys are lower-cased. A table's header is its first line that names one of `columns`.

    With `lines_as`, a `.txt` file is no table: each line is the value of that field.
    """
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        yield from _checked(_parquet(path), path)
        return
    if suffix not in {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson"}:
        raise ValueError(f"{path}: cannot read {suffix!r} files; save it as CSV, TSV, JSON, JSON Lines or Parquet")
    with path.open("rb") as raw:
        encoding = json.detect_encoding(raw.read(4))
    try:
        with path.open(encoding=encoding, newline="") as file:
            if lines_as and suffix == ".txt":
                rows = _numbered({lines_as: line} for line in file if line.strip())
            else:
                rows = _json(file, path) if "json" in suffix else _table(file, path, columns)
            yield from _checked(rows, path)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 (byte {error.object[error.start]:#x}); save it as UTF-8") from None


def _key(name: str) -> str:
    return "_".join(name.casefold().split())


def _checked(rows: Iterator[tuple[str, Any]], path: Path) -> Iterator[tuple[str, Row]]:
    for place, row in rows:
        if not isinstance(row, dict):
            raise ValueError(f"{path}, {place}: expected an object with named fields, found {type(row).__name__}")
        yield f"{path}, {place}", {_key(name): value for name, value in row.items()}


def _numbered(rows: Any) -> Iterator[tuple[str, Any]]:
    return ((f"item {number}", row) for number, row in enumerate(rows, 1))


def _parquet(path: Path) -> Iterator[tuple[str, Any]]:
    from pyarrow.parquet import ParquetFile

    return _numbered(row for batch in ParquetFile(path).iter_batches(1024) for row in batch.to_pylist())


def _json(file: TextIO, path: Path) -> Iterator[tuple[str, Any]]:
    """One array, or an object on each line, whatever the suffix says. Numbers keep their digits, as text."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    for number, line in lines:
        is_array = line.lstrip().startswith("[")
        try:
            value = decoder.decode(line + file.read() if is_array else line)
        except json.JSONDecodeError as error:
            at = number + error.lineno - 1 if is_array else number
            raise ValueError(f"{path}, line {at}: not a JSON array or JSON Lines: {error.msg}") from None
        yield from _numbered(value) if is_array else [(f"line {number}", value)]


def _table(file: TextIO, path: Path, columns: Collection[str]) -> Iterator[tuple[str, Any]]:
    csv.field_size_limit(_LONGEST_CELL)
    head = list(islice(file, _HEADER_WITHIN))
    skipped, delimiter = _find_header(head, path, columns)
    reader = csv.reader(chain(head[skipped:], file, [_END]), delimiter=delimiter, skipinitialspace=True)
    header = [_key(name) for name in next(reader)]
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise ValueError(f"{path}: the column {twice!r} appears twice")
    width = max(index for index, name in enumerate(header, 1) if name)
    for place, cells in _lines(reader, skipped, path):
        if any(cell.strip() for cell in cells[width:]):
            raise ValueError(f"{path}, {place}: more cells than columns; put quotes around text with {delimiter!r}")
        if any(cell.strip() for cell in cells) and [_key(cell) for cell in cells] != header:
            yield place, dict.fromkeys(header, "") | dict(zip(header, cells, strict=False))


def _lines(reader: Any, skipped: int, path: Path) -> Iterator[tuple[str, list[str]]]:
    """An unclosed quote swallows the rest of the file, and with it the mark that was put at the end."""
    start = skipped + reader.line_num + 1
    for cells in reader:
        if cells == [_END]:
            return
        if cells and cells[-1].endswith(_END):
            raise ValueError(f"{path}, line {start}: a quote is opened and never closed")
        yield f"line {start}", cells
        start = skipped + reader.line_num + 1


def _find_header(lines: list[str], path: Path, columns: Collection[str]) -> tuple[int, str]:
    def named(line: str, delimiter: str) -> int:
        cells = [_key(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
        return sum(map(bool, cells)) if set(cells) & set(columns) else 0

    found = [(named(line, mark), number, mark) for number, line in enumerate(lines) for mark in ",\t;|"]
    # A lone title such as "Question" above a real header is passed over.
    best = next((each for each in found if each[0] > 1), None) or next((each for each in found if each[0]), None)
    if best is None:
        raise ValueError(f"{path}: no header with a column named one of {', '.join(columns)}")
    return best[1], best[2]
