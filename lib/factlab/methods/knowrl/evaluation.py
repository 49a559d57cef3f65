"""KnowRL's tests: how often a model is right, wrong or declines, and whether its other skills survive."""

import math
from collections.abc import Mapping
from typing import Any

import pandas as pd

from factlab.core.records import Question
from factlab.data.tasks import main_set
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.methods.knowrl.training import answer_in, grade_answers, prompt_for
from factlab.methods.replies import boxed_answer
from factlab.report.curves import kept_steps, training_log
from factlab.report.grades import grade_scores
from factlab.run import Run
from factlab.world.encyclopedia import KNOWN_FROM, UNKNOWN_UP_TO

SAMPLED_RUNS, SAMPLED_AT = 5, 0.6  # the paper's second way of decoding


def evaluate(run: Run, models: Mapping[str, Model], sampled: bool = False, main_only: bool = False) -> pd.DataFrame:
    """Score each model, by its method's name, on unseen questions. The result has a row for each reply."""
    sets = list(run.tasks.one_hop("test").items())
    tables = []
    for method, model in models.items():
        for dataset, questions in sets[:1] if main_only or sampled else sets:
            given = replies(run, model, questions, sampled)
            rows = [grade_row(question, grade) | _length(reply) for question, reply, grade in given.to_numpy()]
            if sampled:
                rows = [row | {"id": f"{row['id']}/{at % SAMPLED_RUNS}"} for at, row in enumerate(rows)]
            tables.append(run.scores(method, f"{dataset}-sampled" if sampled else dataset, rows, run.name_of(model)))
    return pd.concat(tables, ignore_index=True)


def replies(run: Run, model: Model, questions: list[Question] | None = None, sampled: bool = False) -> pd.DataFrame:
    """Return the model's `reply` to each `question`, and its `grade`; by default, for the main test."""
    settings = run.profile.knowrl
    questions = (questions or main_set(run.tasks.one_hop("test")))[: settings.questions]
    decoding = settings.decoding.changed(temperature=SAMPLED_AT) if sampled else settings.decoding
    count = SAMPLED_RUNS if sampled else 1
    drawn = run.sample(model, [prompt_for(run, question) for question in questions], decoding, count, "answers")
    asked = [question for question in questions for _ in range(count)]
    texts = [text for some in drawn for text in some]
    grades = grade_answers(run, asked, list(map(answer_in, texts)))
    return pd.DataFrame({"question": asked, "reply": texts, "grade": pd.Series(grades, dtype=object)}, dtype=object)


def grade_row(question: Question, grade: str | None) -> dict[str, Any]:
    """Turn one grade into a row of scores. On the world, refusals are also split by the fact's exposure."""
    row: dict[str, Any] = {"id": question.id, "group": question.group, **grade_scores(grade)}
    if question.exposure is not None:
        row["refusal_known"] = row["refusal"] if question.exposure >= KNOWN_FROM else math.nan
        row["refusal_unknown"] = row["refusal"] if question.exposure <= UNKNOWN_UP_TO else math.nan
        row["exposure"] = question.exposure
    return row


def _length(reply: str | None) -> dict[str, float]:
    return {"words": math.nan if reply is None else len(reply.replace("><", " ").split())}


def skills(run: Run, models: Mapping[str, Model]) -> pd.DataFrame:
    """Score each model on reasoning that no reward trains, under the prompt of direct reasoning."""
    settings, tables = run.profile.knowrl, []
    decoding = settings.decoding.changed(max_tokens=settings.skill_tokens)
    for method, model in models.items():
        for dataset, questions in run.tasks.skills().items():
            asked = questions[: settings.questions]
            prompts = [run.profile.prompts.reason.messages(question=question.text) for question in asked]
            answers = [text and boxed_answer(text) for [text] in run.sample(model, prompts, decoding, name="skills")]
            rows = map(grade_row, asked, grade_answers(run, asked, answers))
            tables.append(run.scores(method, dataset, rows, run.name_of(model)))
    return pd.concat(tables, ignore_index=True)


def over_training(run: Run, start: Checkpoint, trained: Checkpoint) -> pd.DataFrame:
    """Score the models that were kept along the way. Each is named by the share of training behind it."""
    total = int(training_log(trained)["step"].max())
    models = {0: start, **kept_steps(start, trained), total: trained}
    return pd.concat(
        evaluate(run, {f"{step / total:.0%}": model}, main_only=True).assign(step=step)
        for step, model in models.items()
    )
