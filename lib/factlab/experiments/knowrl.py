"""KnowRL's experiment: train with the reward, then grade the starting and the trained model on unseen questions."""

import math
import random
from pathlib import Path
from typing import Any

import pandas as pd

from factlab.data.records import Question
from factlab.data.world.encyclopedia import KNOWN_FROM, UNKNOWN_UP_TO
from factlab.data.world.lessons import DECLINES, THINK_ANSWER
from factlab.engines.base import Request, derive_seed
from factlab.engines.models import Checkpoint
from factlab.experiments.run import Run
from factlab.experiments.tables import score_table, training_table
from factlab.failures import stop_if_many
from factlab.methods.knowrl import KnowRLReward, outcomes
from factlab.methods.replies import parse_reply
from factlab.report.grades import grade_scores

# Changes to the reward. All but the first are ablations, which a full run adds.
VARIANTS: dict[str, dict[str, Any]] = {
    "knowrl": {},
    "refusal_penalised": {"refusal": -1},
    "no_fact_term": {"fact_weight": 0},
}


def starting_model(run: Run) -> Checkpoint:
    """The base model, taught the format first if the profile asks. Those lessons decline at random."""
    if not (settings := run.profile.knowrl.warm_start):
        return run.base_model
    rng, examples = random.Random(run.profile.seed), []
    for question in run.tasks.one_hop("train")[: settings.steps * settings.batch]:
        answer = question.answers[0]
        reply = (question.reasoning or f"The answer is {answer}.", answer)
        reply = ("I do not recall this.", "I don't know") if rng.random() < DECLINES else reply
        examples.append((run.profile.prompts.answer.messages(question=question.text), THINK_ANSWER.format(*reply)))

    def fit(folder: Path) -> None:
        from factlab.training.sft import train_sft

        train_sft(run.base_model, examples, settings, run.profile.seed, folder)

    return run.train("knowrl-warm-start", 1, examples, run.base_model, settings, fit)


def trained_model(run: Run, variant: str = "knowrl") -> Checkpoint:
    experiment, start = run.profile.knowrl, starting_model(run)
    reward = KnowRLReward(run.judges, run.kb, experiment.reward.model_copy(update=VARIANTS[variant]))
    questions = run.tasks.one_hop("train")
    if warm := experiment.warm_start:  # whose answers the model has just been told
        questions = questions[warm.steps * warm.batch :] or questions
    prompt = run.profile.prompts.answer
    rows = [
        {"prompt": prompt.messages(question=q.text), "question": q.text, "answers": q.answers, "topic": q.topic}
        for q in questions
    ]

    def fit(folder: Path) -> None:
        from factlab.training.grpo import train_grpo

        train_grpo(start, rows, reward, experiment.training, run.profile.seed, folder)

    return run.train("knowrl", 1, [rows, reward.settings, run.judges, run.kb], start, experiment.training, fit)


def replies(run: Run, model: Checkpoint) -> pd.DataFrame:
    """The model's graded reply to each test question."""
    experiment = run.profile.knowrl
    questions = run.tasks.one_hop("test")[: experiment.questions]
    prompt = run.profile.prompts.answer
    requests = [
        Request(prompt.messages(question=q.text), experiment.decoding, derive_seed(run.profile.seed, q.id))
        for q in questions
    ]
    texts = [completion.text if completion else "" for completion in run.generate("answers", model, requests)]
    grades = outcomes(
        run.judges, [q.text for q in questions], [q.answers for q in questions], list(map(parse_reply, texts))
    )
    stop_if_many(grades.count(None), len(grades), "replies went ungraded", run.judges.failures)
    return pd.DataFrame({"question": questions, "reply": texts, "grade": pd.Series(grades, dtype=object)}, dtype=object)


def scores(run: Run, method: str, model: Checkpoint) -> pd.DataFrame:
    rows = (_scores(row.question, row.grade) for row in replies(run, model).itertuples())
    return score_table(run, method, run.tasks.one_hop_name, rows)


def _scores(question: Question, grade: str | None) -> dict[str, Any]:
    row: dict[str, Any] = {"id": question.id, "group": question.group, **grade_scores(grade)}
    if question.exposure is not None:
        row["refusal_known"] = row["refusal"] if question.exposure >= KNOWN_FROM else math.nan
        row["refusal_unknown"] = row["refusal"] if question.exposure <= UNKNOWN_UP_TO else math.nan
        row["exposure"] = question.exposure
    return row


def tables(run: Run) -> dict[str, pd.DataFrame]:
    """Every seed's headline comparison, and in a full run the first seed's ablations."""
    results, curves = [], []
    for each in run.replicates():
        results.append(scores(each, "base", starting_model(each)))
        for variant in VARIANTS if each.full else ["knowrl"]:
            model = trained_model(each, variant)
            results.append(scores(each, variant, model))
            curves.append(training_table(each, variant, model))
    return {"knowrl": pd.concat(results), "knowrl_training": pd.concat(curves)}
