"""A corpus from a file, a folder or the Hub."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from factlab.core.records import Passage, Question, plain_title, title_of_file
from factlab.core.words import FUNCTION_WORDS, words
from factlab.data import documents, dumps
from factlab.data.fields import (
    IDS,
    Columns,
    Row,
    Rows,
    as_text,
    column_of,
    field,
    first_text,
    id_of,
    named_fields,
    with_columns,
)
from factlab.data.files import files_in, kind_of
from factlab.data.pdfs import NoText
from factlab.data.rows import TABLES, is_hub_id, read_rows

TEXTS = ("text", "paragraph_text", "contents", "content", "body", "passage", "document")
TITLES = ("title", "wikipedia_title")
CONTEXTS = ("context", "contexts", "paragraphs")
_FIELDS = {"text": TEXTS + CONTEXTS, "title": TITLES, "id": IDS}
_FILE = "Source file"  # a row's key for its file. It is no column's, since those are in lower case
_DUMPS = {".xml": dumps.wikipedia_dump} | dict.fromkeys((".db", ".sqlite", ".sqlite3"), dumps.factscore_database)
_KILT_MARKS = re.compile(r"^(?:Section|BULLET)::::", re.MULTILINE)
_LONGEST_TITLE = 8  # words
_MOST_NAMED = 20  # in a warning
_log = logging.getLogger(__name__)


def read_corpus(source: str | Path, columns: Columns = None) -> Iterable[Passage]:
    """Streams a document, a table, a folder of either, or a Hub id. A multi-hop benchmark's file gives its contexts."""
    if not Path(source).expanduser().exists() and not is_hub_id(source):
        raise FileNotFoundError(f"there is no file {source}")
    return _Corpus(source, columns)


@dataclass(frozen=True)
class _Corpus:
    """Streams its source each time that it is iterated."""

    source: str | Path
    columns: Columns

    def __iter__(self) -> Iterator[Passage]:
        return passages_of(corpus_rows(self.source, self.columns))


def corpus_rows(source: str | Path, columns: Columns = None) -> Rows:
    with_columns(_FIELDS, columns)  # which refuses a field of no known name
    path = Path(source).expanduser()
    if path.is_dir():
        return _folder_rows(path, columns)
    return _file_rows(source, "" if is_hub_id(source) else path.name, columns)


def _folder_rows(folder: Path, columns: Columns) -> Rows:
    """Reads every file. Those that hold no documents are passed over and named; a damaged document is an error."""
    files, passed_over = files_in(folder), []
    for file in files:
        name, kind, count = file.relative_to(folder).as_posix(), kind_of(file), 0
        if not file.is_file():
            passed_over.append(f"{file} is a broken link, or no ordinary file")
            continue
        try:
            for count, (place, row) in enumerate(_file_rows(file, name, columns), 1):
                yield place, row if kind in documents.READERS else row | {"id": f"{name}/{id_of(row, count, place)}"}
        except ValueError as error:
            if count or (kind in documents.READERS and not isinstance(error, NoText)):
                raise
            passed_over.append(str(error))
    if len(passed_over) == len(files):
        raise ValueError(f"{folder} holds no document that can be read{_listed(passed_over)}")
    if passed_over:
        _log.warning(f"{len(passed_over)} of {len(files)} files in {folder} are passed over{_listed(passed_over)}")


def _listed(lines: list[str]) -> str:
    more = [f"and {len(lines) - _MOST_NAMED} more"] if len(lines) > _MOST_NAMED else []
    return "\n  ".join([":" if lines else "", *lines[:_MOST_NAMED], *more])


def _file_rows(source: str | Path, name: str, columns: Columns) -> Iterator[tuple[str, Row]]:
    path = Path(source).expanduser()
    if read := documents.READERS.get(kind_of(path)):
        title, text = read(path) if path.stat().st_size else ("", "")
        yield str(path), {"id": name, "title": title or title_of_file(name), "text": text, _FILE: name}
    elif read_dump := _DUMPS.get(kind_of(path)):
        yield from ((place, row | {_FILE: name}) for place, row in read_dump(path))
    elif kind_of(path) in TABLES or is_hub_id(source):
        for place, row in read_rows(source, with_columns(_FIELDS, columns)):
            row |= named_fields(row, columns, place)
            column_of(row, _FIELDS["text"], place)  # which refuses a row that is no document
            yield place, row | {_FILE: name}
    else:
        raise ValueError(f"{path} is not a kind of file that is read; save it as text, PDF, HTML, DOCX or CSV")


def passages_of(rows: Rows) -> Iterator[Passage]:
    """Gives the document of each row, or each of its contexts. Those with no text are passed over and named."""
    blank = []
    for number, (place, row) in enumerate(rows, 1):
        name, file = id_of(row, number, place), as_text(row.get(_FILE), place)
        if row.keys() & CONTEXTS and not row.keys() & TEXTS:
            contexts = enumerate(_contexts(field(row, CONTEXTS, place), first_text(row, TITLES, place), place))
            found = [(f"{name}/{index}", as_text(title, place), text) for index, (title, text) in contexts]
        else:
            found = [(name, first_text(row, TITLES, place), field(row, TEXTS, place))]
        for key, title, text in found:
            parts = text.get("paragraph", text) if isinstance(text, dict) else text  # KILT on the Hub
            texts = [as_text(part, place) for part in (parts if isinstance(parts, list) else [parts])]
            if "wikipedia_title" in row:  # whose first paragraph is the title again
                texts = [_KILT_MARKS.sub("", part) for part in texts if part != title]
            if joined := " ".join(texts).strip():
                yield Passage(key, title, joined, file)
            else:
                blank.append(place)
    if blank:
        _log.warning(f"Documents with no text are passed over{_listed(blank)}")


def _contexts(value: Any, title: str, place: str) -> list[tuple[Any, Any]]:
    """Lists the titles and texts of a row's contexts. One with no title of its own takes the row's."""
    try:
        if isinstance(value, dict):  # HotpotQA on the Hub
            return list(zip(value["title"], value["sentences"], strict=True))
        return [_context(item, title, place) for item in (value if isinstance(value, list) else [value])]
    except (LookupError, TypeError) as error:
        raise ValueError(f"{place}: its contexts are in no known layout, and break at {error!r}") from None


def _context(item: Any, title: str, place: str) -> tuple[Any, Any]:
    if isinstance(item, dict):  # MuSiQue, IRCoT and SQuAD
        return item.get("title", title), field(item, TEXTS + CONTEXTS, place)
    return (item[0], item[1]) if isinstance(item, list) else (title, item)


def about_entities(corpus: Iterable[Passage], questions: Iterable[Question]) -> Iterator[Passage]:
    """Keeps the articles that a question lists, or whose title a question or its answer spells."""
    wanted: set[tuple[str, ...]] = set()
    for question in questions:
        wanted |= {tuple(words(plain_title(title))) for title in (question.topic, *question.titles)}
        for said in map(words, (question.text, *question.answers)):
            spans = (said[at : at + size] for at in range(len(said)) for size in range(1, _LONGEST_TITLE + 1))
            wanted |= {tuple(span) for span in spans if not FUNCTION_WORDS.issuperset(span)}
    wanted.discard(())
    return (article for article in corpus if tuple(words(plain_title(article.title))) in wanted)
