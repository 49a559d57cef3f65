"""One real group or preference pair, with the trainer's own numbers, to hold a calculation by hand against.

The trainer runs in float32 unless the checkpoint asks for bfloat16, so that the two agree to several digits.
A large model could not train so on one device. It gets a small adapter, bfloat16 and a small group, and waits on the
host between calls.
"""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from typing import Any, TypeVar

import torch
from accelerate.utils import send_to_device
from torch.utils.checkpoint import checkpoint

from factlab.core.hardware import device, has_bf16, release_memory
from factlab.core.prompts import Messages
from factlab.engines.models import Checkpoint
from factlab.engines.pool import room_for_training
from factlab.engines.sizing import parameter_count
from factlab.training.dpo import dpo_trainer
from factlab.training.grpo import grpo_trainer
from factlab.training.internals import Trainer, token_weights
from factlab.training.settings import DpoSettings, GrpoSettings, TrainSettings

TRIES = 8  # questions, for each group whose rewards should differ
LARGE_MODEL = 1e9  # parameters
MOST_IF_LARGE = {"rollouts": 4, "max_tokens": 1024}
_NO_KL = 1e-30  # TRL keeps a reference policy only if the KL weight is above 0
S = TypeVar("S", bound=TrainSettings)


@dataclass(frozen=True, kw_only=True)
class _Inspected:
    reference_logprobs: torch.Tensor
    rewards: torch.Tensor
    loss: float
    gradient_norm: float  # before clipping
    _policy: "_Policy" = field(repr=False)
    _forward: Callable[[], torch.Tensor] = field(repr=False)

    @property
    def tolerance(self) -> float:
        """The share by which a calculation by hand may differ from the loss and its gradient, at this precision."""
        return 0.1 if self._policy.in_bfloat16 else 0.01

    def logprobs(self) -> torch.Tensor:
        """Run a plain forward pass of the policy. The result is differentiable, and shaped like the reference's."""
        with self._policy.on_device():
            return self._forward()

    def gradient_norm_of(self, loss: torch.Tensor) -> float:
        """Return the norm of a loss's gradient over the weights in training, and change none of them."""
        with self._policy.on_device():
            return self._policy.gradient_norm(loss)


@dataclass(frozen=True, kw_only=True)
class Group(_Inspected):
    """One question's rollouts. An unscored one has the reward NaN, the advantage 0 and no weight.

    With `r = rewards`, `w = weights`, `ref = reference_logprobs` and `logp = logprobs()`, over scored rollouts:

        A = (r - r.mean()) / (r.std() + 1e-4)
        ratio, kl = (logp - logp.detach()).exp(), (ref - logp).exp() - (ref - logp) - 1
        loss = ((w * (-ratio * A[:, None] + settings.kl * kl)).sum(1) / w.sum(1).clamp(min=1)).sum() / w.any(1).sum()
    """

    row: dict[str, Any]
    replies: list[str]
    completions: list[Any]  # the replies as TRL hands them to a reward
    columns: dict[str, list[Any]]  # the reward's other keywords that have a value for each rollout
    advantages: torch.Tensor
    weights: torch.Tensor  # rollout, token


@dataclass(frozen=True, kw_only=True)
class Pair(_Inspected):
    """One preference pair. Each tensor has the chosen reply's value and then the rejected one's.

    rewards = settings.beta * (logprobs() - reference_logprobs)
    loss = -logsigmoid(rewards[0] - rewards[1]) - settings.nll_weight * logprobs()[0] / tokens[0]
    """

    prompt: str
    chosen: str
    rejected: str
    tokens: torch.Tensor  # the end token included


def inspect_grpo(
    start: Checkpoint,
    rows: list[dict[str, Any]],
    reward: Callable[..., Any],
    settings: GrpoSettings,
    seed: int = 0,
    updates: int = 2,
) -> Group:
    """Train on the first `updates` groups whose rewards differ, and return the next such group, or the last tried.

    The loss is always `grpo`, with no entropy bonus.
    """
    plain = {"questions": 1, "loss": "grpo", "entropy": 0, "vllm": None, "kl": settings.kl or _NO_KL}
    is_large = _is_large(start)
    start, settings = _in_one_pass(start, settings, plain, is_large)
    rows = rows[: TRIES * (updates + 1)]
    with _quiet_folder() as folder, room_for_training():
        trainer = grpo_trainer(start, rows, reward, settings, seed, folder)
        policy = _Policy(trainer, is_large)
        _begin(trainer)
        order = cycle(range(len(rows)))
        for _ in range(updates):
            _update(trainer, _untied_group(trainer, order)[1])
        index, batch = _untied_group(trainer, order)
        loss, gradient_norm = _last_loss(trainer, policy, batch)
    ids = torch.cat([batch["prompt_ids"], batch["completion_ids"]], dim=1)
    return Group(
        row=rows[index],
        replies=trainer.latest.replies,
        completions=trainer.latest.completions,
        columns=trainer.latest.columns,
        rewards=trainer.latest.rewards.cpu(),
        advantages=batch["advantages"].cpu(),
        weights=token_weights(batch).float().cpu(),
        reference_logprobs=(batch["ref_per_token_logps"] * batch["completion_mask"]).cpu(),
        loss=loss,
        gradient_norm=gradient_norm,
        _policy=policy,
        _forward=lambda: policy.logprobs(ids, batch["completion_mask"], settings.temperature),
    )


def inspect_dpo(
    start: Checkpoint, pairs: list[tuple[Messages, str, str]], settings: DpoSettings, seed: int = 0, updates: int = 2
) -> Pair:
    """Train on the first `updates` pairs, one at a time, and return the next."""
    is_large = _is_large(start)
    start, settings = _in_one_pass(start, settings, {"batch": 1}, is_large)
    with _quiet_folder() as folder, room_for_training():
        trainer = dpo_trainer(start, pairs[: TRIES * (updates + 1)], settings, seed, folder)
        policy = _Policy(trainer, is_large)
        _begin(trainer)
        rows = list(islice(cycle(trainer.train_dataset), updates + 1))
        *earlier, batch = (send_to_device(trainer.data_collator([row]), trainer.model.device) for row in rows)
        in_reply = batch["completion_mask"][:, 1:]

        def logprobs() -> torch.Tensor:
            return policy.logprobs(batch["input_ids"], in_reply).sum(dim=1)

        with torch.no_grad():
            reference = logprobs()  # since the policy is still the reference
        for each in earlier:
            _update(trainer, each)
        trainer.log({})  # which clears the metrics, so that the next entry has this pair's alone
        loss, gradient_norm = _last_loss(trainer, policy, batch)
        trainer.log({})
    logged = trainer.state.log_history[-1]
    return Pair(
        prompt=rows[-1]["question"],
        chosen=rows[-1]["chosen"],
        rejected=rows[-1]["rejected"],
        tokens=in_reply.sum(dim=1).cpu(),
        rewards=torch.tensor([logged["rewards/chosen"], logged["rewards/rejected"]]),
        reference_logprobs=reference,
        loss=loss,
        gradient_norm=gradient_norm,
        _policy=policy,
        _forward=logprobs,
    )


def _is_large(start: Checkpoint) -> bool:
    return parameter_count(start.config()) >= LARGE_MODEL


def _in_one_pass(start: Checkpoint, settings: S, changes: dict[str, Any], is_large: bool) -> tuple[Checkpoint, S]:
    """Strip the settings of all that the hand formula leaves out, and choose the precision."""
    in_bfloat16 = start.dtype == "bfloat16" or (is_large and start.dtype == "auto" and has_bf16())
    plain = {"micro_batches": 1, "report_to": "none", "trl": {"bf16": in_bfloat16}}
    if is_large:
        plain |= {name: min(value, MOST_IF_LARGE[name]) for name, value in settings if name in MOST_IF_LARGE}
        plain |= {"lora_rank": 8}
    start = start.model_copy(update={"dtype": "bfloat16" if in_bfloat16 else "float32"})
    return start, settings.model_copy(update=plain | changes)


@contextmanager
def _quiet_folder() -> Iterator[Path]:
    """Give a trainer a folder that is thrown away, and keep TRL's warnings back meanwhile."""
    logger = logging.getLogger("trl")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
    finally:
        logger.setLevel(level)


def _begin(trainer: Any) -> None:
    trainer.model.train()
    trainer.create_optimizer()
    if trainer.args.gradient_checkpointing:
        trainer.model.gradient_checkpointing_enable()


def _untied_group(trainer: Trainer, order: Iterator[int]) -> tuple[int, dict[str, Any]]:
    for index in islice(order, TRIES):
        batch = trainer.roll_out([trainer.train_dataset[index]])
        if batch["advantages"].any():
            break
    return index, batch


def _loss(trainer: Any, batch: dict[str, Any]) -> torch.Tensor:
    with trainer.accelerator.autocast():
        return trainer.compute_loss(trainer.model, batch)


def _update(trainer: Any, batch: dict[str, Any]) -> None:
    _loss(trainer, batch).backward()
    torch.nn.utils.clip_grad_norm_(trainer.model.parameters(), trainer.args.max_grad_norm)
    trainer.optimizer.step()
    trainer.optimizer.zero_grad()
    trainer.state.global_step += 1


def _last_loss(trainer: Any, policy: "_Policy", batch: dict[str, Any]) -> tuple[float, float]:
    """Return a batch's loss and the norm of its gradient, and then leave the device to other work."""
    loss = _loss(trainer, batch)
    loss, gradient_norm = loss.item(), policy.gradient_norm(loss)
    trainer.optimizer.state.clear()
    policy.move("cpu")
    return loss, gradient_norm


class _Policy:
    """A trainer's model, for plain passes."""

    def __init__(self, trainer: Any, is_large: bool) -> None:
        self.model, self.autocast = trainer.model, trainer.accelerator.autocast
        self.is_large, self.in_bfloat16 = is_large, trainer.args.bf16

    def move(self, where: str) -> None:
        """Move a large model's frozen weights. The adapter stays, since a gradient must find it where it was."""
        for weight in self.model.parameters() if self.is_large else ():
            if not weight.requires_grad:
                weight.data = weight.data.to(where)
        release_memory()

    @contextmanager
    def on_device(self) -> Iterator[None]:
        self.move(device())
        try:
            yield
        finally:
            self.move("cpu")

    def logprobs(self, ids: torch.Tensor, present: torch.Tensor, temperature: float = 1) -> torch.Tensor:
        """Score the last tokens of rows that are padded on the right, with 0 wherever `present` is 0."""
        length = present.shape[1]

        def score(rows: torch.Tensor) -> torch.Tensor:
            with self.autocast():
                logits = self.model(input_ids=rows[:, :-1], logits_to_keep=length, use_cache=False).logits[:, -length:]
            return (logits.float() / temperature).log_softmax(dim=-1).gather(-1, rows[:, -length:, None]).squeeze(-1)

        if not self.is_large:
            return (score(ids) * present).cpu()
        by_row = [checkpoint(score, row, use_reentrant=False) for row in ids.split(1)]  # which keeps no activations
        return (torch.cat(by_row) * present).cpu()

    def gradient_norm(self, loss: torch.Tensor) -> float:
        weights = [weight for weight in self.model.parameters() if weight.requires_grad]
        gradients = torch.autograd.grad(loss, weights, retain_graph=True, materialize_grads=True)
        return torch.nn.utils.get_total_norm(gradients).item()
