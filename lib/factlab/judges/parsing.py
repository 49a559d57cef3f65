"""Strict readings of what a model replies when it is asked for a list or a label."""

import json
import re
from collections.abc import Sequence
from typing import TypeVar

from factlab.engines.base import encodable
from factlab.engines.chat import after_thinking

Choice = TypeVar("Choice", bound=str)
_STRING = r'"(?:[^"\\]|\\.)*+"'
_STRING_LIST = re.compile(rf"\[\s*+(?:{_STRING}(?:\s*+,\s*+{_STRING})*+\s*+)?\]", re.DOTALL)


def first_string_list(reply: str) -> list[str] | None:
    """Find the first JSON array of strings that is not empty, and drop blanks and repeats. None if there is none."""
    found = None
    for match in _STRING_LIST.finditer(after_thinking(reply)):
        try:
            found = [item.strip() for item in json.loads(match[0], strict=False) if item.strip()]
        except json.JSONDecodeError:
            continue
        if found:
            return list(dict.fromkeys(encodable(found)))
    return found


def only_string_list(reply: str) -> list[str] | None:
    """Read a reply that is one JSON array of strings, bare or in a code fence. Any other reply gives None."""
    bare = after_thinking(reply).strip().strip("`").removeprefix("json").strip()
    return first_string_list(bare) if _STRING_LIST.fullmatch(bare) else None


def one_label(reply: str, labels: Sequence[Choice]) -> Choice | None:
    """Return the label, if the reply is that and nothing more. "not correct" and "B, a wrong year" are no labels."""
    word = after_thinking(reply).strip().strip("*`\"'.").casefold().replace(" ", "_")
    return next((label for label in labels if label.casefold() == word), None)
