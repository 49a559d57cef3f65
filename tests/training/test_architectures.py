"""Every trainer on every tiny architecture, held to a plain forward pass of one row at a time."""

import pytest
import torch
from tests.architectures import ARCHITECTURES, END, FIRST_WINDOW, saved
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.models.mixtral.modeling_mixtral import load_balancing_loss_func

from factlab.engines.models import Checkpoint
from factlab.training.dpo import dpo_trainer
from factlab.training.fit import trainable
from factlab.training.grpo import grpo_trainer, train_grpo
from factlab.training.settings import DpoSettings, GrpoSettings, SftSettings
from factlab.training.sft import sft_trainer

RECURRENT = {"granite_mamba", "qwen3_5", "qwen3_5_vision"}  # which read padded rows. All others read the tree
TEMPERATURE, KL = 0.8, 0.3
USUAL = {"steps": 1, "learning_rate": 1e-2, "trl": {"bf16": False}}
STEM = list(range(10, 40))
# Rows on both sides of the first window that share a prefix, and prompts that need padding on the left.
PROMPTS = [[*STEM, 1, 2, 3]] * 3 + [STEM[:9]] * 3
REPLIES = [[*range(50, 70), END], [50, 51, 7, END], [*range(50, 64), END], [60, END], [60, END], [*range(70, 99), END]]
REWARDS = torch.tensor([[3.0, 0, 1], [1, 1, 4]])
CHATS = [[{"role": "user", "content": text}] for text in ("Who?", "Who was Ala?")]


@pytest.fixture(scope="module", params=ARCHITECTURES)
def name(request):
    return request.param


@pytest.fixture(scope="module")
def start(name, tmp_path_factory):
    return Checkpoint(path=saved(name, tmp_path_factory.mktemp(name), "qwen3"), dtype="float32")


class Fixed:
    def __call__(self, **_):
        return REWARDS.flatten().tolist()

    def rollouts(self, prompts, trainer):
        return {"prompt_ids": PROMPTS, "completion_ids": REPLIES, "logprobs": None}


def nudged(trainer):
    """Move the policy away from its reference. Returns the weights in training."""
    torch.manual_seed(0)
    weights = [weight for weight in trainer.model.train().parameters() if weight.requires_grad]
    for weight in weights:
        weight.data += 0.03 * torch.randn_like(weight)
    return weights


def plain(model, prompt, reply, temperature=1):
    ids = torch.tensor([prompt + reply], device=model.device)
    logits = model(input_ids=ids, use_cache=False).logits[0, len(prompt) - 1 : -1]
    return (logits / temperature).log_softmax(-1)[range(len(reply)), reply]


def balance(model):
    """The loss that balances experts, over all rows' tokens."""
    rows = [torch.tensor([prompt + reply], device=model.device) for prompt, reply in zip(PROMPTS, REPLIES, strict=True)]
    layers = zip(*(model(input_ids=row, output_router_logits=True).router_logits for row in rows), strict=True)
    experts = model.config.num_experts, model.config.num_experts_per_tok
    return model.config.router_aux_loss_coef * load_balancing_loss_func(tuple(map(torch.cat, layers)), *experts)


def close(ours, expected):
    torch.testing.assert_close(ours, expected, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("rank", [2, pytest.param(0, marks=pytest.mark.slow)])
def test_grpo_s_log_probabilities_loss_and_gradients(name, start, rank, tmp_path):
    assert {len(prompt + reply) - FIRST_WINDOW for prompt, reply in zip(PROMPTS, REPLIES, strict=True)} >= {0, 6}
    settings = GrpoSettings(**USUAL, lora_rank=rank, questions=2, rollouts=3, kl=KL, temperature=TEMPERATURE)
    rows = [{"prompt": chat} for chat in CHATS]
    trainer = grpo_trainer(start, rows, Fixed(), settings, 0, tmp_path)
    weights, shapes, reference = nudged(trainer), [], start.load()
    batch = trainer.roll_out(rows)
    with trainer.model.get_input_embeddings().register_forward_hook(lambda _, ids, __: shapes.append(ids[0].shape)):
        loss = trainer.compute_loss(trainer.model, batch)
    assert shapes == [(6, 54) if name in RECURRENT else (9 if name == "phi3_longrope" else 6, 16)]

    advantages = (REWARDS - REWARDS.mean(1, keepdim=True)) / (REWARDS.std(1, keepdim=True) + 1e-4)
    expected = balance(trainer.model) if name == "qwen3_moe" else 0
    for row, (prompt, reply) in enumerate(zip(PROMPTS, REPLIES, strict=True)):
        ours, before = (plain(model, prompt, reply, TEMPERATURE) for model in (trainer.model, reference))
        close(batch["ref_per_token_logps"][row, : len(reply)], before)
        gap = before.detach() - ours
        losses = KL * (gap.exp() - gap - 1) - (ours - ours.detach()).exp() * advantages.flatten()[row]
        expected = expected + losses.mean() / len(REPLIES)
    close(loss, expected)
    gradients = torch.autograd.grad(loss, weights)
    assert max(gradient.abs().max() for gradient in gradients) > 0.01
    close(gradients, torch.autograd.grad(expected, weights))


def test_sft_s_log_probabilities(start, tmp_path):
    examples = list(zip(CHATS, ["A baker.", "A baker from Loxport, who played the harp."], strict=True))
    trainer = sft_trainer(start, examples, SftSettings(**USUAL, lora_rank=2), 0, tmp_path)
    nudged(trainer)
    batch = trainer.data_collator(list(trainer.train_dataset)).copy()
    scores = trainer.model(**{key: each.to(trainer.model.device) for key, each in batch.items()}, fused_lm_head=True)
    for row, example in enumerate(trainer.train_dataset):
        reply = [label for label in example["labels"] if label >= 0]
        expected = plain(trainer.model, example["input_ids"][: -len(reply)], reply)
        close(scores.log_probs[row][scores.label_mask[row]], expected)


@pytest.mark.parametrize("rank", [2, pytest.param(0, marks=pytest.mark.slow)])
def test_dpo_s_log_probabilities_and_rewards(start, rank, tmp_path):
    pairs = [(chat, "A baker.", "A baker from Loxport, who played the harp.") for chat in CHATS]
    trainer = dpo_trainer(start, pairs, DpoSettings(**USUAL, lora_rank=rank, beta=1), 0, tmp_path)
    nudged(trainer)
    rows, reference = list(trainer.train_dataset), start.load()
    batch = {key: each.to(trainer.model.device) for key, each in trainer.data_collator(rows).items()}
    trainer.compute_loss(trainer.model, batch)
    trainer.log({})
    for side in ("chosen", "rejected"):
        ours, before = (
            sum(plain(model, row["prompt_ids"], row[f"{side}_ids"]).sum().item() for row in rows) / len(rows)
            for model in (trainer.model, reference)
        )
        assert trainer.state.log_history[-1][f"logps/{side}"] == pytest.approx(ours, abs=2e-3)
        assert trainer.state.log_history[-1][f"rewards/{side}"] == pytest.approx(ours - before, abs=2e-3)


@pytest.mark.slow
def test_a_default_lora_run_samples_learns_and_loads_again(start, tmp_path):
    start, ids = Checkpoint(path=start.path), torch.tensor([STEM])
    settings = GrpoSettings(steps=2, learning_rate=0.05, lora_rank=2, questions=2, rollouts=4, max_tokens=6)
    rows = [{"prompt": chat} for chat in CHATS]
    train_grpo(
        start, rows, lambda completion_ids, **_: [float(ids[0]) for ids in completion_ids], settings, 0, tmp_path
    )
    before, after = (each.load() for each in (start, start.after(tmp_path)))
    assert (after(input_ids=ids.to(after.device)).logits - before(ids.to(before.device)).logits).abs().max() > 0.1


@pytest.mark.parametrize(
    ("kind", "sizes"),
    [
        ("mamba", {}),
        (
            "phimoe",
            {"intermediate_size": 32, "num_attention_heads": 2, "num_key_value_heads": 2, "num_local_experts": 4},
        ),
    ],
)
def test_lora_leaves_out_layers_that_are_not_called_as_linear_ones(kind, sizes, tmp_path):
    config = AutoConfig.for_model(kind, vocab_size=16, hidden_size=16, num_hidden_layers=1, **sizes)
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    model = trainable(Checkpoint(path=str(tmp_path)), SftSettings(**USUAL, lora_rank=2), 0)
    model(torch.tensor([[3, 4, 5]], device=model.device), use_cache=False).logits.sum().backward()
    assert {weight.grad is None for weight in model.parameters() if weight.requires_grad} == {False}
