"""What each schedule of a dialogue's turns costs, and how often a group's rewards tie."""

from collections.abc import Mapping
from functools import partial
from typing import Any, get_args

import pandas as pd

from factlab.core.code import code_digest
from factlab.engines.base import Engine, Request, derive_seed
from factlab.engines.chat import encode
from factlab.engines.loop import wait
from factlab.methods.recrit.rollouts import Dialogues, utterances
from factlab.methods.recrit.training import model_name, starting_model, training_rows
from factlab.methods.recrit.turns import Schedule, Turn, roll_out
from factlab.methods.reward import Reward
from factlab.report.timing import timed
from factlab.run import Run

Rows = list[dict[str, Any]]


def time_schedules(run: Run, rewards: Mapping[str, Reward]) -> dict[str, pd.DataFrame]:
    """Roll the same batches out under each schedule, and score those rollouts with each reward.

    The tables are the times, the last batch's timeline, and whether each group ties.
    """
    start, batches = starting_model(run), _batches(run)

    def measure() -> dict[str, Rows]:
        engine = start.engine()
        jobs = {name: partial(_roll_out, run, engine, name) for name in get_args(Schedule)}
        times, results = timed(jobs, batches)
        lines = [line for name, played in results.items() for line in _timeline(name, played[-1])]
        rows = [row for batch in batches for row in batch]
        conversations = [turns for batch in results["asynchronous"] for turns in batch]
        groups = _ties(rewards, rows, conversations, run.profile.recrit.training.rollouts)
        return {"recrit_times": times, "recrit_timelines": lines, "recrit_groups": groups}

    inputs = [start, batches, run.profile.recrit, run.profile.prompts.pushback, code_digest(dict(rewards))]
    found = run.store.value("recrit-schedules", 2, inputs, measure)
    labels = {"model": model_name(run), "dataset": "rollouts", "seed": run.seed}
    return {name: pd.DataFrame(rows).assign(**labels) for name, rows in found.items()}


def _batches(run: Run) -> list[Rows]:
    """Return batches of training rows, each row repeated for its group, as a step of training has them."""
    training, rows = run.profile.recrit.training, training_rows(run)
    starts = range(0, training.questions * (run.profile.recrit.timed_batches + 1), training.questions)
    return [
        [rows[(at + n) % len(rows)] for n in range(training.questions) for _ in range(training.rollouts)]
        for at in starts
    ]


def _roll_out(run: Run, engine: Engine, schedule: Schedule, batch: Rows) -> list[list[Turn]]:
    """Sample one step's rollouts with nothing cached."""
    engine.forget()
    tokenizer = engine.tokenizer
    settings, sampling = run.profile.recrit.reward, run.profile.recrit.training.sampling
    requests = [
        Request(encode(tokenizer, Request(row["prompt"], sampling)), sampling, derive_seed(row["question"], number))
        for number, row in enumerate(batch)
    ]
    dialogues = Dialogues(settings=settings, pushback=run.profile.prompts.pushback)
    feedback = [dialogues.feedback(request.seed) for request in requests]
    return wait(roll_out(engine, tokenizer, requests, feedback, schedule, settings.finished_share))


def _timeline(schedule: str, conversations: list[list[Turn]]) -> Rows:
    zero = min(turns[0].started for turns in conversations)
    return [
        {"method": schedule, "rollout": row, "turn": number, "start": turn.started - zero, "end": turn.ended - zero}
        for row, turns in enumerate(conversations)
        for number, turn in enumerate(turns, 1)
    ]


def _ties(rewards: Mapping[str, Reward], rows: Rows, conversations: list[list[Turn]], size: int) -> Rows:
    columns: dict[str, Any] = {name: [row[name] for row in rows] for name in ("question", "answers")}
    columns["turns"] = [utterances(turns, len(turns)) for turns in conversations]
    groups = []
    for name, reward in rewards.items():
        totals = reward([""] * len(rows), **columns)
        for at in range(0, len(rows), size):
            is_tied = len(set(totals[at : at + size]) - {None}) < 2
            groups.append({"method": name, "id": at, "group": at, "tied": int(is_tied)})
    return groups
