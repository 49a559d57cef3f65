"""Markdown as HTML, with stretches of its source marked in place. Links, images and HTML stay as they were typed."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["link", "image", "autolink", "reference", "entity"])
_PARAGRAPHS = MarkdownIt("zero", {"breaks": True}).enable("newline")
_WORD = re.compile(r"[^\W_]+")
_PIECE = re.compile(rf"{_WORD.pattern}|.", re.DOTALL)
_CODE_BLOCK = '<pre style="white-space:pre-wrap"><code>{}</code></pre>'
_HOLDS_TEXT = {"text": "{}", "code_inline": "<code>{}</code>", "fence": _CODE_BLOCK, "code_block": _CODE_BLOCK}
_LISTS = ("bullet_list_open", "ordered_list_open")

Mark = Callable[[int, str, bool], str]  # HTML from a stretch's index, a run of its text, and whether that is its last
_Placed = list[tuple[Token, list[int]]]  # tokens that hold text, with the offset of each character


class Block(NamedTuple):
    html: Markup
    end: int  # the offset just after its last character


class _WordsLost(Exception):
    """Markdown would hide some words, as it does in a table's row that has more cells than the header."""


def marked_blocks(text: str, stretches: Sequence[tuple[int, int]], mark: Mark) -> list[Block]:
    """Render each paragraph, table and outer list item. `stretches` are offsets, and may cross any markup."""
    text = text.replace("\0", "\N{REPLACEMENT CHARACTER}")  # as the parser does
    try:
        blocks = _placed_blocks(text, _MARKDOWN)
    except _WordsLost:
        blocks = _placed_blocks(text, _PARAGRAPHS)
    owners = {offset: index for index, stretch in enumerate(stretches) for offset in range(*stretch)}
    last_shown = {owners.get(offset): offset for _, placed, _ in blocks for _, offsets in placed for offset in offsets}
    rendered = []
    for tokens, placed, end in blocks:
        for token, offsets in placed:
            runs = []
            for owner, run in groupby(zip(offsets, token.content, strict=True), lambda pair: owners.get(pair[0])):
                places, characters = zip(*run, strict=True)
                words = "".join(characters)
                runs.append(escape(words) if owner is None else mark(owner, words, last_shown[owner] in places))
            token.type, token.content = "html_inline", _HOLDS_TEXT[token.type].format("".join(runs))
        rendered.append(Block(Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {})), end))
    return rendered


def _placed_blocks(text: str, parser: MarkdownIt) -> list[tuple[list[Token], _Placed, int]]:
    """The parser gives no offsets. But it keeps the order of the text, and leaves out only markup and space."""
    cursor = 0

    def offsets_of(content: str) -> Iterator[int]:
        nonlocal cursor
        for piece in _PIECE.findall(content):
            start = cursor if piece.isspace() else text.find(piece, cursor)
            if start < 0 or _WORD.search(text, cursor, start):
                raise _WordsLost
            cursor = start + len(piece) if text.startswith(piece, start) else start
            yield from range(start, start + len(piece))

    blocks = []
    for tokens in _outer_blocks(parser.parse(text)):
        placed = []
        for token in (each for outer in tokens for each in outer.children or [outer]):
            _restyle(token)
            if token.type in ("list_item_open", "fence"):
                list(offsets_of(token.info))  # passes an item's number, or the name of the code's language
            if token.type in _HOLDS_TEXT:
                placed.append((token, list(offsets_of(token.content))))
        blocks.append((tokens, placed, cursor))
    if _WORD.search(text, cursor):
        raise _WordsLost
    return blocks


def _outer_blocks(tokens: list[Token]) -> Iterator[list[Token]]:
    """Group the tokens by block. Each item of an outer list becomes a list of its own."""
    for first, *rest in _siblings(tokens):
        if first.type in _LISTS:
            yield from ([first, *item, rest[-1]] for item in _siblings(rest[:-1]))
        else:
            yield [first, *rest]


def _siblings(tokens: list[Token]) -> Iterator[list[Token]]:
    start = depth = 0
    for end, token in enumerate(tokens, 1):
        depth += token.nesting
        if depth == 0:
            yield tokens[start:end]
            start = end


def _restyle(token: Token) -> None:
    """Keep an item's number as it was typed, and the text's headings out of the outline of the page around it."""
    if token.type == "list_item_open" and token.info:
        token.attrSet("value", token.info)
    if token.type in ("heading_open", "heading_close"):
        token.tag = "p"
    if token.type == "heading_open":
        token.attrSet("style", "font-weight:bold;font-size:1.1em")
