"""Rows of an Excel workbook, with each number and date as its cell shows it."""

import datetime
import logging
import re
import warnings
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path
from typing import Any

from factlab.data.fields import Fields, Row, column_key
from factlab.data.files import open_office_file
from factlab.data.tables import HEADER_WITHIN, find_header, under_header

_LITERAL = r'"[^"]*"|\\.|[_*].|\[[^\]]*\]'  # the parts of a format that stand for no digit
_DIGITS = re.compile(rf"{_LITERAL}|([#0][#0,]*)(?:\.([#0]+))?")
_DATE_PART = re.compile(rf"{_LITERAL}|(y+|m+|d+)", re.IGNORECASE)
_LOCAL_DATE = "mm-dd-yy"  # Excel's short date, which each computer shows in its own way
_MOST_CELLS = 1 << 24  # in a sheet
_log = logging.getLogger(__name__)


def sheet_rows(path: Path, fields: Fields) -> Iterator[tuple[str, Row]]:
    """Reads the visible sheet with the best header, and any other with the same columns."""
    sheets = _visible_sheets(path)
    openings = {name: [list(map(str, cells)) for cells in rows[: HEADER_WITHIN + 1]] for name, rows in sheets.items()}
    best, index = find_header(openings, fields, path)
    columns = _names(openings[best][index])
    for name, rows in sheets.items():
        header = next((at for at, cells in enumerate(openings[name]) if _names(cells) == columns), None)
        if header is not None:
            lines = [(f"sheet {name!r}, row {number}", cells) for number, cells in enumerate(rows, 1)]
            yield from under_header(lines[header:], path, "give every column a heading")
        elif any(map(any, rows)):
            _log.warning(f"{path}: the sheet {name!r} is passed over, as {best!r} has other columns.")


def _names(cells: list[str]) -> set[str]:
    return set(map(column_key, cells)) - {""}


def _visible_sheets(path: Path) -> dict[str, list[list[str | bool]]]:
    from openpyxl import load_workbook

    with open_office_file(path) as file, warnings.catch_warnings(action="ignore"):  # about styles and charts
        sheets = load_workbook(file, data_only=True, keep_links=False).worksheets
    sheets = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    for sheet in sheets:
        if sheet.max_row * sheet.max_column > _MOST_CELLS:
            raise ValueError(
                f"{path}: the sheet {sheet.title!r} spans {sheet.dimensions}, which is over {_MOST_CELLS:,} cells; "
                "delete its unused rows and columns, or save it as CSV"
            )
        for area in list(sheet.merged_cells.ranges):  # a cell that is merged down holds for each of its rows
            sheet.unmerge_cells(area.coord)
            top = sheet.cell(area.min_row, area.min_col)
            for row in range(area.min_row + 1, area.max_row + 1):
                sheet.cell(row, area.min_col, top.value).number_format = top.number_format
    return {sheet.title: [list(map(_shown, cells)) for cells in sheet.iter_rows()] for sheet in sheets}


def _shown(cell: Any) -> str | bool:
    """Gives a cell's text. A formula's error, such as #N/A, is blank, and a truth value stays one."""
    from openpyxl.utils.escape import unescape

    value, code = cell.value, cell.number_format.partition(";")[0]
    if value is None or cell.data_type == "e":
        return ""
    if isinstance(value, bool):
        return value
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.15g}"), code)
    if isinstance(value, datetime.datetime):
        return _date(value, code)
    if isinstance(value, datetime.time | datetime.timedelta):
        return str(value) if "s" in code.lower() else str(value).removesuffix(":00")
    return unescape(str(value))


def _number(value: Decimal, code: str) -> str:
    """Applies a format of plain digits, such as `000`, `0.0%` or `$#,##0.00`. Under any other, all digits show."""
    bare = re.sub(_LITERAL, "", code)
    if sum(bool(part[1]) for part in _DIGITS.finditer(code)) != 1 or re.search(r"[Ee/?]|,(?![#0])", bare):
        return f"{value:f}"
    size = abs(value * 100 if "%" in bare else value)

    def digits(part: re.Match[str]) -> str:
        if not part[1]:
            return _literal(part[0])
        places, grouping = part[2] or "", "," if "," in part[1] else ""
        rounded = size.scaleb(len(places)).to_integral_value(ROUND_HALF_UP).scaleb(-len(places))
        whole, _, fraction = f"{rounded:{grouping}.{len(places)}f}".partition(".")
        return f"{whole.zfill(part[1].count('0'))}.{fraction.rstrip('0').ljust(places.count('0'), '0')}".rstrip(".")

    return ("-" if value < 0 else "") + _DIGITS.sub(digits, code).strip()


def _date(value: datetime.datetime, code: str) -> str:
    """Applies a date's format, always with the whole year. A local format, or one with a time, gives ISO 8601."""
    if code == _LOCAL_DATE or re.search("[hs]", re.sub(_LITERAL, "", code), re.IGNORECASE):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00").removesuffix(":00")
    parts = {"d": str(value.day), "dd": f"{value:%d}", "ddd": f"{value:%a}", "dddd": f"{value:%A}"}
    parts |= {"m": str(value.month), "mm": f"{value:%m}", "mmm": f"{value:%b}", "mmmm": f"{value:%B}"}
    parts |= {"y" * count: str(value.year) for count in range(1, 5)}
    return _DATE_PART.sub(lambda part: parts[part[1][:4].lower()] if part[1] else _literal(part[0]), code)


def _literal(part: str) -> str:
    """Gives what shows of quoted text, an escaped character, padding, a colour, or a currency such as `[$€-407]`."""
    if part.startswith("[$"):
        return part[2:-1].partition("-")[0]
    return "" if part[0] in "[_*" else part.removeprefix("\\").strip('"')
