"""A CheckRLM trace in a notebook: each paragraph's edit as a diff, beside its claims and evidence."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from typing import TYPE_CHECKING

from factlab.core.html import CELL, as_text, folded, framed, table

if TYPE_CHECKING:
    from factlab.methods.reasoning import Trace


def trace_html(trace: Trace) -> str:
    rows = [
        (str(number), diff_html(step.original, step.accepted), as_text("\n".join(step.claims)), folded(step.evidence))
        for number, step in enumerate(trace.steps, 1)
    ]
    cells = ["<tr>" + "".join(f'<td style="{CELL}">{cell}</td>' for cell in row) + "</tr>" for row in rows]
    body = table(("check", "paragraph", "claims", "evidence"), cells) if rows else f"<p>{as_text(trace.thinking)}</p>"
    return framed(trace.question, f"{body}<p><b>Answer:</b> {as_text(trace.answer)}</p>")


def diff_html(before: str, after: str) -> str:
    old, new = (re.findall(r"\w+|\W", text) for text in (before, after))
    parts = []
    for kind, start, end, new_start, new_end in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        gone, come = as_text("".join(old[start:end])), as_text("".join(new[new_start:new_end]))
        changed = f'<del style="background:#d55e0033">{gone}</del><ins style="background:#009e7333">{come}</ins>'
        parts.append(come if kind == "equal" else changed)
    return "".join(parts)
