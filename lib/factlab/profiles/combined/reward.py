"""One reward for rows of several tasks."""

from collections.abc import Collection
from typing import Any

from factlab.methods.recrit import ReCritReward
from factlab.methods.reward import Reward, Terms


class CombinedReward(Reward):
    """A row's `task` column names its reward. Advantages are by group, so the rewards' scales never mix.

    A row of any other task earns nothing. Only the KL term acts on it, and keeps the policy as it was there.
    """

    def __init__(self, rewards: dict[str, Reward], recrit: ReCritReward, questioned: Collection[str]) -> None:
        """`questioned` has the last message of each prompt that gets pushback."""
        super().__init__(recrit.judges)
        self.rewards = {**rewards, "recrit": recrit}
        self.rollouts = recrit.rollouts.changed(questioned=sorted(set(questioned)))

    def terms(self, replies: list[str], **columns: Any) -> list[Terms]:
        found: dict[int, Terms] = {}
        for task, reward in self.rewards.items():
            rows = [row for row, name in enumerate(columns["task"]) if name == task]
            own = {name: [values[row] for row in rows] for name, values in columns.items() if isinstance(values, list)}
            for row, terms in zip(rows, reward.terms([replies[row] for row in rows], **own), strict=True):
                found[row] = {task: terms["total"], "total": terms["total"]}
        return [found.get(row, {"total": 0.0}) for row in range(len(replies))]
