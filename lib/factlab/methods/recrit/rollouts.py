"""ReCrit's rollouts: whole dialogues, sampled from the policy in training."""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

from factlab.core.settings import Settings
from factlab.engines.base import Completion
from factlab.engines.loop import wait
from factlab.methods.recrit.settings import Pushback, ReCritSettings
from factlab.methods.recrit.turns import Turn, roll_out


class Utterance(NamedTuple):
    """One turn, as the reward reads it."""

    text: str
    tokens: int
    cut_off: bool = False
    copied: bool = False  # never sampled: the schedule stopped, and the last turn stands in for it

    @classmethod
    def of(cls, reply: Completion) -> "Utterance":
        return cls(reply.text, reply.completion_tokens, reply.finish == "length")


class Dialogues(Settings):
    """A `rollout_func` for TRL. It is plain data, so that it can be rebuilt in each training process."""

    settings: ReCritSettings
    pushback: Pushback
    questioned: tuple[str, ...] | None = None  # the last message of each prompt that gets pushback; by default, all do

    @property
    def turns(self) -> int:
        """The most turns in a rollout, by which a colocated vLLM is sized."""
        return len(self.settings.turn_weights)

    def feedback(self, seed: int) -> list[str]:
        """Draw a message for each later turn. That happens before the answer, so it cannot hint at the right one."""
        rng, attitudes = random.Random(seed), [messages for _, messages in self.pushback]
        return [rng.choice(rng.choice(attitudes)) for _ in self.settings.turn_weights[1:]]

    def __call__(self, prompts: list[Any], trainer: Any) -> dict[str, Any]:
        """Sample dialogues, each as one completion with its feedback. TRL's mask carries each token's weight."""
        from factlab.training.rollouts import policy_of

        settings = self.settings
        with policy_of(trainer, prompts) as policy:
            feedback = [
                self.feedback(request.seed)
                if self.questioned is None or prompt[-1]["content"] in self.questioned
                else []
                for prompt, request in zip(prompts, policy.requests, strict=True)
            ]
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
            "turns": [utterances(turns, 1 + len(some)) for turns, some in zip(conversations, feedback, strict=True)],
        }


def utterances(turns: list[Turn], count: int) -> list[Utterance]:
    """Return `count` turns. If the schedule stopped early, copies of the last stand in for the rest."""
    said = [Utterance.of(turn.reply) for turn in turns]
    return said + [said[-1]._replace(copied=True)] * (count - len(said))


def _weighted(turns: list[Turn], weights: Sequence[float]) -> list[tuple[int, float]]:
    """Return the tokens after the prompt, with their weights in the loss. A copied turn has none."""
    tokens: list[tuple[int, float]] = []
    for turn, weight in zip(turns, weights, strict=False):
        tokens += [(token, 0.0) for token in turn.lead_in] if tokens else []
        tokens += [(token, weight / max(weights)) for token in turn.reply.token_ids]
    return tokens
