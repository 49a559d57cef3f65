"""Rows of `title` and `text` from what is not a table: text files, a Wikipedia dump, or FActScore's database."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from xml.etree.ElementTree import ParseError, iterparse

from factlab.data.rows import Row, open_bytes, open_text

LARGEST_TEXT_FILE = 1 << 28  # bytes
_HEADING = re.compile(r"\A(?:---\n.*?\n---\n)?\s*(?:# +([^\n]*)\n)?", re.DOTALL)  # after any front matter
_FACTSCORE_MARKS = re.compile("####SPECIAL####SEPARATOR####|</?s>")


def text_file(path: Path, name: str) -> Iterator[tuple[str, Row]]:
    """One document. Its title is its opening Markdown heading, or else the file's name."""
    if path.stat().st_size > LARGEST_TEXT_FILE:
        raise ValueError(f"{path} is over {LARGEST_TEXT_FILE >> 20} MB; split it into documents")
    with open_text(path) as file:
        text = "".join(f"{line.rstrip()}\n" for line in file)
    opening = _HEADING.match(text)
    assert opening
    title = opening[1] or path.stem.replace("_", " ")
    yield str(path), {"id": name, "title": title, "text": text[opening.end() :]}


def wikipedia_dump(path: Path) -> Iterator[tuple[str, Row]]:
    """The articles of MediaWiki's XML, streamed. Redirects, templates, tables and references are left out."""
    import mwparserfromhell

    with open_bytes(path) as file:
        try:
            events = iterparse(file, ("start", "end"))
            _, root = next(events)
            for event, page in events:
                if event == "end" and page.tag.rpartition("}")[2] == "page":
                    if page.findtext("{*}ns") == "0" and page.find("{*}redirect") is None:
                        markup = _NOT_PROSE.sub("", page.findtext("{*}revision/{*}text") or "")
                        row = {"id": page.findtext("{*}id"), "title": page.findtext("{*}title")}
                        yield f"{path}, {row['title']}", row | {"text": mwparserfromhell.parse(markup).strip_code()}
                    root.clear()
        except ParseError as error:
            raise ValueError(f"{path} is not whole XML: {error}") from None


_NOT_PROSE = re.compile(
    r"<ref[^<>]*/>|<ref[^<>]*>[^<]*(?:<(?!/?ref)[^<]*)*</ref>|^\{\|(?s:.*?)^\|\}|^\[\[(?:File|Image|Category):.*$",
    re.MULTILINE,
)


def factscore_database(path: Path) -> Iterator[tuple[str, Row]]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            for title, text in database.execute("SELECT title, text FROM documents"):
                yield f"{path}, {title}", {"id": title, "title": title, "text": _FACTSCORE_MARKS.sub(" ", text or "")}
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} is not a database with a table documents(title, text): {error}") from None
