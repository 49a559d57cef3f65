"""A query's checklist: the true facts that the base model can produce for it."""

from collections.abc import Iterable
from itertools import combinations

from factlab.core.words import normalise
from factlab.judges.base import Label
from factlab.judges.panel import Judges

Labelled = tuple[str, Label | None]  # a claim, and the knowledge base's verdict on it


def checklist(claims: Iterable[Labelled], judges: Judges, topic: str = "", longest: int = 32) -> list[str]:
    """Return one query's supported claims, the most often made first, without repeats."""
    return without_paraphrases(supported_claims(claims, topic)[: 2 * longest], judges)[:longest]


def supported_claims(claims: Iterable[Labelled], topic: str = "") -> list[str]:
    """Keep the supported claims that share a word with the topic: each text once, and the most often made first."""
    wordings: dict[str, list[str]] = {}
    names = set(normalise(topic).split())
    for claim, label in claims:
        if label == "supported" and (not names or names & set(normalise(claim).split())):
            wordings.setdefault(normalise(claim), []).append(claim)
    return [said[0] for said in sorted(wordings.values(), key=len, reverse=True)]


def without_paraphrases(items: list[str], judges: Judges) -> list[str]:
    """Of two items that entail each other, keep the earlier."""
    pairs = _entailing(list(combinations(items, 2)), judges)
    repeats = {later for later, _ in _entailing([(later, earlier) for earlier, later in pairs], judges)}
    return [item for item in items if item not in repeats]


def _entailing(pairs: list[tuple[str, str]], judges: Judges) -> list[tuple[str, str]]:
    verdicts = judges.verify([second for _, second in pairs], [[first] for first, _ in pairs])
    return [pair for pair, verdict in zip(pairs, verdicts, strict=True) if verdict.label == "supported"]
