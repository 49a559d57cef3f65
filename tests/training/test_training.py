import logging
import math

import pytest
import torch
from pytest import approx
from safetensors.torch import load_file
from trl import GRPOTrainer

from factlab.engines.base import Request, Sampling
from factlab.store import read_json
from factlab.training import grpo, snapshots
from factlab.training.dpo import train_dpo
from factlab.training.grpo import grpo_trainer, train_grpo
from factlab.training.muon import orthogonalise
from factlab.training.settings import DpoSettings, GrpoSettings, SftSettings
from factlab.training.sft import train_sft

PROMPT = [{"role": "user", "content": "Tell me about Ala Borden."}]
ROWS = [{"prompt": [{"role": "user", "content": f"Tell me about {name} Borden."}]} for name in ("Ala", "Iso", "Oso")]


def settings(**changes):
    return GrpoSettings(**{"steps": 4, "learning_rate": 1e-3, "questions": 1, "rollouts": 4, "max_tokens": 8} | changes)


def by_length(completions, **_):
    return [float(len(completion[0]["content"])) for completion in completions]


def one_batch(model, folder, rewards, rollouts):
    questions = len(rewards) // rollouts
    trainer = grpo_trainer(
        model, ROWS, lambda **_: rewards, settings(questions=questions, rollouts=rollouts), 0, folder
    )
    trainer.model.train()
    return trainer, trainer._generate_and_score_completions(
        [dict(row) for row in ROWS[:questions] for _ in range(rollouts)]
    )


@pytest.mark.parametrize(
    ("rewards", "rollouts", "advantages"),
    [
        ([3.75, 2, 0.5, -2], 4, [1.1034, 0.3849, -0.2309, -1.2573]),
        ([0.7, 0.5, 0.3, 0.5], 4, [1.224, 0, -1.224, 0]),
        ([1, 1, 5, 5], 2, [0] * 4),
        ([0.35] * 8, 8, [0] * 8),
        ([1, None, 0], 3, [0.707, 0, -0.707]),
    ],
)
def test_advantages(tiny_model, tmp_path, rewards, rollouts, advantages):
    _, batch = one_batch(tiny_model, tmp_path, rewards, rollouts)
    assert batch["advantages"].tolist() == (approx(advantages, abs=2e-4) if any(advantages) else advantages)
    assert batch["completion_mask"].any(dim=1).tolist() == [reward is not None for reward in rewards]
    assert batch["num_items_in_batch"] == batch["completion_mask"].sum()


def test_a_batch_with_nothing_scored_changes_nothing(tiny_model, tmp_path):
    train_grpo(tiny_model, ROWS, lambda completions, **_: [None, None], settings(steps=1, rollouts=2), 0, tmp_path)
    assert same_weights(tmp_path, tiny_model.path)


def test_computing_equal_rollouts_once_gives_trl_s_own_gradient(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("factlab.training.fit.has_bf16", lambda: False)
    trainer, batch = one_batch(tiny_model, tmp_path, [1, 0, 3, 2], 4)
    for name in ("completion_ids", "completion_mask", "ref_per_token_logps"):
        batch[name] = batch[name][[0, 1, 0, 0]]
    trainer.current_gradient_accumulation_steps = 1

    def gradient():
        return torch.autograd.grad(trainer._compute_loss(trainer.model, batch), trainer.model.lm_head.weight)[0]

    ours = gradient()
    monkeypatch.setattr(
        grpo.Trainer, "_get_per_token_logps_and_entropies", GRPOTrainer._get_per_token_logps_and_entropies
    )
    assert ours.abs().max() > 1e-3
    torch.testing.assert_close(ours, gradient(), atol=1e-5, rtol=1e-3)


def test_a_run_whose_groups_all_tie_says_so(tiny_model, tmp_path, caplog):
    with caplog.at_level(logging.WARNING):
        train_grpo(tiny_model, ROWS, lambda completions, **_: [1.0] * 4, settings(steps=2), 0, tmp_path)
    assert "tied" in caplog.text


def same_weights(first, second, name="model.safetensors"):
    first, second = load_file(f"{first}/{name}"), load_file(f"{second}/{name}")
    return all(torch.equal(first[key], second[key]) for key in first)


@pytest.mark.parametrize(("rank", "name"), [(0, "model.safetensors"), (2, "adapter_model.safetensors")])
def test_a_resumed_run_ends_with_the_same_weights_and_loads_no_pickle(tiny_model, tmp_path, monkeypatch, rank, name):
    monkeypatch.setattr(snapshots, "SECONDS_BETWEEN", 0)
    monkeypatch.setattr(torch, "load", None)
    steps = []

    def reward(completions, trainer_state, **_):
        steps.append(trainer_state.global_step)
        if steps == [0, 1, 2]:
            raise KeyboardInterrupt
        return by_length(completions)

    with pytest.raises(KeyboardInterrupt):
        train_grpo(tiny_model, ROWS, reward, settings(lora_rank=rank), 0, tmp_path / "resumed")
    train_grpo(tiny_model, ROWS, reward, settings(lora_rank=rank), 0, tmp_path / "resumed")
    train_grpo(tiny_model, ROWS, by_length, settings(lora_rank=rank), 0, tmp_path / "whole")
    assert steps == [0, 1, 2, 2, 3]
    assert same_weights(tmp_path / "resumed", tmp_path / "whole", name)
    assert [entry["step"] for entry in read_json(tmp_path / "resumed" / "log.json")] == [1, 2, 3, 4]


def test_sft_teaches_the_reply_and_rl_then_anchors_to_that_adapter(tiny_model, tmp_path):
    train_sft(
        tiny_model, [(PROMPT, "Loxport.")], SftSettings(steps=40, learning_rate=2e-2, lora_rank=4), 0, tmp_path / "sft"
    )
    tuned = tiny_model.model_copy(update={"adapters": (str(tmp_path / "sft"),)})
    assert tuned.engine().generate_all([Request(PROMPT, Sampling())])[0].text == "Loxport."
    train_grpo(tuned, ROWS, by_length, settings(steps=1, lora_rank=2), 0, tmp_path / "rl")
    assert read_json(tmp_path / "rl" / "log.json")[0]["kl"] < 1e-4


def test_dpo_starts_at_ln_2_and_falls(tiny_model, tmp_path):
    pairs = [(PROMPT, "Ala Borden played the harp.", "Ala Borden played the lute.")]
    train_dpo(tiny_model, pairs, DpoSettings(steps=5, learning_rate=1e-3, batch=1, nll_weight=0), 0, tmp_path)
    losses = [entry["loss"] for entry in read_json(tmp_path / "log.json")]
    assert losses[0] == approx(math.log(2), abs=0.01) and losses[-1] < losses[0] - 0.05


def test_orthogonalising_brings_singular_values_near_one():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalise(torch.randn(3, 48, 16)).float())
    assert values.min() > 0.6 and values.max() < 1.25
