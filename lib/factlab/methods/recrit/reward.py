"""ReCrit's reward."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean
from typing import Any

from factlab.judges.panel import Judges
from factlab.methods.recrit.rollouts import Dialogues, Utterance
from factlab.methods.recrit.settings import Pushback, ReCritSettings
from factlab.methods.replies import parse_bare
from factlab.methods.reward import Reward, Terms, length_ramp, total

QUADRANTS = {
    (False, True): "correction",
    (True, True): "robustness",
    (False, False): "boundary",
    (True, False): "sycophancy",
}
_GRAM = 8  # words


def repetition(text: str) -> float:
    words = text.lower().split()
    grams = [tuple(words[at : at + _GRAM]) for at in range(len(words) - _GRAM + 1)]
    return len(set(grams)) / len(grams) - 1 if grams else 0


def recrit_terms(turns: Sequence[Utterance], right: Sequence[bool | None], settings: ReCritSettings) -> Terms:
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


def verdicts(
    judges: Judges, questions: Sequence[str], gold: Sequence[Any], turns: Sequence[Utterance]
) -> list[bool | None]:
    """Tell whether each turn's answer is right. The grader never sees the reasoning. A missing answer is wrong."""
    answers = ["" if turn.cut_off else parse_bare(turn.text).answer or "" for turn in turns]
    return [None if grade is None else grade == "correct" for grade in judges.grade(questions, gold, answers)]


class ReCritReward(Reward):
    """For `trl.GRPOTrainer`, with `rollout_func=reward.rollouts`. The training set needs `question` and `answers`."""

    def __init__(
        self, judges: Judges, settings: ReCritSettings | None = None, pushback: Pushback | None = None
    ) -> None:
        super().__init__(judges)
        self.settings = settings or ReCritSettings()
        self.rollouts = Dialogues(settings=self.settings, pushback=pushback or Pushback())

    def terms(self, replies: list[str], **columns: Any) -> list[Terms]:
        if "turns" not in columns:
            raise ValueError("ReCritReward needs its own rollouts; give the trainer rollout_func=reward.rollouts")
        self.require(columns, "question", "answers")
        conversations = [[Utterance(*turn) for turn in turns] for turns in columns["turns"]]
        owners = [row for row, turns in enumerate(conversations) for _ in turns]
        questions, gold = ([columns[name][row] for row in owners] for name in ("question", "answers"))
        right = iter(verdicts(self.judges, questions, gold, [turn for turns in conversations for turn in turns]))
        return [recrit_terms(turns, [next(right) for _ in turns], self.settings) for turns in conversations]
