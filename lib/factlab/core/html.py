"""Pieces of HTML for notebooks, in which a user's or a model's text stays text."""

from collections.abc import Iterable
from html import escape

CELL = "text-align:left;vertical-align:top"


def framed(quote: str, body: str) -> str:
    """Put a quotation above a body. The classes stop MathJax from reading dollar signs as formulas."""
    return f'<div class="tex2jax_ignore mathjax_ignore"><blockquote>{as_text(quote)}</blockquote>{body}</div>'


def table(heads: Iterable[str], rows: Iterable[str]) -> str:
    header = "".join(f'<th style="{CELL}">{head}</th>' for head in heads)
    return f"<table><tr>{header}</tr>{''.join(rows)}</table>"


def folded(passages: Iterable[object]) -> str:
    first, *rest = [as_text(str(passage)) for passage in passages] or ["<i>nothing found</i>"]
    return first + (f"<details><summary>{len(rest)} more</summary>{'<br>'.join(rest)}</details>" if rest else "")


def as_text(text: str) -> str:
    return escape(text).replace("$", "<span>$</span>").replace("\n", "<br>")
