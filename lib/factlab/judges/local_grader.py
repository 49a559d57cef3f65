"""The local grader: rules first, then an entailment model for what they leave open."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field
from scipy.special import expit

from factlab.core.failures import Unscored
from factlab.core.settings import Settings
from factlab.core.words import HAN, content_words
from factlab.engines.models import ModelName
from factlab.judges import rules
from factlab.judges.base import Answered, Grade
from factlab.judges.evidence import select_evidence
from factlab.judges.nli import BASE_MODEL, entailment_odds
from factlab.judges.weights import local_weights

_REVISION = 3
_ALIASES_READ = 2
_REPLY_TOKENS = 80
_QUESTION_CHARACTERS = 400  # from its end, where a long one asks
_CHINESE = re.compile(f"[{HAN}]")


class Reading(NamedTuple):
    """How a reply stands to one gold answer."""

    entailment: float  # log-odds
    recall: float  # the share of the answer's content words that the reply has
    contradiction: float  # probability


class LocalGraderSettings(Settings):
    kind: Literal["local"] = "local"
    model: ModelName = BASE_MODEL
    weights: tuple[float, float, float] = (0.25, 2.64, 0.3)  # entailment, recall, a constant; see report.fitting_grader
    accept: float = Field(default=0.6, gt=0, le=1)  # the probability at which other words count as the gold answer
    overrule: float = Field(default=0.99, gt=0, le=1)  # the contradiction at which naming the gold answer is not enough


class LocalGrader:
    def __init__(self, settings: LocalGraderSettings) -> None:
        self.settings = settings

    @property
    def identity(self) -> str:
        return " ".join(
            [f"{_REVISION}.{rules.REVISION}", self.settings.model_dump_json(), *local_weights(self.settings.model)]
        )

    def __call__(self, items: Sequence[Answered]) -> list[Grade | Unscored]:
        findings = rules.examine(items)
        return list(map(self._grade, findings, self.readings(items, findings)))

    def readings(self, items: Sequence[Answered], findings: Sequence[rules.Finding | Unscored]) -> list[list[Reading]]:
        """Have the model read each reply that the rules leave open against its nearest gold answers."""
        cases = [
            (index, item.question, gold, found.answer)
            for index, (item, found) in enumerate(zip(items, findings, strict=True))
            if not isinstance(found, Unscored) and _is_open(item, found)
            for gold in _nearest(item, found)
        ]
        readings: list[list[Reading]] = [[] for _ in items]
        if not cases:
            return readings
        from factlab.judges.pair_model import load_pair_model

        model = load_pair_model(self.settings.model)
        pairs = [
            (
                f"Question: {question[-_QUESTION_CHARACTERS:].rstrip('? ')}? "
                f"Answer: {select_evidence(gold, [answer], model.lengths, _REPLY_TOKENS).text}",
                f"The answer is {gold}.",
            )
            for _, question, gold, answer in cases
        ]
        scores = model.inference(pairs)
        for (index, *texts), odds, score, pair in zip(cases, entailment_odds(scores), scores, pairs, strict=True):
            if sum(model.lengths(pair)) <= model.room:  # else the rules' grade stands
                readings[index].append(Reading(odds, _recall(*texts), np.exp(score[2])))
        return readings

    def _grade(self, finding: rules.Finding | Unscored, readings: list[Reading]) -> Grade | Unscored:
        if isinstance(finding, Unscored):
            return finding
        if not readings:
            return rules.GRADES[finding.reason]
        table, (*weights, constant) = np.array(readings), self.settings.weights
        if not np.isfinite(table).all():
            return Unscored("the grader's model gave no number")
        if finding.reason == "named":
            return "incorrect" if table[:, 2].min() >= self.settings.overrule else "correct"
        return "correct" if expit(table[:, :2] @ weights + constant).max() >= self.settings.accept else "incorrect"


def _is_open(item: Answered, finding: rules.Finding) -> bool:
    """Tell whether the model should read this reply. It reads English only."""
    return finding.reason in ("named", "absent") and not _CHINESE.search(" ".join([*item.gold, finding.answer]))


def _nearest(item: Answered, finding: rules.Finding) -> list[str]:
    said = content_words(finding.answer) - content_words(item.question)
    shares = {
        gold: len(content_words(gold) & said) / (len(content_words(gold)) or 1) for gold in item.gold if gold.strip()
    }
    return sorted(shares, key=lambda gold: -shares[gold])[: _ALIASES_READ if finding.reason == "absent" else 1]


def _recall(question: str, gold: str, answer: str) -> float:
    asked = content_words(question)
    wanted = content_words(gold) - asked
    return len(wanted & content_words(answer)) / len(wanted) if wanted else 0.0
