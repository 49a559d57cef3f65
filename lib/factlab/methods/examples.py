"""Choosing what to train on, in the ways that several methods share."""

from collections.abc import Sequence

from factlab.core.records import Question
from factlab.training.settings import SftSettings


def split_for_warm_start(
    questions: list[Question], warm_start: SftSettings | None
) -> tuple[list[Question], list[Question]]:
    """Return the questions for a warm start and those for RL, which must not ask what the model has just been told."""
    count = min(warm_start.steps * warm_start.batch, len(questions) // 2) if warm_start else 0
    return questions[:count], questions[count:]


def preference_pair(replies: Sequence[str], rewards: Sequence[float | None]) -> tuple[str, str] | None:
    """Return the best and the worst scored reply to one prompt, for DPO; or None if they tie."""
    ranked = sorted((reward, reply) for reply, reward in zip(replies, rewards, strict=True) if reward is not None)
    return (ranked[-1][1], ranked[0][1]) if ranked and ranked[-1][0] > ranked[0][0] else None
