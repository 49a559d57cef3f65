"""An answer in a notebook, with each claim coloured by its verdict beside its evidence."""

from __future__ import annotations

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from factlab.judges.scoring import Audit, CheckedClaim

_COLOURS = {"supported": "#009e73", "refuted": "#d55e00", "unknown": "#e69f00", None: "#888888"}
_CELL = "text-align:left;vertical-align:top"


def claims_html(audit: Audit) -> str:
    if audit.claims:
        heads = "".join(f'<th style="{_CELL}">{head}</th>' for head in ("claim", "verdict", "evidence"))
        body = f"<table><tr>{heads}</tr>{''.join(map(_row, audit.claims))}</table>"
    else:
        body = f"<p><i>{'Unscored: the extractor failed.' if audit.claims is None else 'No claims.'}</i></p>"
    # These classes stop MathJax from reading dollar signs as formulas.
    return f'<div class="tex2jax_ignore mathjax_ignore"><blockquote>{_text(audit.text)}</blockquote>{body}</div>'


def _row(claim: CheckedClaim) -> str:
    label, support = claim.verdict
    colour = _COLOURS[label]
    first, *rest = [_text(str(passage)) for passage in claim.evidence] or ["<i>nothing found</i>"]
    more = f"<details><summary>{len(rest)} more</summary>{'<br>'.join(rest)}</details>" if rest else ""
    return (
        f'<tr><td style="{_CELL};background:{colour}33;border-left:4px solid {colour}">{_text(claim.text)}</td>'
        f'<td style="{_CELL};white-space:nowrap">{f"{label} ({support:.2f})" if label else "unscored"}</td>'
        f'<td style="{_CELL}">{first}{more}</td></tr>'
    )


def _text(text: str) -> str:
    return escape(text).replace("$", "<span>$</span>").replace("\n", "<br>")
