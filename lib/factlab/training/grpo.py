"""GRPO: TRL's trainer, with rollouts from the in-process engine."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from factlab.engines.base import Request, Sampling, derive_seed
from factlab.engines.chat import encode
from factlab.engines.local import LocalEngine
from factlab.engines.models import Checkpoint
from factlab.training.fit import arguments, fit, trainable
from factlab.training.settings import GrpoSettings

_log = logging.getLogger(__name__)


class Trainer(GRPOTrainer):
    """Equal rollouts are computed once, and unscored ones leave the loss. Both override private methods of TRL."""

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: torch.Tensor, attention_mask: torch.Tensor, *args: Any, **options: Any
    ) -> tuple[Any, ...]:
        distinct, source = torch.stack([input_ids, attention_mask], 1).unique(dim=0, return_inverse=True)
        logps, entropies, aux_loss = super()._get_per_token_logps_and_entropies(
            model, *distinct.unbind(1), *args, **options
        )
        return logps[source], None if entropies is None else entropies[source], aux_loss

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


def rollouts(prompts: list[Any], trainer: Any) -> dict[str, Any]:
    """TRL has already repeated each prompt for its group. Every copy gets its own seed, which a rerun repeats."""
    model, tokenizer, args = trainer.accelerator.unwrap_model(trainer.model), trainer.processing_class, trainer.args
    sampling = Sampling(max_tokens=args.max_completion_length, temperature=args.temperature)
    encoded = {str(prompt): prompt for prompt in prompts}
    encoded = {key: encode(tokenizer, Request(prompt, sampling)) for key, prompt in encoded.items()}
    ids = [encoded[str(prompt)] for prompt in prompts]
    place = (args.seed, trainer.state.global_step, trainer.accelerator.process_index)
    model.eval()
    requests = [Request(prompt, sampling, derive_seed(*place, row)) for row, prompt in enumerate(ids)]
    completions = LocalEngine(model, tokenizer).generate_all(requests)
    model.train()
    return {"prompt_ids": ids, "completion_ids": [each.token_ids for each in completions], "logprobs": None}


def grpo_trainer(
    start: Checkpoint,
    rows: list[dict[str, Any]],
    reward: Callable[..., Any],
    settings: GrpoSettings,
    seed: int,
    folder: Path,
) -> Trainer:
    """Each row has a `prompt`, and the columns that the reward needs."""
    if len(rows) < settings.questions:
        raise ValueError(f"a step takes {settings.questions} questions, and there are only {len(rows)}")
    config = GRPOConfig(
        **arguments(settings, seed, folder),
        per_device_train_batch_size=settings.questions * settings.rollouts // settings.micro_batches,
        gradient_accumulation_steps=settings.micro_batches,
        num_generations=settings.rollouts,
        max_completion_length=settings.max_tokens,
        temperature=settings.temperature,
        beta=settings.kl,
        loss_type=settings.loss,
        use_bias_correction_kl=False,
        disable_dropout=True,
    )
    return Trainer(
        trainable(start, settings, seed),
        reward,
        config,
        train_dataset=Dataset.from_list(rows),
        processing_class=start.tokenizer(),
        rollout_func=rollouts,
    )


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
    fit(trainer, "GRPO", folder)
    if all(entry.get("frac_reward_zero_std", 1) == 1 for entry in trainer.state.log_history):
        _log.warning("Every group's rewards tied, so every advantage was 0 and GRPO learnt nothing.")
