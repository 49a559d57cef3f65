"""KLCF's online reward: say what the base model knows, and no more. Nothing here can reach a knowledge base."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from factlab.judges.base import Label
from factlab.judges.panel import Judges
from factlab.methods.klcf.long_answers import KLCFSettings, LongAnswerReward
from factlab.methods.reward import Terms

Truthfulness = Callable[[Sequence[str]], list[float | None]]  # the probability that each claim is true


def klcf_terms(labels: Sequence[Label | None], truths: Sequence[float | None] | None, settings: KLCFSettings) -> Terms:
    """`labels` has the answer's verdict on each checklist item, and `truths` a score for each of its claims."""
    if None in labels or truths is None or None in truths:
        return dict.fromkeys(("recall", "precision", "truth", "claims", "fact"))
    consistent, contradictory = labels.count("supported"), labels.count("refuted")
    recall = consistent / max(len(labels), 1)
    precision = consistent / max(consistent + contradictory, 1)
    truth = fmean([score or 0 for score in truths] or [0])
    fact = settings.recall_weight * recall + settings.precision_weight * precision + settings.truth_weight * truth
    return {"recall": recall, "precision": precision, "truth": truth, "claims": len(truths), "fact": fact}


class KLCFReward(LongAnswerReward):
    """For `trl.GRPOTrainer`. The training set needs a `checklist` column, and `question` for a preference model."""

    def __init__(
        self, judges: Judges, truthfulness: Truthfulness, tokenizer: Any, settings: KLCFSettings | None = None
    ) -> None:
        super().__init__(judges, tokenizer, settings)
        self.truthfulness = truthfulness

    def fact_terms(self, answers: list[str], /, **columns: Any) -> list[Terms]:
        self.require(columns, "checklist")
        checklists: list[list[str]] = [
            items if answer else [] for items, answer in zip(columns["checklist"], answers, strict=True)
        ]
        labels = self._labels(checklists, [[answer] for answer in answers])
        claims = self.judges.extract(answers)
        if self.settings.uncovered_only:
            covered = self._labels([some or [] for some in claims], checklists)
            claims = [_uncovered(*pair) for pair in zip(claims, covered, strict=True)]
        distinct = list(dict.fromkeys(claim for some in claims for claim in some or ()))
        truth = dict(zip(distinct, self.truthfulness(distinct), strict=True))
        return [
            klcf_terms(verdicts, None if some is None else [truth[claim] for claim in some], self.settings)
            for verdicts, some in zip(labels, claims, strict=True)
        ]

    def _labels(self, claims: list[list[str]], evidence: list[list[str]]) -> list[list[Label | None]]:
        """Return, for each row, the verdicts on its claims in the light of its evidence."""
        pairs = [(claim, texts) for some, texts in zip(claims, evidence, strict=True) for claim in some]
        verdicts = iter(self.judges.verify([claim for claim, _ in pairs], [texts for _, texts in pairs]))
        return [[next(verdicts).label for _ in some] for some in claims]


def _uncovered(claims: list[str] | None, labels: list[Label | None]) -> list[str] | None:
    if claims is None or None in labels:
        return None
    return [claim for claim, label in zip(claims, labels, strict=True) if label not in ("supported", "refuted")]
