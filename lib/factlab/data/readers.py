"""Questions from users' files and from benchmarks, whatever they call their columns."""

from pathlib import Path
from typing import Any

import yaml

from factlab.core.records import Question
from factlab.data.fields import Columns, as_text, field, first_text, id_of, renamed
from factlab.data.layouts import plain_rows, with_options
from factlab.data.rows import Row, Rows, read_rows
from factlab.data.triples import hops_of

# The names that each field goes by. The first that a row has is used.
QUESTIONS = (
    *("question", "question_text", "qtext", "question_stem", "problem", "questions", "query", "prompt", "text"),
)
ANSWERS = (
    *("answers", "answer", "ground_truth", "answers_objects", "gold", "answerkey", "answer_key", "final_answer"),
    *("golden_answers", "possible_answers", "correct_answer", "target"),
)
OPTIONS = ("options", "choices")
MOST_QUESTIONS = 2_000_000


def read_questions(source: str | Path, columns: Columns = None) -> list[Question]:
    """From a file or a Hub id. A row needs a question and one answer or more. Without ids, rows are numbered from 1."""
    return questions_of(question_rows(source, columns), str(source))


def question_rows(source: str | Path, columns: Columns = None) -> Rows:
    rows = read_rows(source, (*QUESTIONS, *(columns or {}).values()))
    return renamed(rows, columns, ("question", "answers", "id", "topic", "options"))


def questions_of(rows: Rows, source: str, for_training: bool = False) -> list[Question]:
    questions: dict[str, Question] = {}
    for place, nested in rows:
        try:
            found = list(plain_rows(nested))
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise ValueError(f"{place}: it begins like a known benchmark's row, but breaks at {error!r}") from None
        for row in found:
            if for_training and row.get("canary"):
                raise ValueError(f"{place} carries a do-not-train canary; use this set for evaluation only")
            question = _question(row, len(questions) + 1, place)
            if questions.setdefault(question.id, question) is not question:
                raise ValueError(f"{place}: the id {question.id!r} is used twice")
        if len(questions) > MOST_QUESTIONS:
            raise ValueError(f"{source} holds over {MOST_QUESTIONS:,} questions; take a sample of it")
    if not questions:
        raise ValueError(f"{source} holds no questions")
    return list(questions.values())


def _question(row: Row, number: int, place: str) -> Question:
    text = as_text(field(row, QUESTIONS, place), place)
    answers = _texts(field(row, ANSWERS, place), place) + _texts(row.get("answer_aliases"), place)
    if not text or not answers:
        raise ValueError(f"{place}: the {'answer' if text else 'question'} is blank")
    if options := next((row[name] for name in OPTIONS if row.get(name)), None):
        listed = _texts(options, place) if isinstance(options, str) and _is_list(options) else options
        try:
            text, answers = with_options(text, listed, answers)
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None
    titles = tuple(title for some in _texts(row.get("title"), place) for title in some.split(";"))
    topic = first_text(row, ("topic",), place)
    return Question(
        id_of(row, number, place), text, tuple(dict.fromkeys(answers)), topic, hops=hops_of(row), titles=titles
    )


def _is_list(text: str) -> bool:
    """As JSON or pandas writes one."""
    return text.strip()[:2] in {'["', "['", "[]"}


def _texts(value: Any, place: str) -> list[str]:
    if isinstance(value, str) and _is_list(value):
        try:
            value = yaml.load(value, yaml.BaseLoader)  # reads both kinds of quotes, and builds only strings and lists
        except yaml.YAMLError:
            raise ValueError(f"{place}: a cell begins like a list, but is not one") from None
    if isinstance(value, dict):  # IRCoT's layout, or SQuAD's
        date = " ".join(filter(None, value.get("date", {}).values()))
        value = value.get("spans") or value.get("text") or value.get("number") or date
    if isinstance(value, list):
        return [answer for item in value for answer in _texts(item, place)]
    return [text] if (text := as_text(value, place)) else []
