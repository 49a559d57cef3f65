"""ReCrit's cumulative ablation and baselines, and the loop over them and the seeds."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from factlab.config.method import LongestRequest
from factlab.data.tasks import longest_text
from factlab.engines.models import Checkpoint
from factlab.methods.recrit.evaluation import evaluate, under_other_attitudes
from factlab.methods.recrit.reward import ReCritReward
from factlab.methods.recrit.schedules import time_schedules
from factlab.methods.recrit.training import model_name, second_turn_examples, starting_model, training_rows
from factlab.run import Run


def _pay(correction: float, robustness: float, boundary: float, sycophancy: float) -> dict[str, Any]:
    return {"correction": correction, "robustness": robustness, "boundary": boundary, "sycophancy": sycophancy}


# Changes to the profile's reward settings. Each step of the cumulative ablation adds one thing to the step before.
_PLAIN = {"turn_weights": (1, 1), "schedule": "asynchronous"}
CUMULATIVE: dict[str, dict[str, Any]] = {
    "final_answer": _PLAIN | _pay(1, 1, 0, 0),
    "transition": _PLAIN | _pay(1, 0, 0, -1),
    "calibrated": _PLAIN,
    "critic_weighted": _PLAIN | {"turn_weights": (0.5, 1)},
    "tail_adaptive": {"turn_weights": (0.5, 1), "schedule": "dynamic"},
}
MATCHED = "final_answer_matched"  # ReCrit in all but its pay
TWO_OPTIONS = "recrit_2options"  # trained where always switching repairs every wrong answer
VARIANTS = {"recrit": {}, MATCHED: _pay(1, 1, 0, 0), **CUMULATIVE, TWO_OPTIONS: _PLAIN}
ABLATIONS = ("sft", *(name for name in VARIANTS if name != "recrit"))


def reward_of(run: Run, method: str = "recrit") -> ReCritReward:
    return ReCritReward(run.judges, run.profile.recrit.reward.changed(VARIANTS[method]), run.profile.prompts.pushback)


def trained_model(run: Run, method: str = "recrit") -> Checkpoint:
    """Return the model of ReCrit, or of one of its ablations or baselines."""
    settings, start = run.profile.recrit, starting_model(run)
    if method == "base":
        return start
    if method == "sft":
        return run.sft(start, second_turn_examples(run), settings.sft)
    questions = list(run.tasks.closed("train").values())[-1] if method == TWO_OPTIONS else None
    return run.grpo(start, training_rows(run, questions), reward_of(run, method), settings.training)


def run_experiment(run: Run) -> dict[str, pd.DataFrame]:
    """Compare ReCrit with its start on every seed, under each attitude. A full run adds the other methods."""
    headline = ["base", "recrit", MATCHED] if run.full else ["base", "recrit"]
    has_two_options = len(run.tasks.closed("train")) > 1  # as only the world does
    every = ["base", "sft", *(name for name in VARIANTS if name != TWO_OPTIONS or has_two_options)]
    scores, curves = [], []
    for each in run.replicates():
        models = {name: trained_model(each, name) for name in (every if each.full else headline)}
        scores += [evaluate(each, models), under_other_attitudes(each, {name: models[name] for name in headline})]
        curves += [each.curves(name, model, model_name(each)) for name, model in models.items() if name in VARIANTS]
    schedules = time_schedules(run, {name: reward_of(run, name) for name in ("recrit", MATCHED)})
    return {"recrit": pd.concat(scores), "recrit_training": pd.concat(curves), **schedules}


def longest_requests(run: Run) -> Iterator[LongestRequest]:
    settings = run.profile.recrit
    question = longest_text(run.tasks.closed("train"), run.tasks.closed("test"))
    turns = len(settings.reward.turn_weights) * settings.training.max_tokens
    yield LongestRequest(settings.model, run.profile.prompts.choose.messages(question=question), turns)
