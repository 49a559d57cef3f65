"""Prompts that ask for a long answer, such as a biography."""

import re
from pathlib import Path

from factlab.core.records import Question
from factlab.data.fields import Columns, first_text
from factlab.data.readers import QUESTIONS
from factlab.data.rows import Rows, read_rows

BIOGRAPHY = "Tell me about {}."
TOPICS = ("topic", "entity", "name")


def biography(name: str) -> Question:
    return Question(name, BIOGRAPHY.format(name.rstrip(".")), (), name)


def read_prompts(path: str | Path) -> list[Question]:
    """A row has a prompt, or else a topic to write a biography of. A `.txt` file has a name on each line."""
    return prompts_of(prompt_rows(path), str(path))


def prompt_rows(source: str | Path, columns: Columns = None) -> Rows:
    return read_rows(source, QUESTIONS + TOPICS, lines_as="topic")


def prompts_of(rows: Rows, source: str, for_training: bool = False) -> list[Question]:
    """A prompt that occurs twice is kept once."""
    prompts: dict[str, Question] = {}
    for place, row in rows:
        if for_training and row.get("canary"):
            raise ValueError(f"{place} carries a do-not-train canary; use this set for evaluation only")
        text, topic = re.sub(r"\s*<br ?/?>\s*", "\n", first_text(row, QUESTIONS, place)), first_text(row, TOPICS, place)
        if not text and not topic:
            raise ValueError(f"{place}: no text in a field named {' or '.join(QUESTIONS + TOPICS)}")
        text = text or biography(topic).text
        prompts.setdefault(text, Question(f"{Path(source).stem}/{len(prompts) + 1}", text, (), topic))
    if not prompts:
        raise ValueError(f"{source} holds no prompts")
    return list(prompts.values())
