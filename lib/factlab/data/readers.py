"""Questions and corpora from users' files and from benchmarks, whatever they call their columns."""

import json
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import yaml

from factlab.data.records import Passage, Question
from factlab.data.rows import Row, read_rows

Rows = Iterable[tuple[str, Row]]

# The names that each field goes by. The first that a row has is used.
IDS = ("id", "_id", "question_id", "qid", "doc_id")
QUESTIONS = ("question", "question_text", "qtext", "problem", "questions", "query", "prompt", "text")
ANSWERS = ("answers", "answer", "ground_truth", "answers_objects", "gold")
TEXTS = ("text", "paragraph_text", "contents", "content", "body", "passage")
CONTEXTS = ("context", "contexts", "paragraphs")


def read_questions(path: str | Path) -> list[Question]:
    """A row needs a question and an answer, or a list of answers. Without ids, rows are numbered from 1."""
    return questions_of(read_rows(path, QUESTIONS), str(path))


def read_corpus(path: str | Path) -> Iterable[Passage]:
    """A row needs a text, and may have a title and an id. A multi-hop benchmark's file gives its contexts."""
    if not Path(path).expanduser().is_file():
        raise FileNotFoundError(f"there is no file {path}")
    return _Corpus(path)


class _Corpus:
    """Streams the file each time that it is iterated."""

    def __init__(self, path: str | Path) -> None:
        self.path = path

    def __iter__(self) -> Iterator[Passage]:
        return passages_of(read_rows(self.path, TEXTS))


def questions_of(rows: Rows, source: str) -> list[Question]:
    questions: dict[str, Question] = {}
    for number, (place, row) in enumerate(rows, 1):
        text = _text(_field(row, QUESTIONS, place), place)
        answers = _answers(_field(row, ANSWERS, place), place) + _answers(row.get("answer_aliases"), place)
        if not text or not answers:
            raise ValueError(f"{place}: the {'answer' if text else 'question'} is blank")
        question = Question(
            _id(row, number, place), text, tuple(dict.fromkeys(answers)), _text(row.get("topic"), place)
        )
        if questions.setdefault(question.id, question) is not question:
            raise ValueError(f"{place}: the id {question.id!r} is used twice")
    if not questions:
        raise ValueError(f"{source} holds no questions")
    return list(questions.values())


def passages_of(rows: Rows) -> Iterator[Passage]:
    """Documents with no text are passed over."""
    for number, (place, row) in enumerate(rows, 1):
        name = _id(row, number, place)
        if row.keys() & CONTEXTS and not row.keys() & TEXTS:
            contexts = enumerate(_contexts(_field(row, CONTEXTS, place)))
            documents = [(f"{name}/{index}", title, text) for index, (title, text) in contexts]
        else:
            documents = [(name, row.get("title"), _field(row, TEXTS, place))]
        for key, title, text in documents:
            parts = text if isinstance(text, list) else [text]
            if joined := " ".join(_text(part, place) for part in parts).strip():
                yield Passage(key, _text(title, place), joined)


def _field(row: Row, names: tuple[str, ...], place: str) -> Any:
    for name in names:
        if name in row:
            return row[name]
    raise ValueError(f"{place}: no field named {' or '.join(names)}; it has {', '.join(row) or 'none'}")


def _id(row: Row, number: int, place: str) -> str:
    return first_text(row, IDS, place) or str(number)


def first_text(row: Row, names: tuple[str, ...], place: str) -> str:
    return next((_text(row[name], place) for name in names if name in row), "")


def _text(value: Any, place: str) -> str:
    if isinstance(value, list | dict):
        raise ValueError(f"{place}: expected text, found {json.dumps(value, default=str)[:60]}")
    text = "" if value is None else unicodedata.normalize("NFC", str(value))
    return text.replace("\r\n", "\n").replace("\N{NO-BREAK SPACE}", " ").strip()


def _answers(value: Any, place: str) -> list[str]:
    if isinstance(value, str) and value.strip()[:2] in {'["', "['", "[]"}:  # a list, as JSON or pandas writes it
        try:
            value = yaml.load(value, yaml.BaseLoader)  # reads both kinds of quotes, and builds only strings and lists
        except yaml.YAMLError:
            raise ValueError(f"{place}: the answers begin like a list, but are not one") from None
    if isinstance(value, dict):  # IRCoT's layout, or SQuAD's
        date = " ".join(filter(None, value.get("date", {}).values()))
        value = value.get("spans") or value.get("text") or value.get("number") or date
    if isinstance(value, list):
        return [answer for item in value for answer in _answers(item, place)]
    return [text] if (text := _text(value, place)) else []


def _contexts(value: Any) -> Iterable[tuple[Any, Any]]:
    """Titles and texts, from HotpotQA's own layout, its layout on the Hub, or MuSiQue's and IRCoT's."""
    if isinstance(value, dict):
        return zip(value["title"], value["sentences"], strict=True)
    if not isinstance(value, list):
        return [("", value)]
    return [(item["title"], item["paragraph_text"]) if isinstance(item, dict) else tuple(item) for item in value]
