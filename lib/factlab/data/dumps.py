"""Rows of `title` and `text` from a Wikipedia dump, or from FActScore's database."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from xml.etree.ElementTree import ParseError, iterparse

from factlab.data.fields import Row
from factlab.data.files import open_bytes

_NOT_PROSE = re.compile(
    r"<ref[^<>]*/>|<ref[^<>]*>[^<]*(?:<(?!/?ref)[^<]*)*</ref>|^\{\|(?s:.*?)^\|\}|^\[\[(?:File|Image|Category):.*$",
    re.MULTILINE,
)
_FACTSCORE_MARKS = re.compile("####SPECIAL####SEPARATOR####|</?s>")


def wikipedia_dump(path: Path) -> Iterator[tuple[str, Row]]:
    """Streams the articles of MediaWiki's XML. Redirects, templates, tables and references are left out."""
    import mwparserfromhell

    with open_bytes(path) as file:
        try:
            events = iterparse(file, ("start", "end"))
            _, root = next(events)
            if root.tag.rpartition("}")[2] != "mediawiki":
                raise ValueError(f"{path} is not a Wikipedia dump, and no other XML is read; save it as text or HTML")
            for event, page in events:
                if event == "end" and page.tag.rpartition("}")[2] == "page":
                    if page.findtext("{*}ns") == "0" and page.find("{*}redirect") is None:
                        markup = _NOT_PROSE.sub("", page.findtext("{*}revision/{*}text") or "")
                        row = {"id": page.findtext("{*}id"), "title": page.findtext("{*}title")}
                        yield f"{path}, {row['title']}", row | {"text": mwparserfromhell.parse(markup).strip_code()}
                    root.clear()
        except ParseError as error:
            raise ValueError(f"{path} is not whole XML: {error}") from None


def factscore_database(path: Path) -> Iterator[tuple[str, Row]]:
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            for title, text in database.execute("SELECT title, text FROM documents"):
                yield f"{path}, {title}", {"id": title, "title": title, "text": _FACTSCORE_MARKS.sub(" ", text or "")}
    except sqlite3.DatabaseError as error:
        raise ValueError(f"{path} is not a database with a table documents(title, text): {error}") from None
