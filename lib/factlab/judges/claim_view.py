"""An answer as HTML, for notebooks and reports: each claim is marked in place, beside the sentence that decides it."""

from __future__ import annotations

from bisect import bisect_right
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from factlab.core.marking import marked_rows
from factlab.core.records import Passage
from factlab.core.words import words

if TYPE_CHECKING:
    from factlab.judges.scoring import Audit, CheckedClaim


class Look(NamedTuple):
    name: str
    sign: str
    colour: str
    line: str


LOOKS = {  # worst first
    "refuted": Look("Contradicted", "✗", "#e0432b", "3px double"),
    "unknown": Look("Not found in the sources", "?", "#e69f00", "2px dashed"),
    "unscored": Look("A judge failed", "!", "#888888", "2px dotted"),
    "supported": Look("Supported", "✓", "#009e73", "1px solid"),
}


def outcome(claim: CheckedClaim) -> str:
    """Give the claim's key in `LOOKS`."""
    return "unknown" if claim.verdict.label == "unreadable" else claim.verdict.label or "unscored"


def source_name(passage: Passage) -> str:
    """Name a passage by its file, title or id. Of an absolute path, only the last part is given."""
    return without_folders(passage.file) or passage.title or f"passage {without_folders(passage.id)}"


def without_folders(name: str) -> str:
    path = PureWindowsPath(name)  # which reads both kinds of slash
    return path.name if path.root or name.startswith("~") else name


TEMPLATES = Environment(
    loader=PackageLoader("factlab", ""), autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)
TEMPLATES.globals |= {"LOOKS": LOOKS, "outcome": outcome, "source_name": source_name, "words": words}


def answer_html(audit: Audit, with_evidence: bool = False) -> Markup:
    """Render an answer. `with_evidence` adds each claim's label, support and passages, folded away."""
    view: Any = TEMPLATES.get_template("judges/claim_view.html").module
    numbers = {claim.text: number for number, claim in enumerate(audit.claims or (), 1)}

    def mark(index: int, text: str, is_last: bool) -> str:
        claims = audit.parts[index].claims
        worst = min(map(outcome, claims), key=list(LOOKS).index, default=None)
        return view.marked(text, worst, claims if is_last else (), numbers)

    blocks = marked_rows(audit.text, [(part.start, part.end) for part in audit.parts], mark)
    ends = [block.end for block in blocks[:-1]]
    rows: list[tuple[Markup, list[Any]]] = [(block.html, []) for block in blocks] or [(Markup(), [])]
    for part in audit.parts:
        rows[bisect_right(ends, part.start)][1].append(part)
    return view.answer(audit, rows, numbers, with_evidence)


def claims_html(audit: Audit) -> str:
    """Render an answer for a notebook, where MathJax would read two dollar signs as a formula."""
    return str(answer_html(audit, with_evidence=True)).replace("$", "<span>$</span>")
