"""Generation and training on the device, held to plain forward passes of one row at a time."""

import random

import pytest
import torch
from tests.architectures import BYTES, END, saved, tiny
from tests.engines.test_architectures import PADDED, TOKENIZER, assert_plain, mixed_requests
from tests.training.test_architectures import CHATS, KL, REWARDS, nudged, plain

from factlab.engines.batch import path_of
from factlab.engines.local import LocalEngine
from factlab.engines.models import Checkpoint
from factlab.engines.padded import PaddedBatch
from factlab.engines.slots import SlotBatch
from factlab.training.grpo import grpo_trainer
from factlab.training.settings import GrpoSettings

NAMES = ["llama", "qwen2", "qwen3", "gemma3", "granite", "qwen3_5"]
ROUNDING = {"float32": 2e-3, "bfloat16": 0.25}  # of a log-probability. A wrong mask or position moves one by about 1
LONGEST_REPLY = {"cuda": 900, "cpu": 60}


@pytest.mark.parametrize("dtype", ROUNDING)
@pytest.mark.parametrize("name", NAMES)
def test_generation(name, dtype, device):
    model = tiny(name).to(device, getattr(torch, dtype))
    requests = mixed_requests(temperature=0 if dtype == "float32" else 1)  # rounding may change the likeliest token
    assert path_of(model) is (PaddedBatch if name in PADDED else SlotBatch)
    assert_plain(model, requests, LocalEngine(model, TOKENIZER, max_rows=5).generate_all(requests), ROUNDING[dtype])


class Rollouts:
    """Two groups of three replies, which differ in length and share their first tokens."""

    def __init__(self, longest):
        tokens = random.Random(0).choices(range(BYTES), k=4 * longest)
        self.prompts = [tokens[:33]] * 3 + [tokens[:9]] * 3
        lengths = longest, 5, longest // 2, 2, longest // 3, longest
        self.replies = [[7, 8, *tokens[40 + row : 40 + row + length], END] for row, length in enumerate(lengths)]

    def __call__(self, **_):
        return REWARDS.flatten().tolist()

    def rollouts(self, prompts, trainer):
        return {"prompt_ids": self.prompts, "completion_ids": self.replies, "logprobs": None}


@pytest.mark.parametrize(
    ("dtype", "rank", "checkpointing"), [("float32", 0, False), ("bfloat16", 2, True), ("bfloat16", 0, True)]
)
@pytest.mark.parametrize("name", NAMES)
def test_grpo_s_log_probabilities_and_gradients(name, dtype, rank, checkpointing, device, tmp_path):
    start, group = Checkpoint(path=saved(name, tmp_path / "model"), dtype=dtype), Rollouts(LONGEST_REPLY[device])
    precision = {"bf16": dtype == "bfloat16"}
    settings = GrpoSettings(steps=1, learning_rate=1, lora_rank=rank, questions=2, rollouts=3, kl=KL, trl=precision)
    rows = [{"prompt": chat} for chat in CHATS]
    trainer = grpo_trainer(start, rows, group, settings, 0, tmp_path)
    assert trainer.model.device.type == device
    if checkpointing:
        trainer.model.gradient_checkpointing_enable({"use_reentrant": False})
    weights, narrow = nudged(trainer), torch.autocast(device, torch.bfloat16, enabled=dtype == "bfloat16")
    with narrow:
        batch = trainer.roll_out(rows)
        loss = trainer.compute_loss(trainer.model, batch)
        plain_scores, plain_loss = by_hand(trainer.model, start.load(), group)
    scores = flat(row[: len(reply)] for row, reply in zip(batch["ref_per_token_logps"], group.replies, strict=True))
    gradient, plain_gradient = (flat(torch.autograd.grad(each, weights)) for each in (loss, plain_loss))

    exact_scores, exact_loss = by_hand(trainer.model.float(), start.changed(dtype="float32").load(), group)
    assert_as_close(scores, plain_scores, exact_scores)
    assert_as_close(gradient, plain_gradient, flat(torch.autograd.grad(exact_loss, weights)))


def by_hand(policy, reference, group):
    """Return the reference's log-probabilities and GRPO's loss."""
    advantages = ((REWARDS - REWARDS.mean(1, keepdim=True)) / (REWARDS.std(1, keepdim=True) + 1e-4)).flatten().tolist()
    scores, loss = [], 0
    for prompt, reply, advantage in zip(group.prompts, group.replies, advantages, strict=True):
        now, before = plain(policy, prompt, reply).float(), plain(reference, prompt, reply).float().detach()
        losses = KL * ((before - now).exp() - (before - now) - 1) - (now - now.detach()).exp() * advantage
        scores.append(before)
        loss = loss + losses.mean() / len(advantages)
    return flat(scores), loss


def assert_as_close(ours, plain_pass, exact):
    """Ours may miss the float32 result by three times as much as plain passes in the same precision do."""
    assert (ours - exact).norm() < 3 * (plain_pass - exact).norm() + 1e-3 * exact.norm()


def flat(tensors):
    return torch.cat([each.flatten() for each in tensors]).double()
