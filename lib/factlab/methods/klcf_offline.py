"""KLCF's offline work: checklists of what the base model knows, and a model of which claims are true."""

import random
from collections.abc import Iterable, Sequence
from itertools import combinations

from factlab.core.settings import Prompt
from factlab.core.words import normalise
from factlab.engines.base import Engine, Request, Sampling
from factlab.judges.base import Label
from factlab.judges.panel import Judges

Labelled = tuple[str, Label | None]  # a claim, and the knowledge base's verdict on it


def checklist(claims: Iterable[Labelled], judges: Judges, topic: str = "", longest: int = 32) -> list[str]:
    """One query's supported claims, the most often made first, without repeats or claims that leave the topic."""
    wordings: dict[str, list[str]] = {}
    names = set(normalise(topic).split())
    for claim, label in claims:
        if label == "supported" and (not names or names & set(normalise(claim).split())):
            wordings.setdefault(normalise(claim), []).append(claim)
    items = [said[0] for said in sorted(wordings.values(), key=len, reverse=True)][: 2 * longest]
    pairs = _entailing(list(combinations(items, 2)), judges)
    repeats = {later for later, _ in _entailing([(later, earlier) for earlier, later in pairs], judges)}
    return [item for item in items if item not in repeats][:longest]


def _entailing(pairs: list[tuple[str, str]], judges: Judges) -> list[tuple[str, str]]:
    verdicts = judges.verify([second for _, second in pairs], [[first] for first, _ in pairs])
    return [pair for pair, verdict in zip(pairs, verdicts, strict=True) if verdict.label == "supported"]


def truthfulness_examples(
    claims: Iterable[Labelled], true_per_false: float = 2, seed: int = 0
) -> list[tuple[str, bool]]:
    """Supported claims against refuted ones, with the class in excess sampled down. Unknown claims are not used."""
    labels = dict(claims)
    true, false = ([claim for claim in labels if labels[claim] == wanted] for wanted in ("supported", "refuted"))
    rng = random.Random(seed)
    kept = [(claim, True) for claim in rng.sample(true, min(len(true), round(len(false) * true_per_false)))]
    kept += [(claim, False) for claim in rng.sample(false, min(len(false), round(len(true) / true_per_false)))]
    return rng.sample(kept, len(kept))


class TruthfulnessModel:
    """s(claim) = sigmoid(logit of "True" - logit of "False"), read without evidence. Each claim is scored once."""

    _ONE_TOKEN = Sampling(max_tokens=1)

    def __init__(self, engine: Engine, prompt: Prompt) -> None:
        self.engine, self.prompt = engine, prompt
        self._scores: dict[str, float | None] = {}

    def __call__(self, claims: Sequence[str]) -> list[float | None]:
        new = [claim for claim in dict.fromkeys(claims) if self._scores.get(claim) is None]
        replies = self.engine.generate_all([self.request(self.prompt, claim) for claim in new])
        self._scores.update((claim, reply.odds.get("True")) for claim, reply in zip(new, replies, strict=True))
        return [self._scores[claim] for claim in claims]

    @classmethod
    def request(cls, prompt: Prompt, claim: str) -> Request:
        return Request(prompt.messages(claim=claim), cls._ONE_TOKEN, choices=("True", "False"))
