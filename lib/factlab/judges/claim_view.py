"""An answer in a notebook, with each claim coloured by its verdict beside its evidence."""

from __future__ import annotations

from typing import TYPE_CHECKING

from factlab.core.html import CELL, as_text, folded, framed, table

if TYPE_CHECKING:
    from factlab.judges.scoring import Audit, CheckedClaim

_COLOURS = {
    "supported": "#009e73",
    "refuted": "#d55e00",
    "unknown": "#e69f00",
    "unreadable": "#888888",
    None: "#888888",
}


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
