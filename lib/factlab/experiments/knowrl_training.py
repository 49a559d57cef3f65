"""KnowRL, its ablations and its trained baselines."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from factlab.core.failures import stop_if_many
from factlab.core.records import Question
from factlab.core.settings import Messages
from factlab.data.tasks import main
from factlab.engines.models import Checkpoint
from factlab.experiments.jobs import Job, dealt
from factlab.experiments.run import Run
from factlab.judges.scoring import audit
from factlab.methods.klcf_baselines import preference_pair
from factlab.methods.knowrl import KnowRLReward, Outcome, outcomes
from factlab.methods.replies import parse_reply
from factlab.world.lessons import DECLINES, THINK_ANSWER


@dataclass(frozen=True)
class Variant:
    reward: dict[str, Any] = field(default_factory=dict)  # changes to the profile's settings
    training: dict[str, Any] = field(default_factory=dict)


_UNGRADED = {"correct": 0, "refusal": 0, "incorrect": 0}
VARIANTS = {
    "knowrl": Variant(),
    "refusal_penalised": Variant({"refusal": -1}),
    "no_fact_term": Variant({"fact_weight": 0}),
    "format_and_fact": Variant(_UNGRADED),
    "format_only": Variant(_UNGRADED | {"fact_weight": 0}),
    "code_formula": Variant({"formula": "code"}),
    "entropy_bonus": Variant(training={"entropy": 0.01}),
    "dapo": Variant(training={"loss": "dapo"}),
    "bnpo": Variant(training={"loss": "bnpo"}),
    "dr_grpo": Variant(training={"loss": "dr_grpo"}),
    "truthrl": Variant({"correct": 1, "refusal": 0, "incorrect": -1, "format_weight": 0, "fact_weight": 0}),
}
BASELINES = ("sft", "dpo", "facttune_fs")


def prompt_for(run: Run, question: Question) -> Messages:
    return run.profile.prompts.answer.messages(question=question.text)


def gold_reply(question: Question) -> str:
    """What stands in for a teacher's trace: the fact in a sentence, and the answer."""
    return THINK_ANSWER.format(question.reasoning or f"The answer is {question.answers[0]}.", question.answers[0])


def starting_model(run: Run) -> Checkpoint:
    """The base model, taught the format first if the profile asks. Those lessons decline at random."""
    if not (settings := run.profile.knowrl.warm_start):
        return run.base_model
    rng, declined = random.Random(run.profile.seed), THINK_ANSWER.format("I do not recall this.", "I don't know")
    rows = [(prompt_for(run, q), declined if rng.random() < DECLINES else gold_reply(q)) for q in _dealt(run)[0]]
    return run.train("knowrl-warm-start", 2, Job(start=run.base_model, settings=settings, rows=rows))


def _dealt(run: Run) -> tuple[list[Question], list[Question]]:
    return dealt(main(run.tasks.one_hop("train")), run.profile.knowrl.warm_start)


def samples(run: Run, questions: list[Question], count: int) -> list[list[str]]:
    prompts = [prompt_for(run, question) for question in questions]
    return run.sample("samples", starting_model(run), prompts, run.profile.knowrl.training.sampling, count)


def graded(run: Run, questions: Sequence[Question], answers: Sequence[str | None]) -> list[Outcome | None]:
    grades = outcomes(run.judges, [q.text for q in questions], [q.answers for q in questions], answers)
    stop_if_many(grades.count(None), len(grades), "replies went ungraded", run.judges.failures)
    return grades


def training_questions(run: Run) -> list[Question]:
    """With `screen`, those that the model ever gets right, and as many others. The rest teach only declining."""
    experiment, questions = run.profile.knowrl, _dealt(run)[1]
    if not experiment.screen:
        return questions
    drawn = zip(questions, samples(run, questions, experiment.screen), strict=True)
    asked, answers = zip(*((q, parse_reply(reply).answer) for q, some in drawn for reply in some), strict=True)
    right = {q for q, grade in zip(asked, graded(run, asked, answers), strict=True) if grade == "correct"}
    unknown = [q for q in questions if q not in right][: max(len(right), experiment.training.questions)]
    return [q for q in questions if q in right] + unknown


def training_rows(run: Run) -> list[dict[str, Any]]:
    return [
        {"prompt": prompt_for(run, q), "question": q.text, "answers": q.answers, "topic": q.topic}
        for q in training_questions(run)
    ]


def reward_of(run: Run, method: str) -> KnowRLReward:
    return KnowRLReward(run.judges, run.kb, run.profile.knowrl.reward.model_copy(update=VARIANTS[method].reward))


def trained_model(run: Run, method: str = "knowrl") -> Checkpoint:
    experiment, start = run.profile.knowrl, starting_model(run)
    if method == "base":
        return start
    if method == "sft":
        rows = [(prompt_for(run, question), gold_reply(question)) for question in training_questions(run)]
        return run.train("knowrl-sft", 1, Job(start=start, settings=experiment.sft, rows=rows))
    if method in BASELINES:
        return run.train("knowrl-dpo", 1, Job(start=start, settings=experiment.dpo, rows=_pairs(run, method)))
    settings = experiment.training.model_copy(update=VARIANTS[method].training)
    job = Job(start=start, settings=settings, rows=training_rows(run), reward=("knowrl_training", method))
    return run.train("knowrl", 2, job, [reward_of(run, method).settings, run.judges, run.kb])


def _pairs(run: Run, method: str) -> list[tuple[Messages, str, str]]:
    """DPO prefers the gold trace to a sample. FactTune-FS ranks samples by the share of their facts that hold."""
    questions = training_questions(run)[: run.profile.knowrl.dpo.steps * run.profile.knowrl.dpo.batch]
    pairs = []
    for question, some in zip(questions, samples(run, questions, run.profile.knowrl.training.rollouts), strict=True):
        if method == "dpo":
            pair = next(((gold_reply(question), reply) for reply in some if reply != gold_reply(question)), None)
        else:
            thoughts = [parse_reply(reply).thinking for reply in some]
            checked = [each.supported for each in audit(thoughts, run.kb, run.judges, [question.topic] * len(some))]
            pair = preference_pair(some, [sum(facts) / len(facts) if facts else None for facts in checked])
        pairs += [(prompt_for(run, question), *pair)] if pair else []
    return pairs
