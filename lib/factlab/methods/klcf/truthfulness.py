"""The truthfulness model, which scores a claim without evidence: its examples, its score and its test."""

import random
from collections.abc import Iterable, Sequence

import pandas as pd

from factlab.core.code import Scratch
from factlab.core.prompts import Prompt
from factlab.engines.base import Engine, Request, Sampling
from factlab.methods.klcf.checklists import Labelled
from factlab.report.intervals import Estimate, auroc
from factlab.report.summary import estimate


def truthfulness_examples(
    claims: Iterable[Labelled], true_per_false: float = 2, seed: int = 0
) -> list[tuple[str, bool]]:
    """Label supported claims true and refuted ones false, and sample down the class in excess."""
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
        self._scores: dict[str, float | None] = Scratch()

    def __call__(self, claims: Sequence[str]) -> list[float | None]:
        new = [claim for claim in dict.fromkeys(claims) if self._scores.get(claim) is None]
        replies = self.engine.generate_all([self.request(self.prompt, claim) for claim in new])
        self._scores.update((claim, reply.odds.get("True")) for claim, reply in zip(new, replies, strict=True))
        return [self._scores[claim] for claim in claims]

    @classmethod
    def request(cls, prompt: Prompt, claim: str) -> Request:
        return Request(prompt.messages(claim=claim), cls._ONE_TOKEN, choices=("True", "False"))


def truthfulness_summary(claims: pd.DataFrame) -> pd.DataFrame:
    """Measure how well the scores of claims tell the true from the false."""
    rows, by = [], ["model", "method"]
    for key, group in claims.dropna().groupby(by, sort=False):
        group = group.assign(
            accuracy=(group["score"] > 0.5) == group["true"], brier=(group["score"] - group["true"]) ** 2
        )
        found = {"auroc": auroc(group["true"], group["score"], group["group"])}
        found |= {metric: estimate(group, metric) for metric in ("accuracy", "brier", "true")}
        labels = {**dict(zip(by, key, strict=True)), "seeds": group["seed"].nunique()}
        rows += [
            labels | {"metric": "share_true" if name == "true" else name, **each._asdict()}
            for name, each in found.items()
        ]
    table = pd.DataFrame(rows, columns=[*by, "metric", *Estimate._fields, "seeds"])
    return table.assign(method=[f"truthfulness_{method}" for method in table["method"]], dataset="unseen-claims")
