"""Reading answers, with their questions and passages, from a table or from Markdown and text files."""

import ast
import json
import logging
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from factlab.core.records import Passage
from factlab.data.answers import is_quoted_list, items_of
from factlab.data.corpora import TEXTS, TITLES
from factlab.data.fields import IDS, Columns, Row, as_text, column_of, field, first_text, with_columns
from factlab.data.files import files_in, kind_of, whole_text
from factlab.data.rows import read_rows

FIELDS = {
    "answer": ("answer", "response", "output", "completion", "text", "reply", "actual_output"),
    "id": ("answer_id", "response_id", *IDS),
    "question": ("question", "prompt", "query", "user_input", "input"),
    "topic": ("topic",),
    "passages": ("passages", "passage", "contexts", "context", "retrieved_contexts", "retrieval_context", "sources"),
}
MOST_ANSWERS = 10_000
LONGEST_ANSWER = 200_000  # characters
_DOCUMENTS = (".md", ".markdown", ".txt")
_OBJECTS = re.compile(r"""\s*(?:\[\s*)?\{\s*["']""")  # as JSON or Python writes an object, or a list of them
_log = logging.getLogger(__name__)


class Answer(NamedTuple):
    id: str
    text: str
    question: str = ""
    topic: str = ""
    passages: tuple[Passage, ...] = ()


def read_answers(path: Path, columns: Columns = None) -> Iterator[Answer]:
    """Stream the answers. `columns` maps a field to its column, or to "" if no column is to be read as that field."""
    seen: set[str] = set()
    for place, answer in _placed_answers(path, columns):
        if answer.id in seen:
            raise ValueError(
                f"{place}: the id {answer.id!r} is used twice; name another column with --columns id=NAME, "
                "or number the rows with --columns id="
            )
        if len(answer.text) > LONGEST_ANSWER:
            raise ValueError(f"{place}: the answer has over {LONGEST_ANSWER:,} characters; split it")
        if len(seen) == MOST_ANSWERS:
            raise ValueError(f"{path} holds over {MOST_ANSWERS:,} answers, too many for one page; split it")
        seen.add(answer.id)
        yield answer


def _placed_answers(path: Path, columns: Columns) -> Iterator[tuple[str, Answer]]:
    if not path.exists():
        raise FileNotFoundError(f"there is no file or folder {path}")
    if path.is_dir() or kind_of(path) in _DOCUMENTS:
        if columns:
            raise ValueError(f"{path} has no columns to name, since each Markdown or text file is one answer")
        for name, file in _documents(path).items():
            yield str(file), Answer(as_text(name, name), whole_text(file).rstrip())
    elif not path.stat().st_size:
        raise ValueError(f"{path} is empty")
    else:
        fields = with_columns(FIELDS, columns)
        fields = {name: [column for column in names if column] for name, names in fields.items()}
        if not fields["answer"]:
            raise ValueError("--columns answer= needs the name of a column")
        for number, (place, row) in enumerate(read_rows(path, fields), 1):
            for name, column in (columns or {}).items():
                if column:
                    column_of(row, fields[name], place)  # which refuses a row that lacks it
            yield place, _answer(row, fields, number, place)


def _documents(path: Path) -> dict[str, Path]:
    """List the Markdown and text files, by their paths inside the folder."""
    if not path.is_dir():
        return {path.name: path}
    files = {file.relative_to(path).as_posix(): file for file in files_in(path)}
    found = {name: file for name, file in files.items() if kind_of(file) in _DOCUMENTS and file.is_file()}
    if not found:
        raise ValueError(f"{path} holds no Markdown or text file; if the answers are in a table, name that file")
    if others := [name for name in files if name not in found]:
        _log.warning(f"Only Markdown and text files are answers. {len(others)} passed over, such as {others[0]}.")
    return found


def _answer(row: Row, fields: dict[str, Any], number: int, place: str) -> Answer:
    for name in ("answer", "passages"):
        _require_one(row, name, fields[name], place)
    given = next((row[column] for column in fields["passages"] if column in row), None)
    return Answer(
        id=first_text(row, fields["id"], place) or str(number),
        text=as_text(field(row, fields["answer"], place), place),
        question=first_text(row, fields["question"], place),
        topic=first_text(row, fields["topic"], place),
        passages=tuple(_passages(given, place)),
    )


def _require_one(row: Row, name: str, columns: Collection[str], place: str) -> None:
    if len(found := [column for column in columns if column in row]) > 1:
        raise ValueError(
            f"{place}: the {name} may be in the column {' or '.join(found)}; "
            f"choose one, as in --columns {name}={found[-1]}"
        )


def _passages(value: Any, place: str) -> Iterator[Passage]:
    """Read a text, an object with a text and perhaps a title and a file, or a list of either."""
    if isinstance(value, str) and _OBJECTS.match(value):
        value = _objects(value.strip(), place)
    elif is_quoted_list(value):
        value = items_of(value, place)
    for number, item in enumerate(value if isinstance(value, list) else [value], 1):
        parts = item if isinstance(item, dict) else {"text": item}
        if text := as_text(field(parts, (*TEXTS, "page_content"), f"{place}, passage {number}"), place):
            title, file = first_text(parts, TITLES, place), first_text(parts, ("file", "source", "url"), place)
            yield Passage(str(number), title, text, file)


def _objects(cell: str, place: str) -> Any:
    try:
        return json.loads(cell, strict=False) if cell.lstrip("[{ \n\r\t").startswith('"') else ast.literal_eval(cell)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        raise ValueError(
            f"""{place}: the passages begin like JSON, but are not; write them as [{{"title": "A", "text": "B"}}]"""
        ) from None
