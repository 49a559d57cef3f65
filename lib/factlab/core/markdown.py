"""Markdown as blocks of plain text, in which every character knows its place in the source."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from typing import Any, Literal

import pyromark

from factlab.core.words import FUNCTION_WORDS

Kind = Literal["text", "item", "heading", "header", "row", "code"]
ADDED = -1  # the place of a character that the source lacks, such as the name of a cell's column

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_TASKLISTS
_INLINE = {"Emphasis", "Strong", "Link", "Image"}
_KINDS: dict[str, Kind] = {"Item": "item", "Heading": "heading", "TableHead": "header", "TableRow": "row"}
_TAG = re.compile(
    r"(</?(?:[abipu]|em|strong|span|div|br|hr|[uo]l|li|su[bp]|h\d|table|t[rdh]|details|summary|answer)\b[^<>]{0,500}>)",
    re.IGNORECASE,
)
_YEAR_OR_LONE_NUMBER = re.compile(r"\d{3,}[.)] ?|\d+[.)]\s*$")  # what only looks like a list's numbering
_BULLET = re.compile(r"[•◦▪●‣·–] *|(?:\d{1,2}|[a-z])[.)] +|Step \d{1,2}[:.] +")
_LABEL = re.compile(r"[A-Z][\w' /()-]{0,30}: ")
_ENDED = re.compile(r"[.!?。！？][\"'”’)\]]*(?:\s*\[[^\[\]]{1,30}\])*\s*$")
_LONGEST_TITLE = 8  # words


@dataclass
class Block:
    kind: Kind = "text"
    depth: int = 0  # how many lists it lies within
    level: int = 7  # of a heading; a line that only looks like one ranks below all six
    text: str = ""
    places: list[int] = field(default_factory=list)

    def cut(self, start: int, end: int | None = None) -> "Block":
        return replace(self, text=self.text[start:end], places=self.places[start:end])

    def span(self) -> tuple[int, int]:
        places = [place for place, char in zip(self.places, self.text, strict=True) if char.strip() and place != ADDED]
        return (places[0], places[-1] + 1) if places else (0, 0)


def is_ended(text: str) -> bool:
    """Tell whether a text ends as a sentence does."""
    return bool(_ENDED.search(text[-200:]))


def read_blocks(source: str) -> list[Block]:
    """Read headings, paragraphs, items, rows and code. A row reads "column: cell; column: cell"."""
    blocks = [line for block in _parse(source) for line in _lines(block, source) if line.span() != (0, 0)]
    for block, following in pairwise(blocks):
        is_title = len(block.text.split()) <= _LONGEST_TITLE and not is_ended(block.text) and ":" not in block.text
        if block.kind == "text" and is_title and not block.depth and _stands_out(block, following, source):
            block.kind = "heading"
    return blocks


def _stands_out(line: Block, following: Block, source: str) -> bool:
    """Tell a title from a short statement: it is bold, heads a list, or has only capitalised words."""
    start, end = line.span()
    is_bold = source.endswith(("**", "__"), 0, start) and source.startswith(("**", "__"), end)
    capitalised = all(word[0].isupper() or word in FUNCTION_WORDS for word in line.text.split())
    return (
        is_bold
        or (capitalised and (is_ended(following.text) or ":" in following.text))
        or following.kind in ("item", "header")
    )


def read_events(source: str) -> Iterator[tuple[str, str, Any, int, int]]:
    """Give each of the parser's events, its tag, their details, and its range in characters."""
    sizes = accumulate((len(char.encode(errors="replace")) for char in source), initial=0)
    character = {size: index for index, size in enumerate(sizes)}
    for event, place in pyromark.events_with_range(source.encode(errors="replace").decode(), options=_OPTIONS):
        name, value = _named(event)
        tag, details = _named(value) if name in ("Start", "End") else ("", value)
        yield name, tag, details, character[place["start"]], character[place["end"]]


def _named(value: Any) -> tuple[str, Any]:
    return next(iter(value.items())) if isinstance(value, dict) else (value, None)


def _parse(source: str) -> Iterator[Block]:
    block, chars, columns, cells = Block(), [], [], []  # type: Block, list[str], list[str], list[int]

    def add(text: str, place: int = ADDED) -> None:
        chars.extend(text)
        block.places += range(place, place + len(text)) if place != ADDED else [ADDED] * len(text)

    for name, tag, details, start, end in read_events(source):
        if name in ("Text", "Code"):
            found = source.find(details, start, end)
            add(details, start if found < 0 else found)
        elif name in ("Html", "InlineHtml"):
            for piece in _TAG.split(source[start:end]):
                add(*(_in_place_of(piece),) if _TAG.fullmatch(piece) else (piece, start))
                start += len(piece)
        elif name in ("SoftBreak", "HardBreak"):
            add("\n")
        elif tag == "Emphasis" and re.match(r"[0-9A-Za-z]", source[start - 1 : start]):
            add("*")  # 2*3*4 is a product
        elif (name, tag) == ("Start", "Link") and source[start - 1 : start] + source[end : end + 1] == "()":
            add("source: ")  # a link alone in brackets cites
        elif tag == "TableCell" and name == "Start" and source[start:end].strip():
            column = columns[len(cells)] if block.kind == "row" else ""
            add("; " * bool(chars) + f"{column}: " * bool(column))
        elif tag == "TableCell" and name == "End":
            if block.kind == "header":
                columns.append("".join(chars[cells[-1] if cells else 0 :]).strip("; ")[:100])
            cells.append(len(chars))
        elif tag and tag not in _INLINE and tag != "TableCell" and (chars or tag != "Paragraph"):
            yield replace(block, text="".join(chars))
            block, chars, cells = Block(depth=block.depth + (tag == "List") * (1 if name == "Start" else -1)), [], []
            if name == "Start":
                block.kind = "code" if tag == "CodeBlock" and details != "Indented" else _KINDS.get(tag, "text")
                block.level = int(details["level"][1]) if tag == "Heading" else block.level
                columns = [] if tag == "Table" else columns
                if tag == "Item" and (number := _YEAR_OR_LONE_NUMBER.match(source, start, end)):
                    add(number[0], start)


def _in_place_of(tag: str) -> str:
    name = tag.lower().strip("<>/").split()[0]
    return "^" if tag.lower() == "<sup>" else "" if name in ("a", "b", "i", "u", "em", "strong", "sub", "sup") else " "


def _lines(block: Block, source: str) -> Iterator[Block]:
    """Cut a block at each line break that is not just the wrapping of a sentence."""
    lines = list(re.finditer(r".*\S.*", block.text))
    has_sentences = is_ended(block.text)
    starts = [0] + [
        line.start()
        for before, line in pairwise(lines)
        if block.kind != "code" and _breaks(block.cut(*before.span()), line[0].strip(), has_sentences, source)
    ]
    for start, end in pairwise([*starts, None]):
        piece = block.cut(start or 0, end)
        piece.kind = "text" if start and block.kind == "item" else block.kind
        if piece.kind == "text" and (bullet := _BULLET.match(piece.text)):
            piece = replace(piece.cut(bullet.end()), kind="item", depth=block.depth + 1)
        piece.text = piece.text.replace("\n", " ")
        yield piece


def _breaks(before: Block, line: str, has_sentences: bool, source: str) -> bool:
    said = before.text.strip()
    if said.endswith(":") or _BULLET.match(line):
        return True
    if line[0].islower() or said.endswith(",") or said.split()[-1] in FUNCTION_WORDS:
        return False
    start, end = before.span()
    is_bold = source.endswith("**", 0, start) and source.startswith("**", end)
    is_short = len(said.split()) <= _LONGEST_TITLE // 2 and not is_ended(said)
    return is_bold or is_short or not has_sentences or bool(_LABEL.match(line))
