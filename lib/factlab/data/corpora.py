"""A corpus from a file, a folder or the Hub."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from factlab.core.records import Passage, Question, plain_title
from factlab.core.words import FUNCTION_WORDS, words
from factlab.data import documents
from factlab.data.fields import Columns, as_text, field, first_text, id_of, renamed
from factlab.data.rows import TABLES, Rows, is_hub_id, kind_of, read_rows

TEXTS = ("text", "paragraph_text", "contents", "content", "body", "passage", "document")
TITLES = ("title", "wikipedia_title")
CONTEXTS = ("context", "contexts", "paragraphs")
_PROSE, _DATABASES = {".txt", ".md", ".markdown"}, {".db", ".sqlite", ".sqlite3"}
_KILT_MARKS = re.compile(r"^(?:Section|BULLET)::::", re.MULTILINE)
_LONGEST_TITLE = 8  # words
_log = logging.getLogger(__name__)


def read_corpus(source: str | Path, columns: Columns = None) -> Iterable[Passage]:
    """A row needs a text, and may have a title and an id. A multi-hop benchmark's file gives its contexts."""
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
    path = Path(source).expanduser()
    if not path.is_dir():
        yield from _file_rows(source, path.name, columns)
        return
    files = files_in(path)
    if unread := [file for file in files if kind_of(file) not in _PROSE | _DATABASES | TABLES | {".xml"}]:
        _log.warning("%d files in %s are of a kind that is not read, such as %s.", len(unread), path, unread[0].name)
    for file in sorted(set(files) - set(unread)):
        name = file.relative_to(path).as_posix()
        for number, (place, row) in enumerate(_file_rows(file, name, columns), 1):
            yield place, row if row.get("id") == name else row | {"id": f"{name}/{id_of(row, number, place)}"}


def files_in(folder: Path) -> list[Path]:
    """All but hidden ones."""
    found = (file for file in folder.rglob("*") if file.is_file())
    return sorted(
        f for f in found if not any(part.startswith((".", "__MACOSX")) for part in f.relative_to(folder).parts)
    )


def _file_rows(source: str | Path, name: str, columns: Columns) -> Rows:
    path = Path(source).expanduser()
    if (kind := kind_of(path)) in _PROSE:
        return documents.text_file(path, name)
    if kind in _DATABASES:
        return documents.factscore_database(path)
    if kind == ".xml":
        return documents.wikipedia_dump(path)
    return renamed(read_rows(source, (*TEXTS, *(columns or {}).values())), columns, ("text", "title", "id"))


def passages_of(rows: Rows) -> Iterator[Passage]:
    """Documents with no text are counted, and passed over."""
    blank = []
    for number, (place, row) in enumerate(rows, 1):
        name = id_of(row, number, place)
        if row.keys() & CONTEXTS and not row.keys() & TEXTS:
            contexts = enumerate(_contexts(field(row, CONTEXTS, place)))
            found = [(f"{name}/{index}", as_text(title, place), text) for index, (title, text) in contexts]
        else:
            found = [(name, first_text(row, TITLES, place), field(row, TEXTS, place))]
        for key, title, text in found:
            parts = text.get("paragraph", text) if isinstance(text, dict) else text  # KILT on the Hub
            texts = [as_text(part, place) for part in (parts if isinstance(parts, list) else [parts])]
            if "wikipedia_title" in row:  # whose first paragraph is the title again
                texts = [_KILT_MARKS.sub("", part) for part in texts if part != title]
            if joined := " ".join(texts).strip():
                yield Passage(key, title, joined)
            else:
                blank.append(place)
    if blank:
        _log.warning("%d documents have no text and are passed over, such as %s.", len(blank), blank[0])


def _contexts(value: Any) -> Iterable[tuple[Any, Any]]:
    """Titles and texts, from HotpotQA's own layout, its layout on the Hub, or MuSiQue's and IRCoT's."""
    if isinstance(value, dict):
        return zip(value["title"], value["sentences"], strict=True)
    if not isinstance(value, list):
        return [("", value)]
    return [(item["title"], item["paragraph_text"]) if isinstance(item, dict) else tuple(item) for item in value]


def about_entities(corpus: Iterable[Passage], questions: Iterable[Question]) -> Iterator[Passage]:
    """The articles on the questions' entities: those that a question lists, or whose title it or its answer spells."""
    wanted: set[tuple[str, ...]] = set()
    for question in questions:
        wanted |= {tuple(words(plain_title(title))) for title in (question.topic, *question.titles)}
        for said in map(words, (question.text, *question.answers)):
            spans = (said[at : at + size] for at in range(len(said)) for size in range(1, _LONGEST_TITLE + 1))
            wanted |= {tuple(span) for span in spans if not FUNCTION_WORDS.issuperset(span)}
    wanted.discard(())
    return (article for article in corpus if tuple(words(plain_title(article.title))) in wanted)
