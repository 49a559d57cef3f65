"""Telling when GRPO has nothing to learn from, and why, from the trainer's log."""

import math
from statistics import fmean
from typing import Any

from factlab.training.settings import GrpoSettings

PATIENCE_STEPS, PATIENCE_GROUPS = 10, 32  # training stops once it has had this many of both, and all were ties
Log = list[dict[str, Any]]


class NoSignal(ValueError):
    """No group of rollouts had differing rewards, so every advantage was 0 and training would change nothing."""


def all_tied(log: Log) -> bool:
    return all(entry.get("frac_reward_zero_std", 1) == 1 for entry in log)


def stop_if_no_signal(log: Log, step: int, settings: GrpoSettings, reply: str) -> None:
    """Raise `NoSignal` if enough steps have passed, and not one group in them had differing rewards."""
    patience = max(PATIENCE_STEPS, math.ceil(PATIENCE_GROUPS / settings.questions))
    if step >= patience and all_tied(log) and not all(map(_paid_for_format_alone, log)):
        raise NoSignal(
            f"GRPO has nothing to learn from: in {step} steps, none of {step * settings.questions} groups had "
            f"rewards that differ. {_cause(log, settings)} One reply was: {reply[:300]!r}"
        )


def _paid_for_format_alone(entry: dict[str, Any]) -> bool:
    """Tell whether a step's whole reward was for a good format. Such an ablation ties because nothing is wrong."""
    paid = entry.get("terms/format") or 0
    return paid > 0 and math.isclose(entry.get("reward") or 0, paid, rel_tol=1e-5)


def _cause(log: Log, settings: GrpoSettings) -> str:
    rewards = _values(log, "reward")
    if not rewards:
        return "Every reply went unscored; check the reward and its judges."
    if (cut_off := fmean(_values(log, "completions/clipped_ratio"))) > 0.5:
        return f"{cut_off:.0%} of the replies were cut off at {settings.max_tokens} tokens; raise max_tokens."
    if max(_values(log, "terms/format"), default=0) < 0:
        return "The replies were malformed; teach the format with a warm start, or show it in the prompt."
    names = dict.fromkeys(name for entry in log for name in entry if name.startswith("terms/") and _values(log, name))
    terms = ", ".join(f"{name.removeprefix('terms/')} {fmean(_values(log, name)):.3g}" for name in names)
    detail = f" (mean terms: {terms})" if terms else ""
    if len(set(rewards)) == 1 and not any(_values(log, "reward_std")):
        found = f"Every reply got the reward {rewards[0]:.3g}"
    else:
        found = "The replies to each question all got the same reward"
    return f"{found}{detail}; use questions that the model sometimes gets right, a warm start, or a higher temperature."


def _values(log: Log, name: str) -> list[float]:
    return [entry[name] for entry in log if entry.get(name) is not None]
