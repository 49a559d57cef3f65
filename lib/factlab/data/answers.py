"""The right answers of a row: one value, several, or a list written in a table's cell."""

import ast
import re
from collections.abc import Sequence
from typing import Any

from factlab.data.fields import Cell, as_text

TRUTH_WORDS = {True: ["yes", "true"], False: ["no", "false"]}
_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_ITEM = re.compile(rf"""{_QUOTED}|[^\s,"'\[\]](?:[^,"\[\]]*[^\s,"\[\]])?""", re.DOTALL)
_QUOTED_LIST = re.compile(r"""\[\s*(?:(?:[-\d.]+,\s*)*["']|\]$)""")
_BARE_LIST = re.compile(r"\[\s*-?\d[\d.]*\s*\]|\[[\w\s.'-]+(?:,[\w\s.'-]+)+\]")
# JSON's and Python's escapes. Any other backslash was typed, as in \frac, \times or \nu.
_ESCAPE = re.compile(
    r"""(\\(?:[\\'"]|u[\da-fA-F]{4}|U000[\da-f]{5}|x[\da-f]{2}|[rt](?![a-z])|n(?!u\b|eq?\b|abla|ot\b)))|\\(/)?"""
)


def answers_in(value: Any, place: str, bare_lists: bool = False) -> list[str]:
    """Lists the answers in a value. With `bare_lists`, text such as `[1941, 1942]` is a list too."""
    if isinstance(value, bool):
        return list(TRUTH_WORDS[value])
    if is_quoted_list(value) or (bare_lists and is_bare_list(value)):
        value = items_of(value, place)
    elif isinstance(value, dict):  # the layouts of IRCoT, SQuAD and TriviaQA
        if isinstance(date := value.get("date"), dict):
            date = " ".join(str(part) for part in date.values() if part)
        named = [value.get("value"), value.get("aliases")]
        value = value.get("spans") or value.get("text") or value.get("number") or date or named
    if isinstance(value, list):
        return [answer for item in value for answer in _listed_answers(item, place)]
    return [text] if (text := as_text(value, place)) else []


def _listed_answers(item: Any, place: str) -> list[str]:
    """Text inside a list is one answer, even in brackets."""
    return list(filter(None, [as_text(item, place)])) if isinstance(item, str) else answers_in(item, place)


def has_bare_lists(column: str, values: Sequence[tuple[str, Any]]) -> bool:
    """Decides for a column, given with its places, whether `[0, 1]` is two answers or one, such as an interval."""
    bare = [(place, value) for place, value in values if is_bare_list(value)]
    if not bare:
        return False
    if column.endswith("answers") or any(is_quoted_list(value) for _, value in values):
        return True
    place, value = bare[0]
    if not isinstance(value, Cell):  # JSON would have held a real list
        return False
    if len(bare) < len(values):
        raise ValueError(
            f"{place}: {value.strip()} may be one answer or several. Name the column `answers` if brackets "
            "hold several, or `answer_text` if each cell is one answer as typed"
        )
    return True


def is_quoted_list(value: Any) -> bool:
    """Tells whether this is text that begins as JSON, Python or NumPy writes a list of strings."""
    return isinstance(value, str) and bool(_QUOTED_LIST.match(value.strip()))


def is_bare_list(value: Any) -> bool:
    return isinstance(value, str) and bool(_BARE_LIST.fullmatch(value.strip()))


def items_of(text: str, place: str) -> list[str]:
    """Splits a list that is written as text. Numbers keep their digits."""
    inside = text.strip()[1:]
    if not re.fullmatch(r"(?:\s*\0(?:\s*,|\s+(?=\0)|\s*(?=\])))*\s*\]", _ITEM.sub("\0", inside)):
        raise ValueError(f"""{place}: a cell begins like a list, but is not one; write it as ["one", "another"]""")
    return [_unquoted(item) for item in _ITEM.findall(inside) if item not in ("None", "null")]


def _unquoted(item: str) -> str:
    if item[0] not in "\"'":
        return item
    escaped = _ESCAPE.sub(lambda found: found[1] or found[2] or r"\\", item)
    return ast.literal_eval(escaped.replace("\r", r"\r").replace("\n", r"\n"))
