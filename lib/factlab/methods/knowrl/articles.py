"""KnowRL's retrieval: each claim is checked against its question's own articles."""

from collections.abc import Sequence
from itertools import islice

from factlab.core.records import Passage
from factlab.judges.claims import split_context
from factlab.judges.panel import Judges
from factlab.judges.scoring import Audit, CheckedClaim
from factlab.knowledge.base import KnowledgeBase


def audit_in_articles(
    texts: Sequence[str], titles: Sequence[Sequence[str]], kb: KnowledgeBase, judges: Judges, k: int
) -> list[Audit]:
    """Check each text's claims against the best `k` passages of the articles that have its `titles`."""
    extracted = judges.extract(texts)
    claims: list[str] = []
    evidence: list[list[Passage]] = []
    for some, own in zip(extracted, titles, strict=True):
        claims += some or ()
        evidence += kb.search([_query(own, claim) for claim in some or ()], k, own)
    checked = map(CheckedClaim, claims, evidence, judges.verify(claims, evidence))
    return [
        Audit(text, None if some is None else list(islice(checked, len(some))))
        for text, some in zip(texts, extracted, strict=True)
    ]


def _query(titles: Sequence[str], claim: str) -> str:
    """Put the titles before the claim, as the authors' code does."""
    return " ".join([";".join(titles), *split_context(claim)]).strip()
