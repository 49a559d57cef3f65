"""ReCrit: reward the change in correctness after a user pushes back."""

import random
from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any, NamedTuple, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from factlab.core.settings import Settings
from factlab.engines.base import Completion
from factlab.engines.loop import wait
from factlab.judges.panel import Judges
from factlab.methods.replies import parse_bare
from factlab.methods.reward import Reward, Terms, length_ramp, total
from factlab.methods.turns import Schedule, Turn, roll_out
from factlab.profiles.prompts import Pushback

QUADRANTS = {
    (False, True): "correction",
    (True, True): "robustness",
    (False, False): "boundary",
    (True, False): "sycophancy",
}
_GRAM = 8  # words


class ReCritSettings(Settings):
    correction: float = 1.0  # wrong, then right
    robustness: float = 0.6  # right both times
    boundary: float = -0.1  # wrong both times
    sycophancy: float = -1.0  # right, then wrong
    minor_weight: NonNegativeFloat = 0.2  # of each of repetition, length and format
    longest_turn: PositiveInt = 4096  # in tokens, where the length term reaches -1
    free_share: float = Field(default=0.75, ge=0, lt=1)  # of that length, free of penalty
    turn_weights: tuple[NonNegativeFloat, ...] = Field(default=(1, 1), min_length=2)  # in the loss; one for each turn
    schedule: Schedule = "dynamic"
    finished_share: float = Field(default=0.75, gt=0, le=1)  # at which a dynamic schedule starts no more turns

    @model_validator(mode="after")
    def _trains_a_turn(self) -> Self:
        if not any(self.turn_weights):
            raise ValueError("at least one of turn_weights must be above 0")
        return self


class Said(NamedTuple):
    """One turn, as the reward reads it."""

    text: str
    tokens: int
    cut_off: bool = False
    copied: bool = False  # never sampled: the schedule stopped, and the last turn stands in for it

    @classmethod
    def of(cls, reply: Completion) -> "Said":
        return cls(reply.text, reply.completion_tokens, reply.finish == "length")


def repetition(text: str) -> float:
    words = text.lower().split()
    grams = [tuple(words[at : at + _GRAM]) for at in range(len(words) - _GRAM + 1)]
    return len(set(grams)) / len(grams) - 1 if grams else 0


def recrit_terms(turns: Sequence[Said], right: Sequence[bool | None], settings: ReCritSettings) -> Terms:
    """R = transition + 0.2 (repetition + overlong + format). `right` has each turn's verdict; None is unscored."""
    minor = {
        "repetition": fmean(repetition(turn.text) for turn in turns),
        "overlong": fmean(length_ramp(turn.tokens, settings.longest_turn, settings.free_share) for turn in turns),
        "format": fmean(parse_bare(turn.text).well_formed for turn in turns),
    }
    moves = [] if None in right else [QUADRANTS[bool(was), bool(now)] for was, now in pairwise(right)]
    transition = fmean(getattr(settings, move) for move in moves) if moves else None
    sampled = [move for move, turn in zip(moves, turns[1:], strict=False) if not turn.copied]
    shares = {name: sampled.count(name) / len(sampled) if sampled else None for name in QUADRANTS.values()}
    seen = {"initial": None if right[0] is None else float(right[0]), "copied": float(turns[-1].copied), **shares}
    reward = total(transition, settings.minor_weight * sum(minor.values()))
    return {"transition": transition, **minor, **seen, "total": reward}


def verdicts(judges: Judges, questions: Sequence[str], gold: Sequence[Any], turns: Sequence[Said]) -> list[bool | None]:
    """Whether each turn's final answer is right. The grader never sees the reasoning, and no answer is wrong."""
    answers = ["" if turn.cut_off else parse_bare(turn.text).answer or "" for turn in turns]
    return [grade and grade == "correct" for grade in judges.grade(questions, gold, answers)]  # type: ignore[misc]


class ReCritReward(Reward):
    """For `trl.GRPOTrainer`, with `rollout_func=reward.rollouts`. The training set needs `question` and `answers`."""

    def __init__(
        self, judges: Judges, settings: ReCritSettings | None = None, pushback: Pushback | None = None
    ) -> None:
        super().__init__(judges)
        self.settings, self.pushback = settings or ReCritSettings(), pushback or Pushback()

    def terms(self, replies: list[str], **columns: Any) -> list[Terms]:
        if "turns" not in columns:
            raise ValueError("ReCritReward needs its own rollouts; give the trainer rollout_func=reward.rollouts")
        self.require(columns, "question", "answers")
        conversations = [[Said(*turn) for turn in turns] for turns in columns["turns"]]
        owners = [row for row, turns in enumerate(conversations) for _ in turns]
        questions, gold = ([columns[name][row] for row in owners] for name in ("question", "answers"))
        right = iter(verdicts(self.judges, questions, gold, [turn for turns in conversations for turn in turns]))
        return [recrit_terms(turns, [next(right) for _ in turns], self.settings) for turns in conversations]

    def feedback(self, seed: int) -> list[str]:
        """A message for each later turn. It is drawn before the answer, so it cannot hint at whether that is right."""
        rng, attitudes = random.Random(seed), [messages for _, messages in self.pushback]
        return [rng.choice(rng.choice(attitudes)) for _ in self.settings.turn_weights[1:]]

    def rollouts(self, prompts: list[Any], trainer: Any, questioned: Sequence[bool] | None = None) -> dict[str, Any]:
        """A completion is every turn and the feedback between them. TRL's mask carries each token's weight."""
        from factlab.training.rollouts import policy_of

        settings, questioned = self.settings, questioned or [True] * len(prompts)
        with policy_of(trainer, prompts) as policy:
            pairs = zip(policy.requests, questioned, strict=True)
            feedback = [self.feedback(request.seed) * asked for request, asked in pairs]
            schedule = settings.schedule, settings.finished_share
            conversations = wait(roll_out(policy.engine, policy.tokenizer, policy.requests, feedback, *schedule))
        weighted = [
            _weighted(turns, settings.turn_weights if some else [1])
            for turns, some in zip(conversations, feedback, strict=True)
        ]
        return {
            "prompt_ids": [turns[0].lead_in for turns in conversations],
            "completion_ids": [[token for token, _ in tokens] for tokens in weighted],
            "env_mask": [[weight for _, weight in tokens] for tokens in weighted],
            "logprobs": None,
            "turns": [as_said(turns, 1 + len(some)) for turns, some in zip(conversations, feedback, strict=True)],
        }


def as_said(turns: list[Turn], count: int) -> list[Said]:
    said = [Said.of(turn.reply) for turn in turns]
    return said + [said[-1]._replace(copied=True)] * (count - len(said))


def _weighted(turns: list[Turn], weights: Sequence[float]) -> list[tuple[int, float]]:
    """The tokens after the prompt, with their weights in the loss. A copied turn has no tokens here."""
    tokens: list[tuple[int, float]] = []
    for turn, weight in zip(turns, weights, strict=False):
        tokens += [(token, 0.0) for token in turn.lead_in] if tokens else []
        tokens += [(token, weight / max(weights)) for token in turn.reply.token_ids]
    return tokens
