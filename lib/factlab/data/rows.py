"""Rows from a CSV, TSV, JSON, JSON Lines or Parquet file, or from the Hub, with where each came from."""

import bz2
import csv
import gzip
import json
import lzma
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

Row = dict[str, Any]
Rows = Iterable[tuple[str, Row]]
TABLES = {".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet"}
LARGEST_JSON = 1 << 30  # characters in one array or object, which is read whole
_HEADER_WITHIN = 20  # lines
_LONGEST_CELL = 1 << 26
_END = "\ufffe"  # a code point that no text holds
_COMPRESSED: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_HUB_ID = re.compile(r"(\w[\w.-]*)/([\w.-]+)(?::([\w.-]*)(?::(\S+))?)?")


def read_rows(source: str | Path, columns: Collection[str], lines_as: str = "") -> Iterator[tuple[str, Row]]:
    """Keys are lower-cased. A table's header is its first line that names one of `columns`.

    With `lines_as`, a `.txt` file is no table: each line is the value of that field.
    """
    path = Path(source).expanduser()
    if is_hub_id(source):
        yield from _checked(_hub(str(source)), path)
    elif (kind := kind_of(path)) == ".parquet":
        yield from _checked(_parquet(path), path)
    elif kind not in TABLES | {".txt", ".release"}:
        raise ValueError(f"{path}: cannot read {kind!r} files; save it as CSV, TSV, JSON, JSON Lines or Parquet")
    else:
        with open_text(path) as file:
            if lines_as and kind == ".txt":
                rows = _numbered({lines_as: line} for line in file if line.strip())
            elif kind == ".release":  # ComplexQuestions, which has no header
                cells = (line.partition("\t") for line in file if line.strip())
                rows = _numbered({"question": question, "answers": answers} for question, _, answers in cells)
            else:
                rows = _json(file, path) if "json" in kind else _table(file, path, list(map(column_key, columns)))
            yield from _checked(rows, path)


def is_hub_id(source: str | Path) -> bool:
    """`owner/name`, or `owner/name:configuration:split`, where `owner` is no folder here and `name` no file's."""
    found = isinstance(source, str) and _HUB_ID.fullmatch(source)
    return bool(found and not Path(found[1]).exists() and not re.search(r"\.[a-z]{2,8}\d?$", found[2]))


def kind_of(path: Path) -> str:
    """Its suffix, under any of compression."""
    return (Path(path.stem) if path.suffix.lower() in _COMPRESSED else path).suffix.lower()


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    module = _COMPRESSED.get(path.suffix.lower())
    with module.open(path) if module else path.open("rb") as file:
        try:
            yield file
        except (EOFError, OSError, lzma.LZMAError) as error:
            raise ValueError(f"{path} is damaged or cut short: {error}") from None


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    with open_bytes(path) as raw:
        try:
            yield TextIOWrapper(raw, json.detect_encoding(raw.peek(4)[:4]), newline="")
        except UnicodeDecodeError as error:
            raise ValueError(f"{path} is not UTF-8 (byte {error.object[error.start]:#x}); save it as UTF-8") from None


def column_key(name: str) -> str:
    return "_".join(name.casefold().split())


def _hub(source: str) -> Iterator[tuple[str, Any]]:
    """Streamed, unless the split is sliced. With no split named, the data set must have only one."""
    from datasets import load_dataset

    name, configuration, split, *_ = *source.split(":", 2), "", ""
    rows = load_dataset(name, configuration or None, split=split or None, streaming="[" not in split)
    if not split and len(rows) > 1:
        raise ValueError(
            f"{name} has the splits {', '.join(rows)}; name one, as in {name}:{configuration}:{next(iter(rows))}"
        )
    return _numbered(rows if split else next(iter(rows.values())))


def _checked(rows: Iterator[tuple[str, Any]], path: Path) -> Iterator[tuple[str, Row]]:
    for place, row in rows:
        if not isinstance(row, dict):
            raise ValueError(f"{path}, {place}: expected an object with named fields, found {type(row).__name__}")
        yield f"{path}, {place}", {column_key(name): value for name, value in row.items()}


def _numbered(rows: Any) -> Iterator[tuple[str, Any]]:
    return ((f"item {number}", row) for number, row in enumerate(rows, 1))


def _parquet(path: Path) -> Iterator[tuple[str, Any]]:
    from pyarrow.parquet import ParquetFile

    return _numbered(row for batch in ParquetFile(path).iter_batches(1024) for row in batch.to_pylist())


def _json(file: TextIO, path: Path) -> Iterator[tuple[str, Any]]:
    """One array or object, or an object on each line, whatever the suffix says. Numbers keep their digits, as text."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
    for number, line in lines:
        is_whole = line.lstrip().startswith("[") or line.strip() == "{"
        if len(text := line + file.read(LARGEST_JSON) if is_whole else line) > LARGEST_JSON:
            raise ValueError(f"{path} is one JSON value of over {LARGEST_JSON >> 30} GB; save it as JSON Lines")
        try:
            value = decoder.decode(text)
        except json.JSONDecodeError as error:
            at = number + error.lineno - 1 if is_whole else number
            raise ValueError(f"{path}, line {at}: not a JSON array or JSON Lines: {error.msg}") from None
        if isinstance(value, dict) and list(value) == ["data"] and isinstance(value["data"], list):
            value = value["data"]
        yield from _numbered(value) if isinstance(value, list) else [(f"line {number}", value)]


def _table(file: TextIO, path: Path, columns: Collection[str]) -> Iterator[tuple[str, Any]]:
    csv.field_size_limit(_LONGEST_CELL)
    head = list(islice(file, _HEADER_WITHIN))
    skipped, delimiter = _find_header(head, path, columns)
    reader = csv.reader(chain(head[skipped:], file, [_END]), delimiter=delimiter, skipinitialspace=True)
    header = [column_key(name) for name in next(reader)]
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise ValueError(f"{path}: the column {twice!r} appears twice")
    width = max(index for index, name in enumerate(header, 1) if name)
    for place, cells in _lines(reader, skipped, path):
        if any(cell.strip() for cell in cells[width:]):
            raise ValueError(f"{path}, {place}: more cells than columns; put quotes around text with {delimiter!r}")
        if any(cell.strip() for cell in cells) and [column_key(cell) for cell in cells] != header:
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
        cells = [column_key(cell) for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])]
        return sum(map(bool, cells)) if set(cells) & set(columns) else 0

    found = [(named(line, mark), number, mark) for number, line in enumerate(lines) for mark in ",\t;|"]
    # A lone title such as "Question" above a real header is passed over.
    best = next((each for each in found if each[0] > 1), None) or next((each for each in found if each[0]), None)
    if best is None:
        raise ValueError(f"{path}: no header with a column named one of {', '.join(columns)}")
    return best[1], best[2]
