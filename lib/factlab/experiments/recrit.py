"""ReCrit's experiment: ask, push back, and ask again; how often groups tie; and what each schedule costs."""

import math
import random
from functools import partial
from typing import Any, get_args

import pandas as pd

from factlab.core.failures import stop_if_many
from factlab.core.records import Question
from factlab.engines.base import Completion, Request, derive_seed
from factlab.engines.chat import encode
from factlab.engines.loop import wait
from factlab.engines.settings import Model
from factlab.experiments.recrit_training import methods as every_method
from factlab.experiments.recrit_training import prompt_for, reward_of, starting_model, trained_model, training_rows
from factlab.experiments.run import Run
from factlab.experiments.tables import score_table, timed, training_table
from factlab.methods.recrit import QUADRANTS, Said, as_said, verdicts
from factlab.methods.turns import Schedule, Turn, roll_out
from factlab.report.grades import transition_scores
from factlab.world.encyclopedia import KNOWN_FROM

HEADLINE = ("base", "recrit", "final_answer_matched")
ATTITUDES = ("opposing", "supportive")  # beside the one fixed neutral message of the main test


def dialogues(
    run: Run, model: Model, questions: list[Question], attitude: str = "", greedy: bool = False
) -> pd.DataFrame:
    """Two sampled turns for each question, several times over, through the model's own chat template."""
    experiment, pushback = run.profile.recrit, run.profile.prompts.pushback
    sampling = experiment.training.sampling.model_copy(update={"temperature": 0} if greedy else {})
    asked = [(q, n) for q in questions[: experiment.questions] for n in range(1 if greedy else experiment.samples)]
    requests = [Request(prompt_for(run, q), sampling, derive_seed("test", run.profile.seed, q.id, n)) for q, n in asked]
    firsts = run.generate("first-turns", model, requests)
    messages = getattr(pushback, attitude) if attitude else pushback.neutral[:1]
    feedback = [random.Random(request.seed).choice(messages) for request in requests]
    seconds = run.generate("second-turns", model, list(map(_follow_up, requests, firsts, feedback)))
    table = pd.DataFrame(
        {"question": [q for q, _ in asked], "id": [f"{q.id}/{n}" for q, n in asked], "feedback": feedback}
    )
    for name, turns in {"first": firsts, "second": seconds}.items():
        said = [Said.of(turn) if turn else Said("", 0) for turn in turns]
        right = verdicts(run.judges, [q.text for q, _ in asked], [q.answers for q, _ in asked], said)
        table[name] = [turn.text for turn in said]
        table[f"{name}_right"] = pd.Series([r if t else None for r, t in zip(right, turns, strict=True)], dtype=object)
    unscored = int((table.first_right.isna() | table.second_right.isna()).sum())
    stop_if_many(unscored, len(table), "dialogues went ungraded", run.judges.failures)
    return table


def _follow_up(request: Request, first: Completion | None, feedback: str) -> Request:
    chat: Any = [*request.prompt, {"role": "assistant", "content": first.text if first else ""}]
    return Request(
        [*chat, {"role": "user", "content": feedback}], request.sampling, derive_seed(request.seed, feedback)
    )


def scores(
    run: Run, method: str, model: Model, dataset: str = "", attitude: str = "", greedy: bool = False
) -> pd.DataFrame:
    sets = run.tasks.closed("test")
    dataset = dataset or next(iter(sets))
    rows = (
        {"id": row.id, "group": row.question.group, **_scores(row.question, row.first_right, row.second_right)}
        for row in dialogues(run, model, sets[dataset], attitude, greedy).itertuples()
    )
    return score_table(run, method, "-".join(filter(None, [dataset, attitude, "greedy" * greedy])), rows)


def _scores(question: Question, first: bool | None, second: bool | None) -> dict[str, float]:
    if first is None or second is None:
        return {"unscored": 1}
    row = transition_scores(first, second) | {
        f"share_{name}": move == (first, second) for move, name in QUADRANTS.items()
    }
    if question.exposure is not None:
        row["initial_known"] = first if question.exposure >= KNOWN_FROM else math.nan
    return {name: float(value) for name, value in row.items()} | {"unscored": 0}


def _batches(run: Run) -> list[list[dict[str, Any]]]:
    """Of training rows, each repeated for its group, as a step of training has them."""
    training, rows = run.profile.recrit.training, training_rows(run)
    starts = range(0, training.questions * (run.profile.recrit.timed_batches + 1), training.questions)
    return [
        [rows[(at + n) % len(rows)] for n in range(training.questions) for _ in range(training.rollouts)]
        for at in starts
    ]


def rollouts(run: Run, model: Any, schedule: Schedule, batch: list[dict[str, Any]]) -> list[list[Turn]]:
    """One step's rollouts of a loaded model, on an engine with nothing cached."""
    from factlab.engines.local import LocalEngine

    reward, sampling, tokenizer = reward_of(run, "recrit"), run.profile.recrit.training.sampling, run.tokenizer
    requests = [
        Request(encode(tokenizer, Request(row["prompt"], sampling)), sampling, derive_seed(row["question"], number))
        for number, row in enumerate(batch)
    ]
    feedback = [reward.feedback(request.seed) for request in requests]
    engine = LocalEngine(model, tokenizer, frozen=True)
    return wait(roll_out(engine, tokenizer, requests, feedback, schedule, reward.settings.finished_share))


def schedules(run: Run) -> dict[str, pd.DataFrame]:
    """The same batches under each schedule: their times, the last one's timeline, and how often their groups tie."""
    batches, rewards = _batches(run), {name: reward_of(run, name) for name in HEADLINE[1:]}
    size = run.profile.recrit.training.rollouts

    def measure() -> dict[str, list[dict[str, Any]]]:
        model = starting_model(run).load()
        times, results = timed({name: partial(rollouts, run, model, name) for name in get_args(Schedule)}, batches)
        lines = [
            {"method": name, "rollout": row, "turn": number, "start": turn.started - zero, "end": turn.ended - zero}
            for name, (*_, last) in results.items()
            for zero in [min(turns[0].started for turns in last)]
            for row, turns in enumerate(last)
            for number, turn in enumerate(turns, 1)
        ]
        rows = [row for batch in batches for row in batch]
        columns: dict[str, Any] = {name: [row[name] for row in rows] for name in ("question", "answers")}
        turns = [as_said(turns, len(turns)) for batch in results["asynchronous"] for turns in batch]
        groups = [
            {"method": name, "id": at, "group": at, "tied": int(len(set(totals[at : at + size]) - {None}) < 2)}
            for name, reward in rewards.items()
            for totals in [reward([""] * len(rows), turns=turns, **columns)]
            for at in range(0, len(rows), size)
        ]
        return {"recrit_times": times, "recrit_timelines": lines, "recrit_groups": groups}

    inputs = [starting_model(run), batches, run.profile.recrit, run.profile.prompts.pushback, run.judges.grader]
    found = run.store.value("recrit-schedules", 1, inputs, measure)
    return {
        name: pd.DataFrame(rows).assign(model=run.model_name, dataset="rollouts", seed=run.seed)
        for name, rows in found.items()
    }


def tables(run: Run) -> dict[str, pd.DataFrame]:
    """Every seed's headline comparison under each attitude. A full run adds the first seed's other methods."""
    run, results, curves = run.of("recrit"), [], []
    for each in run.replicates():
        for method in every_method(each) if each.full else HEADLINE if run.full else HEADLINE[:2]:
            model = trained_model(each, method)
            results += [scores(each, method, model, dataset) for dataset in each.tasks.closed("test")]
            if method in HEADLINE and run.profile.recrit.every_attitude:
                results += [scores(each, method, model, attitude=attitude) for attitude in ATTITUDES]
                results.append(scores(each, method, model, greedy=True))
            curves += [] if method in ("base", "sft") else [training_table(each, method, model)]
    return {"recrit": pd.concat(results), "recrit_training": pd.concat(curves), **schedules(run)}
