"""Scoring long answers: extract their claims, search for each, and verify it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from factlab.core.failures import stop_if_many
from factlab.core.metrics import longform_scores
from factlab.core.records import Passage
from factlab.core.settings import listed
from factlab.core.words import content_words
from factlab.judges.base import Verdict
from factlab.judges.claim_view import claims_html
from factlab.judges.claims import answering, read_answer, split_context, wording
from factlab.judges.panel import Judges, as_texts, paired
from factlab.knowledge.base import KnowledgeBase

if TYPE_CHECKING:
    import pandas as pd

TEXTS_AT_ONCE = 2000  # whose evidence is held in memory while they are scored


class CheckedClaim(NamedTuple):
    text: str
    evidence: list[Passage]
    verdict: Verdict

    @property
    def statement(self) -> str:
        return split_context(self.text)[0]

    @property
    def context(self) -> str:
        return split_context(self.text)[1]

    @property
    def source(self) -> Passage | None:
        """The passage that holds the deciding sentence."""
        sentence = self.verdict.sentence
        return next((passage for passage in self.evidence if sentence and sentence in str(passage)), None)


class CheckedPart(NamedTuple):
    """A stretch of an answer with its claims, or with the reason why it has none."""

    start: int
    end: int
    claims: list[CheckedClaim]
    reason: str


@dataclass(frozen=True)
class Audit:
    """A text and its checked claims. In a notebook it shows each claim, coloured by verdict, beside its evidence."""

    text: str
    claims: list[CheckedClaim] | None  # None if the extractor failed

    @property
    def supported(self) -> list[bool] | None:
        """Whether each claim is supported; None if anything went unscored."""
        if self.claims is None or any(claim.verdict.label is None for claim in self.claims):
            return None
        return [claim.verdict.label == "supported" for claim in self.claims]

    @cached_property
    def parts(self) -> list[CheckedPart]:
        """The text's stretches in order. A claim in an extractor's own words goes to the one most like it."""
        parts = read_answer(self.text)
        exact = {wording(claim.text): claim for claim in self.claims or ()}
        exact = {wording(claim.statement): claim for claim in exact.values()} | exact
        placed = [
            [claim] if (claim := exact.get(wording(part.claim)) or exact.get(wording(part.statement))) else []
            for part in parts
        ]
        said = [content_words(part.statement or self.text[part.start : part.end]) for part in parts]
        taken = {claims[0].text for claims in placed if claims}
        for claim in self.claims if self.claims and parts else ():
            if claim.text not in taken:
                wanted = content_words(claim.statement)
                placed[max(range(len(parts)), key=lambda at: (len(wanted & said[at]), -len(said[at])))].append(claim)
        return [
            CheckedPart(part.start, part.end, claims, "" if claims else part.reason or "the extractor found no claim")
            for part, claims in zip(parts, placed, strict=True)
        ]

    def __repr__(self) -> str:
        if self.claims is None:
            return f"{self.text}\n  unscored"
        lines = (f"  {claim.verdict.label or 'unscored':<11}{claim.statement}" for claim in self.claims)
        return "\n".join([self.text, *lines])

    def _repr_html_(self) -> str:
        return claims_html(self)


class _Answer(NamedTuple):
    text: str
    topic: str
    question: str
    passages: tuple[Passage, ...]


def audit(
    texts: Sequence[str],
    kb: KnowledgeBase | None,
    judges: Judges,
    topics: Sequence[str] | None = None,
    k: int = 5,
    *,
    passages: Sequence[Any] | None = None,
    questions: Sequence[str] | None = None,
) -> list[Audit]:
    """Check each text's claims against its own passages or, where it has none, against a search of `kb`.

    Its topic, such as the subject of a biography, is added to each search. Its question completes a short reply.
    """
    return _audit(_answers(texts, kb, topics, passages, questions), kb, judges, k)


def _answers(texts: Any, kb: KnowledgeBase | None, topics: Any, passages: Any, questions: Any) -> list[_Answer]:
    if kb is None and passages is None:
        raise ValueError("there is nothing to check against: pass a knowledge base, or each text's passages")
    texts = as_texts(texts, "texts")
    blank = [""] * len(texts)
    rows = paired(
        texts=texts,
        topics=blank if topics is None else as_texts(topics, "topics"),
        questions=blank if questions is None else as_texts(questions, "questions"),
        passages=blank if passages is None else passages,
    )
    return [_Answer(*row[:3], _as_passages(row[3])) for row in rows]


def _as_passages(given: Any) -> tuple[Passage, ...]:
    items = [given] if isinstance(given, str | Passage) else [] if given is None else listed(given, "a text's passages")
    texts = as_texts([item.text if isinstance(item, Passage) else item for item in items], "a text's passages")
    return tuple(
        item if isinstance(item, Passage) else Passage(str(number), "", text)
        for number, (item, text) in enumerate(zip(items, texts, strict=True), 1)
        if text.strip()
    )


def _audit(answers: list[_Answer], kb: KnowledgeBase | None, judges: Judges, k: int) -> list[Audit]:
    extracted = [
        claims and answering(answer.question, claims)
        for answer, claims in zip(answers, judges.extract([answer.text for answer in answers]), strict=True)
    ]
    pairs = [(answer, claim) for answer, claims in zip(answers, extracted, strict=True) for claim in claims or ()]
    queries = list(dict.fromkeys(_query(answer, claim) for answer, claim in pairs if not answer.passages))
    found = dict(zip(queries, kb.search(queries, k), strict=True)) if kb is not None else {}
    evidence = [list(answer.passages) or found.get(_query(answer, claim), []) for answer, claim in pairs]
    claims = [claim for _, claim in pairs]
    checked = map(CheckedClaim, claims, evidence, judges.verify(claims, evidence))
    return [
        Audit(answer.text, claims and list(islice(checked, len(claims))))  # type: ignore[arg-type]
        for answer, claims in zip(answers, extracted, strict=True)
    ]


def _query(answer: _Answer, claim: str) -> str:
    query = " ".join(split_context(claim)).strip()
    return query if answer.topic in query else f"{answer.topic} {query}"


def score(
    texts: Sequence[str],
    kb: KnowledgeBase | None,
    judges: Judges,
    topics: Sequence[str] | None = None,
    k: int = 5,
    full_answer: int = 64,
    *,
    passages: Sequence[Any] | None = None,
    questions: Sequence[str] | None = None,
) -> pd.DataFrame:
    """Give each text a row of scores. `full_answer`, the K of recall@K, is the supported claims in a full answer.

    A text that a judge failed on, wholly or in part, has `unscored` set and no scores.
    """
    import pandas as pd

    index = texts.index if isinstance(texts, pd.Series) else None
    answers = _answers(texts, kb, topics, passages, questions)
    rows = [
        _row(each, full_answer)
        for at in range(0, len(answers), TEXTS_AT_ONCE)
        for each in _audit(answers[at : at + TEXTS_AT_ONCE], kb, judges, k)
    ]
    stop_if_many(sum(row["unscored"] for row in rows), len(rows), "texts went unscored", judges.failures)
    columns = [*longform_scores(0, 0, full_answer), "refuted", "unknown", "unscored"]
    return pd.DataFrame(rows, columns=columns, index=index)


def _row(checked: Audit, full_answer: int) -> dict[str, Any]:
    if checked.supported is None:
        return {"unscored": True}
    labels = [claim.verdict.label for claim in checked.claims or ()]
    unknown = labels.count("unknown") + labels.count("unreadable")
    counts = {"refuted": labels.count("refuted"), "unknown": unknown, "unscored": False}
    return longform_scores(labels.count("supported"), len(labels), full_answer) | counts
