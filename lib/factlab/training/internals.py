"""Every use that training makes of another library's private names. tests/training/test_internals.py holds each."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import torch
from trl import DPOTrainer, GRPOTrainer
from trl.kernels import ChunkedLogProbFunction
from trl.trainer import utils

_MEANS_OVER_ROLLOUTS = ("grpo", "dr_grpo", "sapo", "luspo")  # TRL's losses that divide by the number of rollouts


def attention_name(config: Any) -> str:
    """Return the name of a model's attention function. transformers has a public setter, but no getter."""
    return config._attn_implementation


def keep_to_one_device(config: Any) -> None:
    """Train on one GPU however many this process sees. The Trainer would choose DataParallel, which TRL refuses."""
    config._n_gpu = min(config.n_gpu, 1)


def leave_weights_to_callbacks(trainer: Any) -> None:
    """Have a resuming trainer read only its count of steps and its log. It would look for pickles under FSDP."""
    trainer._load_from_checkpoint = lambda *_: None


@dataclass(frozen=True)
class HeadCall:
    """The arguments with which TRL's fused head calls its kernel, in their order."""

    hidden: torch.Tensor
    weight: torch.Tensor
    bias: torch.Tensor | None
    targets: torch.Tensor
    temperature: float
    tile: int
    softcap: float | None
    logit_scale: float
    outputs: tuple[str, ...]
    support_ids: torch.Tensor | None
    score_ids: torch.Tensor | None
    vocab_size: int | None

    @property
    def is_plain(self) -> bool:
        """Whether the logits are just a scaled product, and only the usual results are wanted."""
        extras = (self.bias, self.softcap, self.support_ids, self.score_ids, self.vocab_size)
        return all(each is None for each in extras) and "log_sum_sq_probs" not in self.outputs

    def run(self) -> tuple[Any, ...]:
        """Call TRL's own kernel."""
        return ChunkedLogProbFunction.apply(*vars(self).values())


@contextmanager
def head_kernel(kernel: Callable[[HeadCall], Any]) -> Iterator[None]:
    """Give TRL's fused head another kernel for a while."""
    usual = utils._ChunkedLogProbFunction
    utils._ChunkedLogProbFunction = SimpleNamespace(apply=lambda *arguments: kernel(HeadCall(*arguments)))
    try:
        yield
    finally:
        utils._ChunkedLogProbFunction = usual


class PairTrainer(DPOTrainer):
    """TRL's DPO trainer, on rows that come as tokens: `prompt_ids`, `chosen_ids` and `rejected_ids`."""

    def _prepare_dataset(self, dataset: Any, *_: Any) -> Any:
        return dataset  # TRL's own would double a template's first token, and end a turn with the wrong one


@dataclass(frozen=True)
class Scored:
    """What the reward was given in one process, and what it returned."""

    completions: list[Any]
    columns: dict[str, list[Any]]
    rewards: torch.Tensor  # NaN where a rollout is unscored

    @property
    def replies(self) -> list[str]:
        return [each if isinstance(each, str) else each[-1].get("content", "") for each in self.completions]


class Trainer(GRPOTrainer):
    """TRL's GRPO trainer, except that an unscored or masked rollout leaves the loss, and every mean in it."""

    beta: float
    latest: Scored
    replica: Any = None  # of a sharded policy, to sample from without vLLM
    _rollout_scale = 1.0  # all rollouts, over those that are trained on
    _pass_scale = 1.0  # all backward passes, over those with a rollout that is trained on

    def roll_out(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        """Sample and score a group for each row, and return the batch that `compute_loss` takes, in one pass."""
        self.model.train()
        self.current_gradient_accumulation_steps = 1
        batch = self._generate_and_score_completions([dict(row) for row in rows for _ in range(self.num_generations)])
        self._count_trained([batch])
        return batch

    def _calculate_rewards(
        self, inputs: list[dict[str, Any]], prompts: list[Any], completions: list[Any], completion_ids: list[Any]
    ) -> torch.Tensor:
        rewards = super()._calculate_rewards(inputs, prompts, completions, completion_ids)  # from every process
        groups = rewards.view(-1, self.num_generations)
        differ = groups.nan_to_num(-torch.inf).amax(dim=1) > groups.nan_to_num(torch.inf).amin(dim=1)
        self._tied_share = (~differ).float().mean().item()
        names = [name for name in inputs[0] if name not in ("prompt", "completion", "completion_ids")]
        columns = {"prompts": prompts, "completion_ids": completion_ids}
        columns |= {name: [row[name] for row in inputs] for name in names}
        first = self.accelerator.process_index * len(inputs)
        self.latest = Scored(completions, columns, rewards[first : first + len(inputs), 0])
        return rewards

    def _generate_and_score_completions(self, inputs: list[dict[str, Any]]) -> dict[str, Any]:
        batch = super()._generate_and_score_completions(inputs)
        batch["completion_mask"] = batch["completion_mask"] * ~self.latest.rewards.isnan()[:, None]
        batch["num_items_in_batch"] = self.accelerator.gather(token_weights(batch).sum()).sum()
        self._metrics["train"]["frac_reward_zero_std"][-1] = self._tied_share  # TRL takes an unscored group for untied
        return batch

    def _prepare_inputs(self, generation_batch: Any) -> dict[str, Any]:
        earlier = self._buffered_inputs
        inputs = super()._prepare_inputs(generation_batch)
        if self._buffered_inputs is not earlier:
            self._count_trained(self._buffered_inputs)
        return inputs

    def _count_trained(self, passes: list[dict[str, Any]]) -> None:
        trained = torch.stack([token_weights(batch).sum(dim=1) > 0 for batch in passes])
        trained = self.accelerator.gather(trained.int())  # pass of any process, rollout
        self._rollout_scale = trained.numel() / max(trained.sum().item(), 1)
        self._pass_scale = len(trained) / max(trained.any(dim=1).sum().item(), 1)

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> torch.Tensor:
        """Undo the share that empty rollouts and passes have in TRL's means.

        The entropy bonus and BNPO's loss are means over passes. The other losses are linear in the advantages and
        the KL weight, which therefore carry their own scale.
        """
        wanted = self._rollout_scale if self.loss_type in _MEANS_OVER_ROLLOUTS else 1.0
        scale = 1.0 if self.loss_type == "bnpo" else wanted / self._pass_scale
        beta, self.beta = self.beta, self.beta * scale
        try:
            loss = super()._compute_loss(model, inputs | {"advantages": inputs["advantages"] * scale})
        finally:
            self.beta = beta
        return loss * self._pass_scale


def token_weights(batch: dict[str, Any]) -> torch.Tensor:
    """Return each completion token's weight in the loss, from one of the trainer's batches."""
    return batch["completion_mask"] * batch.get("tool_mask", 1)
