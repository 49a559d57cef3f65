"""KnowRL's experiment: grade the starting and each trained model on unseen questions."""

import math
from typing import Any

import pandas as pd

from factlab.core.records import Question
from factlab.data.tasks import main
from factlab.engines.models import Checkpoint
from factlab.experiments.knowrl_training import BASELINES, VARIANTS, graded, prompt_for, starting_model, trained_model
from factlab.experiments.run import Run
from factlab.experiments.tables import kept_steps, score_table, training_table
from factlab.methods.replies import boxed_answer, parse_reply
from factlab.report.grades import grade_scores
from factlab.world.encyclopedia import KNOWN_FROM, UNKNOWN_UP_TO

__all__ = ["graded", "replies", "scores", "starting_model", "tables", "trained_model"]
SAMPLED_RUNS, SAMPLED_AT = 5, 0.6  # the paper's second way of decoding


def replies(
    run: Run, model: Checkpoint, questions: list[Question] | None = None, sampled: bool = False
) -> pd.DataFrame:
    """The model's graded reply to each question; by default, to those of the main test."""
    experiment = run.profile.knowrl
    questions = (questions or main(run.tasks.one_hop("test")))[: experiment.questions]
    decoding = experiment.decoding.model_copy(update={"temperature": SAMPLED_AT}) if sampled else experiment.decoding
    count = SAMPLED_RUNS if sampled else 1
    drawn = run.sample("answers", model, [prompt_for(run, question) for question in questions], decoding, count)
    asked, texts = [q for q in questions for _ in range(count)], [text for some in drawn for text in some]
    grades = graded(run, asked, [parse_reply(text).answer for text in texts])
    return pd.DataFrame({"question": asked, "reply": texts, "grade": pd.Series(grades, dtype=object)}, dtype=object)


def scores(run: Run, method: str, model: Checkpoint, sampled: bool = False, main_only: bool = False) -> pd.DataFrame:
    tables = []
    for dataset, questions in list(run.tasks.one_hop("test").items())[: 1 if main_only or sampled else None]:
        rows = [
            grade_row(question, grade) | {"words": len(reply.replace("><", " ").split())}
            for question, reply, grade in replies(run, model, questions, sampled).to_numpy()
        ]
        if sampled:
            rows = [row | {"id": f"{row['id']}/{at % SAMPLED_RUNS}"} for at, row in enumerate(rows)]
        tables.append(score_table(run, method, dataset + "-sampled" * sampled, rows))
    return pd.concat(tables)


def grade_row(question: Question, grade: str | None) -> dict[str, Any]:
    row: dict[str, Any] = {"id": question.id, "group": question.group, **grade_scores(grade)}
    if question.exposure is not None:
        row["refusal_known"] = row["refusal"] if question.exposure >= KNOWN_FROM else math.nan
        row["refusal_unknown"] = row["refusal"] if question.exposure <= UNKNOWN_UP_TO else math.nan
        row["exposure"] = question.exposure
    return row


def skills(run: Run, method: str, model: Checkpoint) -> pd.DataFrame:
    """Reasoning that no reward trains, under the prompt of direct reasoning."""
    loop, tables = run.profile.checkrlm.loop, []
    decoding = run.profile.knowrl.decoding.model_copy(
        update={"max_tokens": loop.reasoning.max_tokens + loop.answer_tokens}
    )
    for dataset, questions in run.tasks.skills().items():
        asked = questions[: run.profile.knowrl.questions]
        drawn = run.sample(
            "skills", model, [run.profile.prompts.reason.messages(question=q.text) for q in asked], decoding
        )
        grades = graded(run, asked, [boxed_answer(text) for [text] in drawn])
        tables.append(score_table(run, method, dataset, map(grade_row, asked, grades)))
    return pd.concat(tables)


def over_training(run: Run) -> pd.DataFrame:
    """The test's scores for the models kept along the way. A method's name is the share of training behind it."""
    total, final = run.profile.knowrl.training.steps, trained_model(run)
    models = {0: starting_model(run), **kept_steps(starting_model(run), final), total: final}
    return pd.concat(
        scores(run, f"{step / total:.0%}", model, main_only=True).assign(step=step) for step, model in models.items()
    )


def tables(run: Run) -> dict[str, pd.DataFrame]:
    """Every seed's headline comparison. A full run adds the first seed's ablations, baselines and sampled runs."""
    results, curves, skilled = [], [], []
    for each in run.replicates():
        for method in ["base", *VARIANTS, *BASELINES] if each.full else ["base", "knowrl"]:
            model = trained_model(each, method)
            results.append(scores(each, method, model))
            curves += [training_table(each, method, model)] if method in VARIANTS else []
            skilled.append(skills(each, method, model))
        if run.full:
            results += [
                scores(each, method, trained_model(each, method), sampled=True) for method in ("base", "knowrl")
            ]
    found = {
        "knowrl": results,
        "knowrl_training": curves,
        "knowrl_skills": skilled,
        "knowrl_steps": [over_training(run)],
    }
    return {name: pd.concat(parts) for name, parts in found.items() if parts}
