"""GRPO: TRL's trainer, with rollouts from an engine."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from factlab.engines.models import Checkpoint
from factlab.training.fit import arguments, fit, prepare, trainable
from factlab.training.rollouts import one_turn
from factlab.training.settings import GrpoSettings

_log = logging.getLogger(__name__)
# What each optimiser changes beside the reduction of the loss, as KnowRL's released configurations have it.
_OPTIMISERS: dict[str, dict[str, Any]] = {
    "dapo": {"scale_rewards": "none", "epsilon_high": 0.28, "mask_truncated_completions": True},
    "dr_grpo": {"scale_rewards": "none"},
}


class Trainer(GRPOTrainer):
    """An unscored rollout leaves the loss, its KL term included. This overrides private methods of TRL."""

    def _calculate_rewards(self, inputs: list[dict[str, Any]], *args: Any) -> torch.Tensor:
        rewards = super()._calculate_rewards(inputs, *args)  # gathered from every process
        first = self.accelerator.process_index * len(inputs)
        self._scored = ~rewards[first : first + len(inputs)].isnan().all(dim=1, keepdim=True)
        return rewards

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        batch = super()._generate_and_score_completions(inputs)
        batch["completion_mask"] = batch["completion_mask"] * self._scored
        trained = batch["completion_mask"] * batch.get("tool_mask", 1)
        batch["num_items_in_batch"] = self.accelerator.gather(trained.sum()).sum()
        return batch


def grpo_config(settings: GrpoSettings, seed: int, folder: Path, parameters: int = 0) -> GRPOConfig:
    own = {
        "num_generations": settings.rollouts,
        "max_completion_length": settings.max_tokens,
        "temperature": settings.temperature,
        "beta": settings.kl,
        "entropy_coef": settings.entropy,
        "loss_type": settings.loss,
        "use_vllm": bool(settings.vllm),
        "vllm_mode": settings.vllm or "colocate",
        "vllm_importance_sampling_correction": False,
        "use_bias_correction_kl": False,
        "disable_dropout": True,
    }
    return GRPOConfig(**arguments(settings, seed, folder, parameters, **own, **_OPTIMISERS.get(settings.loss, {})))


def grpo_trainer(
    start: Checkpoint,
    rows: list[dict[str, Any]],
    reward: Callable[..., Any],
    settings: GrpoSettings,
    seed: int,
    folder: Path,
) -> Trainer:
    """Each row has a `prompt`, and the columns that the reward needs. A reward may bring its own `rollouts`."""
    if len(rows) < settings.questions:
        raise ValueError(f"a step takes {settings.questions} questions, and there are only {len(rows)}")
    model = trainable(start, settings, seed)
    trainer = Trainer(
        model,
        reward,
        grpo_config(settings, seed, folder, model.num_parameters()),
        train_dataset=Dataset.from_list(rows),
        processing_class=start.tokenizer(),
        rollout_func=getattr(reward, "rollouts", one_turn),
    )
    return prepare(trainer)


def train_grpo(
    start: Checkpoint,
    rows: list[dict[str, Any]],
    reward: Callable[..., Any],
    settings: GrpoSettings,
    seed: int,
    folder: Path,
) -> None:
    trainer = grpo_trainer(start, rows, reward, settings, seed, folder)
    if hasattr(reward, "policy"):  # a reward that reads the model in training
        reward.policy = trainer.model
    fit(trainer, "GRPO", settings, folder)
    if all(entry.get("frac_reward_zero_std", 1) == 1 for entry in trainer.state.log_history):
        _log.warning("Every group's rewards tied, so every advantage was 0 and GRPO learnt nothing.")
