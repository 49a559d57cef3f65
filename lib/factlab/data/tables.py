"""Rows of a table as people save one: under a title, with any delimiter, and with or without quoting."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

from factlab.data.fields import Cell, Fields, Row, column_key, main_names
from factlab.data.files import open_text

HEADER_WITHIN = 20  # lines
_DELIMITERS = "\t,;|"  # a tab is first, so that a table of one column is not cut at its commas
_QUOTING_WITHIN = 1 << 24  # characters, which decide whether a tab-separated file uses quoting
_LONGEST_CELL = 1 << 26
Lines = Iterable[tuple[str, Sequence[Any]]]  # the cells of each line, with its place


def delimited_rows(path: Path, fields: Fields) -> Iterator[tuple[str, Row]]:
    csv.field_size_limit(_LONGEST_CELL)
    with open_text(path) as file:
        head = list(islice(file, HEADER_WITHIN + 1))
        splits = {
            mark: [next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for line in head]
            for mark in _DELIMITERS
        }
        delimiter, skipped = find_header(splits, fields, path)
        opening = head[skipped:] + file.readlines(_QUOTING_WITHIN)
        lines = chain(opening, file)
        if delimiter == "\t" and not _uses_quoting(opening):
            split: Lines = ((f"line {at}", line.split("\t")) for at, line in enumerate(lines, skipped + 1))
        else:
            split = _unquoted(lines, delimiter, skipped, path)
        yield from under_header(split, path, f"put quotes around text with {delimiter!r}")


def find_header(tables: dict[str, list[list[str]]], fields: Fields, path: Path) -> tuple[str, int]:
    """Finds the header among the opening lines of several tables, and gives its table's key and its index.

    It is the line that names the most fields. A title or a row may name as many, so ties go to a line as wide as
    those below it, then to one that holds little but known names, and then to the earliest.
    """
    candidates = {}
    for key, lines in tables.items():
        for index, cells in enumerate(lines[:HEADER_WITHIN]):
            names = {column_key(cell) for cell in cells} - {""}
            if names.isdisjoint(main_names(fields)):
                continue
            below = [line for line in lines[index + 1 :] if any(line)][:2]
            if below and _is_plain_header(below[0], fields) and len(below[0]) >= len(cells):
                continue  # a title, such as "Questions, answers"
            named = sum(not names.isdisjoint(known) for known in fields.values())
            is_aligned = len(cells) > 1 and set(map(len, below)) == {len(cells)}
            has_year = any(re.search(r"\d{4}", name) for name in names)
            candidates[key, index] = named, is_aligned, not has_year, named / len(names), -index
    if not candidates:
        raise ValueError(
            f"{path}: no header with a column named one of {', '.join(main_names(fields))}; name yours with `columns`"
        )
    return max(candidates, key=candidates.__getitem__)


def _is_plain_header(cells: list[str], fields: Fields) -> bool:
    """Tells whether a line names the main field and another, and holds nothing but known names."""
    names = set(map(column_key, cells)) - {""}
    return len(names) > 1 and names <= set(chain(*fields.values())) and not names.isdisjoint(main_names(fields))


def under_header(lines: Lines, path: Path, cure: str) -> Iterator[tuple[str, Row]]:
    """Names each line's cells after those of the first line. Blank lines and repeats of the header are left out."""
    lines = iter(lines)
    header = [column_key(name) for name in next(lines)[1]]
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise ValueError(f"{path}: the column {twice!r} appears twice")
    header = header[: max(index for index, name in enumerate(header, 1) if name)]
    for place, cells in lines:
        texts = [str(cell).strip() for cell in cells]
        if any(texts[len(header) :]):
            raise ValueError(f"{path}, {place}: more cells than columns; {cure}")
        if any(texts) and any(column_key(text) != name for text, name in zip(texts, header, strict=False)):
            values = (Cell(cell) if isinstance(cell, str) else cell for cell in cells)
            yield place, dict.fromkeys(header, Cell()) | dict(zip(header, values, strict=False))


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    """Parses quotes strictly, but for spaces after a closing one."""
    padding = re.compile(rf'(?<!")((?:"")*") +(?=[{delimiter}\r\n]|$)')
    unpadded = (padding.sub(r"\1", line) if '" ' in line else line for line in lines)
    return csv.reader(unpadded, delimiter=delimiter, skipinitialspace=True, strict=True)


def _unquoted(lines: Iterable[str], delimiter: str, skipped: int, path: Path) -> Lines:
    reader, start = _reader(lines, delimiter), skipped + 1
    try:
        for cells in reader:
            yield f"line {start}", cells
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {start}: a quote opens a cell and does not close it ({error}); "
            "put quotes around the whole cell, and double those inside it"
        ) from None


def _uses_quoting(lines: list[str]) -> bool:
    """Tells whether tab-separated lines are quoted as in CSV. If not, their quotation marks are part of the text."""
    reader, start, tabs = _reader(lines, "\t"), 0, lines[0].count("\t")
    fits_as_typed = tabs > 0 and all(line.rstrip().count("\t") <= tabs for line in lines)
    try:
        for _ in reader:
            spanned, start = lines[start : reader.line_num], reader.line_num
            are_whole_rows = all(line.count("\t") == tabs for line in spanned if line.strip())
            if fits_as_typed and len(spanned) > 1 and are_whole_rows:
                return False  # two stray quotes have joined whole rows
    except csv.Error:
        is_cut_inside_a_cell = reader.line_num == len(lines) and sum(map(len, lines)) > _QUOTING_WITHIN
        return is_cut_inside_a_cell
    return True
