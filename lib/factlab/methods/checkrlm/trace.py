"""The record of one question's reasoning, and its views in a notebook and a terminal."""

import logging
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from typing import Any

from factlab.core.failures import TooManyFailures
from factlab.core.html import CELL, as_text, folded, framed, table
from factlab.core.records import Passage

_ENOUGH_LISTS, _USELESS_FROM, _WORRYING_FROM = 5, 0.9, 0.1  # the last two are shares of them that are unreadable
_log = logging.getLogger(__name__)


@dataclass
class Step:
    original: str
    accepted: str
    claims: list[str] = field(default_factory=list)  # or a baseline's queries
    passages: list[str] = field(default_factory=list)  # their ids
    evidence: list[str] = field(default_factory=list)  # and their texts

    def cite(self, passages: Iterable[Passage]) -> None:
        distinct = dict.fromkeys(passages)
        self.passages, self.evidence = [passage.id for passage in distinct], list(map(str, distinct))


@dataclass
class Trace:
    """The work on one question. Shown or printed, it gives each paragraph's claims, evidence and edit."""

    question: str
    seed: int
    steps: list[Step] = field(default_factory=list)
    thinking: str = ""
    answer: str = ""
    counts: Counter[str] = field(default_factory=Counter)  # calls, tokens, parse failures, rejections, caps
    unreadable: str = ""  # the checker's last reply that was not a list of claims

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Trace":
        parts = {"steps": [Step(**step) for step in record["steps"]], "counts": Counter(record["counts"])}
        return cls(**{**record, **parts})

    def __repr__(self) -> str:
        return _trace_text(self)

    def _repr_html_(self) -> str:
        return _trace_html(self)


def require_readable(traces: Sequence[Trace]) -> None:
    """Stop if the checker can hardly list claims, since its paragraphs then go unchecked. Warn if it often cannot."""
    failed, asked = (sum(trace.counts[name] for trace in traces) for name in ("parse_failures", "recognition_calls"))
    if failed <= _WORRYING_FROM * asked:
        return
    reply = next((trace.unreadable for trace in traces if trace.unreadable), "")
    problem = f"{failed} of the checker's {asked} claim lists are unreadable, so those paragraphs went unchecked"
    if asked >= _ENOUGH_LISTS and failed >= _USELESS_FROM * asked:
        raise TooManyFailures(
            f"{problem}. It must reply with a JSON list of strings, and one reply was {reply[:300]!r}. "
            "Set checkrlm.checker to shipped or to a larger model, or raise checkrlm.loop.checking.max_tokens"
        )
    _log.warning("%s.", problem)


def _trace_text(trace: Trace) -> str:
    lines = [("Question", trace.question)]
    for number, step in enumerate(trace.steps, 1):
        lines += [(f"Step {number}", step.original), *(("  claim", claim) for claim in step.claims)]
        lines += [("  evidence", textwrap.shorten(text, 160, placeholder=" ...")) for text in step.evidence]
        lines += [("  corrected", step.accepted)] * (step.accepted != step.original)
    lines += [("Thinking", trace.thinking)] * (not trace.steps) + [("Answer", trace.answer or "(none)")]
    return "\n".join(_labelled(label, text) for label, text in lines)


def _labelled(label: str, text: str) -> str:
    """Wrap a text beside its label. A control character, which a terminal would obey, becomes a space."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    return textwrap.fill(printable, 100, initial_indent=f"{label}:".ljust(13), subsequent_indent=" " * 13)


def _trace_html(trace: Trace) -> str:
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
    for kind, start, end, new_start, new_end in SequenceMatcher(str.isspace, old, new, autojunk=False).get_opcodes():
        gone, come = as_text("".join(old[start:end])), as_text("".join(new[new_start:new_end]))
        changed = f'<del style="background:#d55e0033">{gone}</del><ins style="background:#009e7333">{come}</ins>'
        parts.append(come if kind == "equal" else changed)
    return "".join(parts)
