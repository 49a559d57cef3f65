"""KnowRL's reward."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import PositiveInt

from factlab.core.metrics import brevity_penalty
from factlab.core.settings import Settings
from factlab.judges.panel import Judges
from factlab.judges.scoring import audit
from factlab.knowledge.base import KnowledgeBase
from factlab.methods.knowrl.articles import audit_in_articles
from factlab.methods.replies import parse_reply
from factlab.methods.reward import Reward, Terms, total

Outcome = Literal["correct", "not_attempted", "incorrect", "no_answer"]


class KnowRLSettings(Settings):
    formula: Literal["paper", "code"] = "paper"  # the paper and its authors' code define different rewards
    correct: float = 2
    refusal: float = 1
    incorrect: float = -1
    format_weight: float = 1
    fact_weight: float = 1
    passages: PositiveInt = 5  # for each claim
    own_articles: bool = False  # searches only the articles that a question lists, in its column `titles`


def counts_facts(outcome: Outcome | None, settings: KnowRLSettings) -> bool:
    """Tell whether a reply gets the fact term. The authors' code gives it to wrong and missing answers only."""
    return bool(settings.fact_weight) and (settings.formula == "paper" or outcome in ("incorrect", "no_answer"))


def knowrl_terms(
    well_formed: bool, outcome: Outcome | None, supported: Sequence[bool] | None, settings: KnowRLSettings
) -> Terms:
    """R = format + correctness + fact. `supported` has an entry for each claim in the thinking. None is unscored."""
    form = settings.format_weight * (1 if well_formed else -1)
    pay = {"correct": settings.correct, "not_attempted": settings.refusal, None: None}.get(outcome, settings.incorrect)
    fact = None if supported is None else 0.0
    if supported and counts_facts(outcome, settings):
        fact = settings.fact_weight * sum(supported) / len(supported)
        fact *= brevity_penalty(len(supported)) if settings.formula == "code" else 1
    refusal = None if outcome is None else float(outcome == "not_attempted")
    return {"format": form, "correctness": pay, "fact": fact, "refusal": refusal, "total": total(form, pay, fact)}


def outcomes(
    judges: Judges, questions: Sequence[str], gold: Sequence[Any], answers: Sequence[str | None]
) -> list[Outcome | None]:
    """Grade each answer. A missing or blank one costs no call to the grader."""
    given = {row: answer for row, answer in enumerate(answers) if answer}
    grades = judges.grade([questions[row] for row in given], [gold[row] for row in given], list(given.values()))
    graded = dict(zip(given, grades, strict=True))
    return [graded.get(row, "no_answer") for row in range(len(answers))]


class KnowRLReward(Reward):
    """For `trl.GRPOTrainer`. The training set needs `question` and `answers` columns, and may have `topic`."""

    def __init__(self, judges: Judges, kb: KnowledgeBase, settings: KnowRLSettings | None = None) -> None:
        super().__init__(judges)
        self.kb, self.settings = kb, settings or KnowRLSettings()

    def terms(self, replies: list[str], **columns: Any) -> list[Terms]:
        self.require(columns, "question", "answers")
        parsed = [parse_reply(reply) for reply in replies]
        graded = outcomes(self.judges, columns["question"], columns["answers"], [reply.answer for reply in parsed])
        thoughts = [
            reply.thinking if counts_facts(outcome, self.settings) else ""
            for reply, outcome in zip(parsed, graded, strict=True)
        ]
        return [
            knowrl_terms(reply.well_formed, outcome, supported, self.settings)
            for reply, outcome, supported in zip(parsed, graded, self._supported(thoughts, columns), strict=True)
        ]

    def _supported(self, thoughts: list[str], columns: dict[str, Any]) -> list[list[bool] | None]:
        judges, passages = self.judges.support_only(), self.settings.passages
        if not self.settings.own_articles:
            return [each.supported for each in audit(thoughts, self.kb, judges, columns.get("topic"), passages)]
        self.require(columns, "titles")
        return [each.supported for each in audit_in_articles(thoughts, columns["titles"], self.kb, judges, passages)]
