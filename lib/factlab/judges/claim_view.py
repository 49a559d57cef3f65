"""An answer as HTML, for notebooks and reports: each claim is marked in place, beside the sentence that decides it."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from factlab.core.marking import marked_rows
from factlab.core.records import Passage
from factlab.core.sentences import split_sentences
from factlab.core.words import content_words, words
from factlab.judges.evidence import WORTH_QUOTING

if TYPE_CHECKING:
    from factlab.judges.scoring import Audit, CheckedClaim, CheckedPart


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


def judged_parts(audit: Audit) -> list[CheckedPart]:
    """Where the extractor failed, no stretch was left out for a reason of its own."""
    return [] if audit.claims is None else audit.parts


class Quotation(NamedTuple):
    sentence: str = ""
    source: str = ""


def quotation(claim: CheckedClaim) -> Quotation:
    """Quote the verifier's sentence. If it gave none, quote the one that has most of the claim's words."""
    if claim.verdict.sentence:
        return _quoted(claim.verdict.sentence, claim.source) if claim.source else Quotation(claim.verdict.sentence)
    wanted = content_words(claim.statement)
    found = (_quoted(sentence, passage) for passage in claim.evidence for sentence in split_sentences(passage.text))
    shares = {quoted: len(wanted & content_words(quoted.sentence)) / (len(wanted) or 1) for quoted in found}
    return max((each for each in shares if shares[each] >= WORTH_QUOTING), key=shares.__getitem__, default=Quotation())


def _quoted(sentence: str, passage: Passage) -> Quotation:
    """Drop the title that a judge reads before a passage, and name the passage by its file, title or id."""
    source = without_folders(passage.file) or passage.title or f"passage {without_folders(passage.id)}"
    return Quotation(sentence.strip().removeprefix(f"{passage.title}: "), source)


def without_folders(name: str) -> str:
    """Keep only the last part of an absolute path."""
    path = PureWindowsPath(name)  # which reads both kinds of slash
    return path.name if path.root or name.startswith("~") else name


TEMPLATES = Environment(
    loader=PackageLoader("factlab", ""),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.globals |= {"LOOKS": LOOKS} | {each.__name__: each for each in (outcome, quotation, words)}


def answer_html(audit: Audit, with_evidence: bool = False) -> Markup:
    """Render an answer. `with_evidence` adds each claim's label, support and passages, folded away."""
    view: Any = TEMPLATES.get_template("judges/claim_view.html").module
    parts = judged_parts(audit)
    in_order = dict.fromkeys(claim.text for part in parts for claim in part.claims)
    numbers = {text: number for number, text in enumerate(in_order, 1)}

    def mark(index: int, text: str, is_last: bool) -> str:
        claims = parts[index].claims
        worst = min(map(outcome, claims), key=list(LOOKS).index, default=None)
        return view.marked(text, worst, claims if is_last else (), numbers)

    rows = marked_rows(audit.text, [(part.start, part.end) for part in parts], mark)
    ends = [row.end for row in rows[:-1]]
    beside = defaultdict(list)  # by row
    for part in parts:
        first_shown = part.end - len(audit.text[part.start : part.end].lstrip())
        beside[bisect_right(ends, first_shown)].append(part)
    return view.answer(audit, rows, beside, numbers, with_evidence)


def claims_html(audit: Audit) -> str:
    """Render an answer for a notebook, where MathJax would read two dollar signs as a formula."""
    return str(answer_html(audit, with_evidence=True)).replace("$", "<span>$</span>")
