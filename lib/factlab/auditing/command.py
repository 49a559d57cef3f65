"""`factlab audit`: check the inputs, judge the answers in lots, and write the report."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, permutations
from pathlib import Path

from factlab.auditing.answers import Answer, read_answers
from factlab.auditing.counts import Counts, counted
from factlab.auditing.folder import require_audit_folder
from factlab.auditing.report import stream_report
from factlab.config.judges import user_cache
from factlab.config.profile import Profile
from factlab.core.failures import stop_if_many
from factlab.core.notices import tell
from factlab.core.progress import progress
from factlab.data.corpora import read_corpus
from factlab.data.fields import Columns
from factlab.judges.panel import Judges
from factlab.judges.scoring import Audit, audit
from factlab.knowledge.base import KnowledgeBase

LOT = 32  # answers whose evidence is in memory at once
_log = logging.getLogger(__name__)


def audit_files(
    answers: Path, corpus: str | None, out: Path, profile: Profile, columns: Columns, corpus_columns: Columns
) -> Counts:
    """Every input is read, and may be refused, before a model loads."""
    require_audit_folder(out)
    count, with_passages = _survey(answers, columns)
    _require_evidence(count, with_passages, corpus)
    _refuse_overlap(answers, corpus, out)
    judges = profile.judges.load(user_cache())
    sources = _sources(count, with_passages, corpus)
    with _knowledge_base(corpus if with_passages < count else None, corpus_columns, profile) as kb:
        tell(f"Checking {counted(count, 'answer')} against {sources}.")
        audited = _audited(read_answers(answers, columns), count, kb, judges)
        return stream_report(audited, out, judges, f"Audit of {answers.resolve().name}", sources)


def _survey(path: Path, columns: Columns) -> tuple[int, int]:
    """Count the answers, and those that have passages of their own."""
    found = [(bool(answer.text), bool(answer.passages)) for answer in read_answers(path, columns)]
    if not any(has_text for has_text, _ in found):
        raise ValueError(f"{path} holds no answers" + (", only blank ones" if found else ""))
    return len(found), sum(has_passages for _, has_passages in found)


def _require_evidence(count: int, with_passages: int, corpus: str | None) -> None:
    if not corpus and not with_passages:
        raise ValueError(
            "there is nothing to check the answers against; name your documents with --corpus PATH, "
            "or give each answer its own in a column named passages, or in one that --columns passages=NAME names"
        )
    if not corpus and with_passages < count:
        _log.warning(f"Nothing can support the {counted(count - with_passages, 'answer')} with no passages.")
    if corpus and with_passages == count:
        _log.warning("Each answer has its own passages, so the corpus is unused. To use it, add --columns passages=")


def _refuse_overlap(answers: Path, corpus: str | None, out: Path) -> None:
    """Refuse places where an answer would be its own evidence, or a report would be read as a document."""
    places = {"the answers": answers, "the report": out} | ({"the corpus": Path(corpus).expanduser()} if corpus else {})
    for (inner, path), (outer, folder) in permutations(places.items(), 2):
        if outer != "the report" and path.resolve().is_relative_to(folder.resolve()):
            raise ValueError(f"{inner} ({path}) would be read as part of {outer} ({folder}); keep them apart")


def _sources(count: int, with_passages: int, corpus: str | None) -> str:
    if not corpus or with_passages == count:
        return "each answer's own passages"
    documents = f'the documents in "{Path(corpus).expanduser().resolve().name}"'
    return f"each answer's own passages, or else {documents}" if with_passages else documents


@contextmanager
def _knowledge_base(corpus: str | None, columns: Columns, profile: Profile) -> Iterator[KnowledgeBase | None]:
    """Open a saved knowledge base, or index a corpus for this audit alone, so that no copy is left with the report."""
    if not corpus:
        yield None
    elif (Path(corpus).expanduser() / "knowledge.json").is_file():
        yield KnowledgeBase.open(corpus)
    else:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            yield KnowledgeBase.build(read_corpus(corpus, columns), Path(scratch, "kb"), **dict(profile.search))


def _audited(
    answers: Iterator[Answer], count: int, kb: KnowledgeBase | None, judges: Judges
) -> Iterator[tuple[Answer, Audit]]:
    failed = 0
    with progress("checking", total=count, unit=" answers") as bar:
        while lot := list(islice(answers, min(LOT, bar.n + 4))):  # small at first, so that the bar soon shows
            audits = audit(
                [answer.text for answer in lot],
                kb,
                judges,
                [answer.topic for answer in lot],
                passages=[answer.passages for answer in lot],
                questions=[answer.question for answer in lot],
            )
            failed += sum(each.supported is None for each in audits)
            stop_if_many(failed, count, "answers went unscored", judges.failures, quietly=True)
            yield from zip(lot, audits, strict=True)
            bar.update(len(lot))
