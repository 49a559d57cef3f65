"""Writing `report.html` and `claims.csv`, one answer at a time."""

import csv
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any, NamedTuple

from markupsafe import Markup

from factlab.auditing import counts
from factlab.auditing.answers import Answer
from factlab.auditing.claim_rows import COLUMNS, claim_rows
from factlab.auditing.folder import PAGE, TABLE, drafting
from factlab.core.markdown import read_blocks
from factlab.core.settings import Settings, listed
from factlab.judges.claim_view import TEMPLATES, answer_html, without_folders
from factlab.judges.panel import Judges, as_texts, paired
from factlab.judges.scoring import Audit

_OPENING = 140  # characters of a question or an answer, in the index


class _Entry(NamedTuple):
    """What stays in memory of an answer. Its HTML waits in a file until the order is known."""

    number: int
    id: str
    opening: str
    tally: counts.Tally
    start: int
    size: int


def write_report(
    audits: Sequence[Audit],
    folder: str | Path,
    judges: Judges | None = None,
    *,
    ids: Sequence[Any] | None = None,
    questions: Sequence[str] | None = None,
    title: str = "Audit of answers",
    sources: str = "",
) -> counts.Counts:
    """Write `report.html` and `claims.csv` in a new or empty folder, or in an earlier report's, and return the counts.

    The page names the `judges`, and says that the answers were checked against `sources`, such as "the handbook".
    """
    audits = listed(audits, "audits")
    if not audits or not all(isinstance(each, Audit) for each in audits):
        raise ValueError("audits must be the list that `audit` returns, with one answer or more")
    names = as_texts([str(name) for name in listed(range(1, len(audits) + 1) if ids is None else ids, "ids")], "ids")
    questions = [""] * len(audits) if questions is None else as_texts(questions, "questions")
    rows = paired(audits=audits, ids=names, questions=questions)
    answers = ((Answer(name, each.text, question), each) for each, name, question in rows)
    return stream_report(answers, Path(folder).expanduser(), judges, title, sources)


def stream_report(
    audited: Iterable[tuple[Answer, Audit]], folder: Path, judges: Judges | None, title: str, sources: str
) -> counts.Counts:
    """Write the report as the audits arrive."""
    with drafting(folder) as draft, tempfile.TemporaryFile(dir=draft) as bodies:
        entries = sorted(_write_answers(audited, draft / TABLE, bodies), key=lambda entry: entry.tally.rank)
        total = counts.total([entry.tally for entry in entries])
        page = TEMPLATES.get_template("auditing/report.html").stream(
            title=title,
            sources=sources,
            judges=judges and [_described(judges.extractor), _described(judges.verifier)],
            made=f"{date.today():%Y-%m-%d} by factlab {version('factlab')}",
            counts=counts,
            total=total,
            entries=entries,
            bodies=(_read_back(entry, bodies) for entry in entries),
        )
        page.dump(str(draft / PAGE), "utf-8", "replace")
    return total


def _write_answers(audited: Iterable[tuple[Answer, Audit]], table: Path, bodies: IO[bytes]) -> Iterator[_Entry]:
    card = TEMPLATES.get_template("auditing/card.html")
    with table.open("w", encoding="utf-8-sig", newline="") as file:  # the mark tells Excel the encoding
        rows = csv.DictWriter(file, COLUMNS)
        rows.writeheader()
        for number, (answer, audit) in enumerate(audited, 1):
            rows.writerows(claim_rows(answer.id, audit))
            tally = counts.tally(audit)
            body = card.render(number=number, answer=answer, tally=tally, html=answer_html(audit), counts=counts)
            opening = _opening(answer)
            yield _Entry(number, answer.id, opening, tally, bodies.tell(), bodies.write(body.encode(errors="replace")))


def _opening(answer: Answer) -> str:
    text = answer.question or " · ".join(block.text for block in read_blocks(answer.text[: 10 * _OPENING]))
    return text if len(text) <= _OPENING else f"{text[:_OPENING]}…"


def _read_back(entry: _Entry, bodies: IO[bytes]) -> Markup:
    bodies.seek(entry.start)
    return Markup(bodies.read(entry.size).decode())


def _described(judge: Any) -> str:
    """Name a judge by its function or class, and its models. No path or address is given."""
    name = getattr(getattr(judge, "function", None), "__name__", type(judge).__name__)
    settings = judge.settings if isinstance(getattr(judge, "settings", None), Settings) else ()
    models = [getattr(value, "name", value) for key, value in settings if value and key.endswith("model")]
    return f"{name} ({', '.join(map(without_folders, models))})" if models else name
