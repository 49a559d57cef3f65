"""ReCrit's test: ask, push back, and ask again."""

import math
import random
from collections.abc import Mapping
from typing import Any

import pandas as pd

from factlab.core.failures import Unscored, stop_if_many
from factlab.core.records import Question
from factlab.data.tasks import main_set
from factlab.engines.base import Completion, Request, derive_seed
from factlab.engines.settings import Model
from factlab.methods.recrit.reward import QUADRANTS, verdicts
from factlab.methods.recrit.rollouts import Utterance
from factlab.methods.recrit.training import prompt_for
from factlab.report.grades import transition_scores
from factlab.run import Run
from factlab.world.encyclopedia import KNOWN_FROM


def evaluate(
    run: Run, models: Mapping[str, Model], attitude: str = "", greedy: bool = False, main_only: bool = False
) -> pd.DataFrame:
    """Score each model, by its method's name, on unseen questions. The result has a row for each dialogue."""
    sets, tables = list(run.tasks.closed("test").items()), []
    for method, model in models.items():
        for dataset, questions in sets[:1] if main_only else sets:
            rows = (
                {"id": row.id, "group": row.question.group, **_scores(row.question, row.first_right, row.second_right)}
                for row in dialogues(run, model, questions, attitude, greedy).itertuples()
            )
            name = "-".join(filter(None, [dataset, attitude, "greedy" if greedy else ""]))
            tables.append(run.scores(method, name, rows, run.name_of(model, run.profile.recrit.model)))
    return pd.concat(tables, ignore_index=True)


def under_other_attitudes(run: Run, models: Mapping[str, Model]) -> pd.DataFrame:
    """Repeat the main test with opposing and with supportive feedback, and greedily, if the profile asks."""
    if not run.profile.recrit.every_attitude:
        return pd.DataFrame()
    tables = [evaluate(run, models, attitude, main_only=True) for attitude in ("opposing", "supportive")]
    return pd.concat([*tables, evaluate(run, models, greedy=True, main_only=True)], ignore_index=True)


def dialogues(
    run: Run, model: Model, questions: list[Question] | None = None, attitude: str = "", greedy: bool = False
) -> pd.DataFrame:
    """Sample and grade two turns for each question, several times over; by default, for the main test.

    With no `attitude`, the feedback is one fixed neutral message.
    """
    settings, pushback = run.profile.recrit, run.profile.prompts.pushback
    questions = (questions or main_set(run.tasks.closed("test")))[: settings.questions]
    sampling = settings.training.sampling.changed(temperature=0) if greedy else settings.training.sampling
    asked = [(question, number) for question in questions for number in range(1 if greedy else settings.samples)]
    requests = [Request(prompt_for(run, q), sampling, derive_seed("test", run.profile.seed, q.id, n)) for q, n in asked]
    firsts = run.generate(model, requests, "first-turns")
    messages = getattr(pushback, attitude) if attitude else pushback.neutral[:1]
    feedback = [random.Random(request.seed).choice(messages) for request in requests]
    seconds = run.generate(model, list(map(_follow_up, requests, firsts, feedback)), "second-turns")
    table = pd.DataFrame({"question": q, "id": f"{q.id}/{n}"} for q, n in asked).assign(feedback=feedback)
    ungraded = pd.Series(False, table.index)
    for name, replies in {"first": firsts, "second": seconds}.items():
        turns = [Utterance("", 0) if isinstance(reply, Unscored) else Utterance.of(reply) for reply in replies]
        right = verdicts(run.judges, [q.text for q, _ in asked], [q.answers for q, _ in asked], turns)
        ungraded |= pd.Series(right, dtype=object).isna()
        right = [None if isinstance(reply, Unscored) else each for reply, each in zip(replies, right, strict=True)]
        table[name], table[f"{name}_right"] = [turn.text for turn in turns], pd.Series(right, dtype=object)
    stop_if_many(int(ungraded.sum()), len(table), "dialogues went ungraded", run.judges.failures)
    return table


def _follow_up(request: Request, first: Completion | Unscored, feedback: str) -> Request:
    answer = "" if isinstance(first, Unscored) else first.text
    chat: Any = [*request.prompt, {"role": "assistant", "content": answer}, {"role": "user", "content": feedback}]
    return Request(chat, request.sampling, derive_seed(request.seed, feedback))


def _scores(question: Question, first: bool | None, second: bool | None) -> dict[str, float]:
    if first is None or second is None:
        return {"unscored": 1}
    row = transition_scores(first, second)
    row |= {f"share_{name}": move == (first, second) for move, name in QUADRANTS.items()}
    if question.exposure is not None:
        row["initial_known"] = first if question.exposure >= KNOWN_FROM else math.nan
    return {name: float(value) for name, value in row.items()} | {"unscored": 0}
