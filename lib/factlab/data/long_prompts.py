"""Prompts that ask for a long answer, such as a biography."""

import logging
import re
from pathlib import Path

from factlab.core.identity import digest
from factlab.core.records import Question
from factlab.data.fields import Columns, Rows, column_key, first_text, named_fields, with_columns
from factlab.data.files import kind_of, whole_text
from factlab.data.readers import FIELDS, QUESTIONS, refuse_canary
from factlab.data.rows import read_rows

BIOGRAPHY = "Tell me about {}."
TOPICS = ("topic", "entity", "name")
_log = logging.getLogger(__name__)


def biography(name: str) -> Question:
    return Question(name, BIOGRAPHY.format(name.rstrip(".")), (), name)


def read_prompts(source: str | Path, columns: Columns = None) -> list[Question]:
    """A row has a prompt, or else a topic to write a biography of. A `.txt` file has a name on each line."""
    return prompts_of(prompt_rows(source, columns), str(source))


def prompt_rows(source: str | Path, columns: Columns = None) -> Rows:
    """A profile names one set of columns for all its question files, so a file of prompts need not have them."""
    if kind_of(path := Path(source).expanduser()) == ".txt":
        lines = enumerate(whole_text(path).splitlines(), 1)
        yield from ((f"{path}, line {number}", {"topic": line}) for number, line in lines if line)
        return
    with_columns(FIELDS, columns)  # which refuses a field of no known name
    wanted = {name: column_key(column) for name, column in (columns or {}).items() if name in ("question", "topic")}
    fields = {"either": (*wanted.values(), *QUESTIONS, *TOPICS), "named": wanted.values(), "topic": TOPICS}
    for count, (place, row) in enumerate(read_rows(source, fields)):
        present = {name: column for name, column in wanted.items() if column in row}
        if not count and (absent := set(wanted.values()) - row.keys()):
            _log.warning(f"{source} has no column {min(absent)!r}, so its usual columns are read.")
        others = {name: value for name, value in row.items() if name not in present.values()}
        yield place, others | named_fields(row, present, place)


def prompts_of(rows: Rows, source: str, for_training: bool = False, benchmark: str = "") -> list[Question]:
    """A prompt that occurs twice is kept once. A benchmark's are numbered, and any other's id comes from its text."""
    prompts: dict[str, Question] = {}
    for place, row in rows:
        if for_training:
            refuse_canary(row, place)
        text, topic = re.sub(r"\s*<br ?/?>\s*", "\n", first_text(row, QUESTIONS, place)), first_text(row, TOPICS, place)
        if not text and not topic:
            raise ValueError(f"{place}: no text in a field named {' or '.join(QUESTIONS + TOPICS)}")
        text = text or biography(topic).text
        name = f"{benchmark}/{len(prompts) + 1}" if benchmark else digest(text)
        prompts.setdefault(text, Question(name, text, (), topic))
    if not prompts:
        raise ValueError(f"{source} holds no prompts")
    return list(prompts.values())
