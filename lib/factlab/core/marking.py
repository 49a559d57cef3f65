"""Markdown as HTML, with stretches of its source marked in place. Links, images and HTML stay as they were typed."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from markupsafe import Markup, escape

from factlab.core.markdown import read_events

Mark = Callable[[int, str, bool], str]  # HTML from a stretch's index, a run of its text, and whether that is its last

_WORD = re.compile(r"[^\W_]")
_NUMBER = re.compile(r"\s*(\d+)[.)]")
_BOLD = '<p style="font-weight:bold;font-size:1.1em">'  # so that a heading stays out of the outline of the page
_ELEMENTS = {
    "Paragraph": ("<p>", "</p>"),
    "HtmlBlock": ('<p style="white-space:pre-line">', "</p>"),
    "Heading": (_BOLD, "</p>"),
    "BlockQuote": ("<blockquote>", "</blockquote>"),
    "CodeBlock": ('<pre style="white-space:pre-wrap"><code>', "</code></pre>"),
    "Table": ("<table>", "</table>"),
    "TableHead": ('<tr style="font-weight:bold">', "</tr>"),
    "TableRow": ("<tr>", "</tr>"),
    "TableCell": ("<td>", "</td>"),
    "Emphasis": ("<em>", "</em>"),
    "Strong": ("<strong>", "</strong>"),
}


class Row(NamedTuple):
    """A paragraph, a table, a block of code or an item of an outer list."""

    html: Markup
    end: int  # in the source


class _Text(NamedTuple):
    text: str
    start: int  # in the source


_Piece = _Text | str | int  # text, a tag, or the offset at which a row ends


def marked_rows(source: str, stretches: Sequence[tuple[int, int]], mark: Mark) -> list[Row]:
    """Render `source`, with every word in view. `stretches` are offsets into it, and may cross any markup."""
    pieces = list(_Reader(source).pieces())
    owners = {offset: index for index, stretch in enumerate(stretches) for offset in range(*stretch)}
    last_shown = {owners.get(at): at for piece in pieces if isinstance(piece, _Text) for at, _ in enumerate(*piece)}
    rows, html = [], []
    for piece in pieces:
        if isinstance(piece, _Text):
            for owner, run in groupby(enumerate(*piece), lambda pair: owners.get(pair[0])):
                offsets, characters = zip(*run, strict=True)
                text = "".join(characters)
                html.append(escape(text) if owner is None else mark(owner, text, last_shown[owner] in offsets))
        elif isinstance(piece, str):
            html.append(piece)
        else:
            rows.append(Row(Markup("".join(html)), piece))
            html = []
    return rows


class _Reader:
    """Turns the parser's events into tags and text."""

    def __init__(self, source: str) -> None:
        self.source, self.done = source, 0
        self.open: list[str] = []  # the parser's tags around the place that has been reached

    def pieces(self) -> Iterator[_Piece]:
        for name, tag, details, start, end in read_events(self.source):
            if name == "End":
                yield from self._end(tag, start, end)
                continue
            yield from self._passed_over(start)
            if name == "Start":
                yield from self._start(tag, details, start, end)
            elif name == "Text":
                yield _Text(details if end > start else "", start)  # the parser makes up spaces for part of a tab
                self.done = end
            elif name == "Code":
                code = self.source[start:end].strip("`")
                yield from ("<code>", _Text(code, self.source.index(code, start)), "</code>")
                self.done = end
            elif name in ("SoftBreak", "HardBreak"):
                yield "<br>"
            elif name != "Rule":
                yield self._as_typed(end)
        yield from self._passed_over(len(self.source))

    def _start(self, tag: str, details: object, start: int, end: int) -> Iterator[_Piece]:
        self.open.append(tag)
        if self._stays_as_typed(tag, start):
            yield self._as_typed(start + len("![" if tag == "Image" else "["))
        elif tag == "Item":  # each is a list of its own, so that it can be a row and keep its number
            number = _NUMBER.match(self.source, start, end)
            self.done = number.end() if number else start
            yield f'<ol start="{number[1]}"><li>' if number else "<ul><li>"
        elif tag in _ELEMENTS:
            yield _ELEMENTS[tag][0]
        if tag == "CodeBlock" and details != "Indented":
            self.done = start + len(self.source[start:end].partition("\n")[0])  # past the name of its language

    def _end(self, tag: str, start: int, end: int) -> Iterator[_Piece]:
        if self._stays_as_typed(tag, start):
            yield self._as_typed(end)
        yield from self._passed_over(end)
        self.open.pop()
        if tag == "Item":
            yield "</li></ol>" if _NUMBER.match(self.source, start, end) else "</li></ul>"
        elif tag in _ELEMENTS and not self._stays_as_typed(tag, start):
            yield _ELEMENTS[tag][1]
        if tag != "List" and self.open in ([], ["List"]):
            yield end

    def _stays_as_typed(self, tag: str, start: int) -> bool:
        is_product = tag == "Emphasis" and self.source[start - 1 : start].isalnum()  # as in 2*3*4
        return is_product or tag in ("Link", "Image")

    def _passed_over(self, end: int) -> Iterator[_Piece]:
        """Show words that Markdown hides, such as a link's definition, or a cell beyond a table's last column."""
        if not _WORD.search(self.source, self.done, end):
            self.done = max(self.done, end)
        elif self.open in ([], ["List"]):
            yield from ("<p>", self._as_typed(end), "</p>", end)
        elif self.open[-1] == "TableRow":
            yield from ("<td>", self._as_typed(end), "</td>")
        else:
            yield self._as_typed(end)

    def _as_typed(self, end: int) -> _Text:
        start, self.done = self.done, max(self.done, end)
        return _Text(self.source[start:end], start)
