"""An answer in a notebook, with each claim coloured by its verdict beside its evidence."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from factlab.judges.scoring import Audit, CheckedClaim

_COLOURS = {"supported": "#009e73", "refuted": "#d55e00", "unknown": "#e69f00", None: "#888888"}
CELL = "text-align:left;vertical-align:top"


def claims_html(audit: Audit) -> str:
    if audit.claims:
        return framed(audit.text, table(("claim", "verdict", "evidence"), map(_row, audit.claims)))
    return framed(
        audit.text, f"<p><i>{'Unscored: the extractor failed.' if audit.claims is None else 'No claims.'}</i></p>"
    )


def _row(claim: CheckedClaim) -> str:
    label, support = claim.verdict
    colour = _COLOURS[label]
    return (
        f'<tr><td style="{CELL};background:{colour}33;border-left:4px solid {colour}">{as_text(claim.text)}</td>'
        f'<td style="{CELL};white-space:nowrap">{f"{label} ({support:.2f})" if label else "unscored"}</td>'
        f'<td style="{CELL}">{folded(claim.evidence)}</td></tr>'
    )


def framed(quote: str, body: str) -> str:
    """Its classes stop MathJax from reading dollar signs as formulas."""
    return f'<div class="tex2jax_ignore mathjax_ignore"><blockquote>{as_text(quote)}</blockquote>{body}</div>'


def table(heads: Iterable[str], rows: Iterable[str]) -> str:
    header = "".join(f'<th style="{CELL}">{head}</th>' for head in heads)
    return f"<table><tr>{header}</tr>{''.join(rows)}</table>"


def folded(passages: Iterable[object]) -> str:
    first, *rest = [as_text(str(passage)) for passage in passages] or ["<i>nothing found</i>"]
    return first + (f"<details><summary>{len(rest)} more</summary>{'<br>'.join(rest)}</details>" if rest else "")


def as_text(text: str) -> str:
    return escape(text).replace("$", "<span>$</span>").replace("\n", "<br>")
