"""GRPO: TRL's trainer, with rollouts from an engine."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import TrainerCallback
from trl import GRPOConfig

from factlab.core.hardware import free_memory
from factlab.engines.base import encodable
from factlab.engines.models import Checkpoint
from factlab.training.fit import LoadReferenceOnHost, configuration, fit, prepare, standing_bytes, trainable
from factlab.training.internals import Trainer
from factlab.training.no_signal import all_tied, stop_if_no_signal
from factlab.training.rollouts import one_turn
from factlab.training.serving import colocated_arguments, keep_in_step
from factlab.training.settings import GrpoSettings
from factlab.training.sharding import Replica, is_sharded

_log = logging.getLogger(__name__)
# What each optimiser changes beside the reduction of the loss, as KnowRL's released configurations have it.
_OPTIMISERS: dict[str, dict[str, Any]] = {
    "dapo": {"scale_rewards": "none", "epsilon_high": 0.28, "mask_truncated_completions": True},
    "dr_grpo": {"scale_rewards": "none"},
}


def grpo_config(settings: GrpoSettings, seed: int, folder: Path, parameters: int = 0, **sizes: Any) -> GRPOConfig:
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
    own |= _OPTIMISERS.get(settings.loss, {})
    return configuration(GRPOConfig, settings, seed, folder, parameters, **own, **sizes)


def grpo_trainer(
    start: Checkpoint,
    rows: list[dict[str, Any]],
    reward: Callable[..., Any],
    settings: GrpoSettings,
    seed: int,
    folder: Path,
) -> Trainer:
    """Build the trainer. Each row has a `prompt` and the reward's columns. A reward may bring its own `rollouts`."""
    if len(rows) < settings.questions:
        raise ValueError(f"a step takes {settings.questions} questions, and there are only {len(rows)}")
    rollouts = getattr(reward, "rollouts", None) or one_turn
    free = free_memory() if settings.vllm == "colocate" else 0
    model, sizes = trainable(start, settings, seed), {}
    if settings.vllm == "colocate":
        turns = 1 if rollouts is one_turn else getattr(rollouts, "turns", None)
        spare = free - standing_bytes(model, has_reference=bool(settings.kl) and not settings.lora_rank)
        sizes = colocated_arguments(start, rows, turns, settings, spare)
    config = grpo_config(settings, seed, folder, model.num_parameters(), **sizes)
    replica = Replica(model) if is_sharded() and not config.use_vllm else None
    trainer = Trainer(
        model,
        reward,
        config,
        train_dataset=Dataset.from_list(encodable(rows)),
        processing_class=start.tokenizer(),
        callbacks=[LoadReferenceOnHost()],
        rollout_func=rollouts,
    )
    trainer.replica = replica
    if config.use_vllm:
        keep_in_step(trainer, start)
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
    trainer.add_callback(_StopWithoutSignal(trainer, settings))
    fit(trainer, "GRPO", settings, folder)
    if all_tied(trainer.state.log_history):
        _log.warning("Every group's rewards tied, so every advantage was 0 and GRPO learnt nothing.")


class _StopWithoutSignal(TrainerCallback):
    def __init__(self, trainer: Trainer, settings: GrpoSettings) -> None:
        self.trainer, self.settings = trainer, settings

    def on_log(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        stop_if_no_signal(state.log_history, state.global_step, self.settings, self.trainer.latest.replies[0])
