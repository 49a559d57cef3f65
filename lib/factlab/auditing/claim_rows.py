"""The rows of `claims.csv`: one for each claim, and for each stretch of text that was left unchecked."""

from collections.abc import Iterator
from typing import Any

from factlab.auditing.counts import CLAIMS
from factlab.judges.claim_view import judged_parts, outcome, quotation
from factlab.judges.scoring import Audit, CheckedClaim
from factlab.report.export import spreadsheet_text

COLUMNS = ("answer", "start", "end", "text", "verdict", "reason", "support", "sentence", "file", "context")
_LONGEST_CELL = 32_000  # characters; Excel spills a cell of over 32,767 into the next rows


def claim_rows(name: str, audit: Audit) -> Iterator[dict[str, Any]]:
    """A claim that an answer repeats has one row, at its first place. Every answer has a row."""
    for row in _rows(audit) or [_row_of_whole(audit)]:
        cells = {"answer": name, **row}.items()
        yield {key: spreadsheet_text(cell[:_LONGEST_CELL]) if isinstance(cell, str) else cell for key, cell in cells}


def _rows(audit: Audit) -> list[dict[str, Any]]:
    rows: dict[str | int, dict[str, Any]] = {}  # by a claim's text, or by where an unchecked stretch starts
    previous: list[CheckedClaim] = []
    for part in judged_parts(audit):
        place = {"start": part.start, "end": part.end}
        if not part.claims:
            text = audit.text[part.start : part.end].strip()
            rows[part.start] = place | {"text": text, "verdict": "unchecked", "reason": part.reason}
        for claim in part.claims:
            row = rows.setdefault(claim.text, place | _finding(claim))
            if claim in previous:  # a sentence that goes on after a citation
                row["end"] = part.end
        previous = part.claims or previous
    return list(rows.values())


def _finding(claim: CheckedClaim) -> dict[str, Any]:
    verdict, quoted = claim.verdict, quotation(claim)
    return {
        "text": claim.statement,
        "verdict": verdict.label or "unscored",
        "reason": CLAIMS[outcome(claim)] if verdict.label else "the verifier failed",
        "support": round(verdict.support, 3) if verdict.label else "",
        "sentence": quoted.sentence,
        "file": quoted.source,
        "context": claim.context,
    }


def _row_of_whole(audit: Audit) -> dict[str, Any]:
    verdict, reason = ("unscored", "the extractor failed") if audit.claims is None else ("unchecked", "no text")
    return {"start": 0, "end": len(audit.text), "text": audit.text, "verdict": verdict, "reason": reason}
