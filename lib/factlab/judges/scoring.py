"""Scoring long answers: extract their claims, search for each, and verify it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from factlab.core.failures import stop_if_many
from factlab.core.metrics import longform_scores
from factlab.core.records import Passage
from factlab.judges.base import Verdict
from factlab.judges.claim_view import claims_html
from factlab.judges.panel import Judges, as_texts
from factlab.knowledge.base import KnowledgeBase

if TYPE_CHECKING:
    import pandas as pd

TEXTS_AT_ONCE = 2000  # whose evidence is held in memory while they are scored


class CheckedClaim(NamedTuple):
    text: str
    evidence: list[Passage]
    verdict: Verdict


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

    def __repr__(self) -> str:
        if self.claims is None:
            return f"{self.text}\n  unscored"
        lines = (f"  {claim.verdict.label or 'unscored':<11}{claim.text}" for claim in self.claims)
        return "\n".join([self.text, *lines])

    def _repr_html_(self) -> str:
        return claims_html(self)


def audit(
    texts: Sequence[str], kb: KnowledgeBase, judges: Judges, topics: Sequence[str] | None = None, k: int = 5
) -> list[Audit]:
    """Check each text's claims. Its topic, such as the subject of a biography, is added to each claim's search."""
    texts, topics = _with_topics(texts, topics)
    extracted = judges.extract(texts)
    pairs = zip(topics, extracted, strict=True)
    wanted = list(dict.fromkeys((topic, claim) for topic, claims in pairs for claim in claims or ()))
    evidence = kb.search([claim if topic in claim else f"{topic} {claim}" for topic, claim in wanted], k)
    verdicts = judges.verify([claim for _, claim in wanted], evidence)
    found = zip(wanted, evidence, verdicts, strict=True)
    checked = {key: CheckedClaim(key[1], passages, verdict) for key, passages, verdict in found}
    return [
        Audit(text, None if claims is None else [checked[topic, claim] for claim in claims])
        for text, topic, claims in zip(texts, topics, extracted, strict=True)
    ]


def _with_topics(texts: Sequence[str], topics: Sequence[str] | None) -> tuple[list[str], list[str]]:
    texts = as_texts(texts, "texts")
    topics = [""] * len(texts) if topics is None else as_texts(topics, "topics")
    if len(topics) != len(texts):
        raise ValueError(f"there are {len(topics)} topics for {len(texts)} texts")
    return texts, topics


def score(
    texts: Sequence[str],
    kb: KnowledgeBase,
    judges: Judges,
    topics: Sequence[str] | None = None,
    k: int = 5,
    full_answer: int = 64,
) -> pd.DataFrame:
    """Give each text a row of scores. `full_answer`, the K of recall@K, is the supported claims in a full answer.

    A text that a judge failed on, wholly or in part, has `unscored` set and no scores.
    """
    import pandas as pd

    index = texts.index if isinstance(texts, pd.Series) else None
    texts, topics = _with_topics(texts, topics)
    rows = [
        _row(each, full_answer)
        for at in range(0, len(texts), TEXTS_AT_ONCE)
        for each in audit(texts[at : at + TEXTS_AT_ONCE], kb, judges, topics[at : at + TEXTS_AT_ONCE], k)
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
