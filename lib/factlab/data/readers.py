"""Questions from users' files and from benchmarks, whatever they call their columns."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from factlab.core.records import Question
from factlab.data.answers import answers_in, has_bare_lists
from factlab.data.fields import (
    IDS,
    Columns,
    Row,
    Rows,
    as_text,
    column_key,
    column_of,
    field,
    first_text,
    id_of,
    named_fields,
    with_columns,
)
from factlab.data.layouts import ANSWERS, plain_rows, with_answer
from factlab.data.options import MEANINGS, OPTIONS, Choice, choice_of, options_of, right_letters
from factlab.data.rows import read_rows
from factlab.data.triples import hops_of

# The names that a question goes by. The first that a row has is used.
QUESTIONS = ("question", "question_text", "qtext", "question_stem", "problem", "questions", "query", "prompt", "text")
FIELDS = {"question": QUESTIONS, "answers": ANSWERS, "id": IDS, "topic": ("topic",), "options": OPTIONS}
FIELDS |= dict.fromkeys(MEANINGS, ())
MOST_QUESTIONS = 2_000_000


def read_questions(source: str | Path, columns: Columns = None) -> list[Question]:
    """Reads a file or a Hub id. A row needs a question and one answer or more. Without ids, rows count from 1."""
    return questions_of(question_rows(source, columns), str(source))


def question_rows(source: str | Path, columns: Columns = None) -> Rows:
    """Streams one row for each question. The columns that the user names outrank any benchmark's layout."""
    taken = {column_key(column) for name, column in (columns or {}).items() if name not in ("id", "topic")}
    for place, row in read_rows(source, with_columns(FIELDS, columns)):
        named = named_fields(row, columns, place)
        row = {name: value for name, value in row.items() if name not in taken}
        try:
            found = list(plain_rows(row | named)) if named.keys().isdisjoint(ANSWERS) else [row]
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            raise ValueError(f"{place}: it begins like a known benchmark's row, but breaks at {error!r}") from None
        yield from ((place, with_answer(each, named)) for each in found)


def questions_of(rows: Rows, source: str, for_training: bool = False) -> list[Question]:
    """Reads all the rows together, since what an answer means is decided for the whole file."""
    rows = list(_allowed(rows, source, for_training))
    if not rows:
        raise ValueError(f"{source} holds no questions")
    columns = [column_of(row, ANSWERS, place) for place, row in rows]
    given = [(place, row[column]) for (place, row), column in zip(rows, columns, strict=True)]
    bare_lists = columns[0] != "answer_text" and has_bare_lists(columns[0], given)
    questions: dict[str, Question] = {}
    choices: dict[str, Choice] = {}
    for number, ((place, row), column) in enumerate(zip(rows, columns, strict=True), 1):
        question, choice = _question(row, column, bare_lists, number, place)
        if questions.setdefault(question.id, question) is not question:
            raise ValueError(f"{place}: the id {question.id!r} is used twice")
        if choice:
            choices[question.id] = choice
    for name, letters in zip(choices, right_letters(list(choices.values())), strict=True):
        questions[name] = replace(questions[name], answers=letters)
    return list(questions.values())


def refuse_canary(row: Row, place: str) -> None:
    if row.get("canary"):
        raise ValueError(f"{place} carries a do-not-train canary; use this set for evaluation only")


def _allowed(rows: Rows, source: str, for_training: bool) -> Iterator[tuple[str, Row]]:
    for count, (place, row) in enumerate(rows, 1):
        if count > MOST_QUESTIONS:
            raise ValueError(f"{source} holds over {MOST_QUESTIONS:,} questions; take a sample of it")
        if for_training:
            refuse_canary(row, place)
        yield place, row


def _question(row: Row, column: str, bare_lists: bool, number: int, place: str) -> tuple[Question, Choice | None]:
    text, given = as_text(field(row, QUESTIONS, place), place), row[column]
    answers = answers_in([given] if column == "answer_text" else given, place, bare_lists)
    answers += answers_in(row.get("answer_aliases"), place, bare_lists=True)
    if not text or not answers:
        raise ValueError(f"{place}: the {'answer' if text else 'question'} is blank")
    choice = None
    if options := options_of(row, place):
        choice = None if isinstance(options, str) else choice_of(options, given, answers, column, place)
        text = f"{text}\n{choice.listing() if choice else options}"
    titles = tuple(title for some in answers_in(row.get("title"), place) for title in some.split(";"))
    name, topic = id_of(row, number, place), first_text(row, ("topic",), place)
    return Question(name, text, tuple(dict.fromkeys(answers)), topic, hops=hops_of(row), titles=titles), choice
