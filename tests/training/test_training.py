import logging
import math

import pytest
import torch
from accelerate.utils import send_to_device
from pytest import approx
from safetensors.torch import load_file
from trl import GRPOTrainer

from factlab.core.files import read_json
from factlab.core.hardware import device
from factlab.engines.adapters import cast_once, streamline
from factlab.engines.base import Request, Sampling
from factlab.training import snapshots
from factlab.training.dpo import dpo_trainer, train_dpo
from factlab.training.fit import trainable
from factlab.training.grpo import grpo_trainer, train_grpo
from factlab.training.settings import DpoSettings, GrpoSettings, SftSettings
from factlab.training.sft import sft_trainer, train_sft
from factlab.world.muon import orthogonalise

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


def test_sharing_prefixes_gives_the_gradient_of_trl_s_own_trainer(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr("factlab.training.fit.has_bf16", lambda: False)
    ours, batch = one_batch(tiny_model, tmp_path, [1, 0, 3, 2, 0, 0, 1, 5], 4)
    stock = GRPOTrainer(trainable(tiny_model, settings(), 0), by_length, ours.args, ours.train_dataset)
    batch["ref_per_token_logps"] -= 0.3  # so that the KL term has a gradient

    def gradient(trainer):
        trainer.current_gradient_accumulation_steps = 1
        return torch.autograd.grad(
            trainer._compute_loss(trainer.model.train(), batch), list(trainer.model.parameters())
        )

    assert gradient(stock)[0].abs().max() > 1e-3
    torch.testing.assert_close(gradient(ours), gradient(stock), atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize(("loss", "expected"), [("grpo", 2.5), ("bnpo", 3), ("dapo", 3), ("dr_grpo", 1.125)])
def test_each_optimiser_s_reduction(tiny_model, tmp_path, loss, expected):
    trainer = grpo_trainer(tiny_model, ROWS, by_length, settings(rollouts=2, kl=0, loss=loss), 0, tmp_path)
    trainer.current_gradient_accumulation_steps = 1
    ids, mask = torch.full((2, 4), 300), torch.tensor([[1, 1, 0, 0], [1, 1, 1, 1]])
    batch = {"prompt_ids": ids, "prompt_mask": ids * 0 + 1, "completion_ids": ids, "completion_mask": mask}
    batch |= {"advantages": torch.tensor([-1.0, -4]), "num_items_in_batch": mask.sum()}
    assert trainer._compute_loss(trainer.model.train(), send_to_device(batch, trainer.model.device)).item() == approx(
        expected
    )
    assert (trainer.scale_rewards == "none") == (loss in ("dapo", "dr_grpo"))


def test_a_batch_that_is_all_cut_off_and_masked_changes_nothing(tiny_model, tmp_path):
    train_grpo(tiny_model, ROWS, by_length, settings(steps=1, max_tokens=1, loss="dapo"), 0, tmp_path)
    assert same_weights(tmp_path, tiny_model.path)


def test_a_dpo_pair_that_fills_the_limit_is_dropped_and_counted(tiny_model, tmp_path, caplog):
    pairs = [(PROMPT, "Loxport.", "Rudford."), ([{"role": "user", "content": "?" * 1024}], "Loxport.", "Rudford.")]
    with caplog.at_level(logging.WARNING):
        train_dpo(tiny_model, pairs, DpoSettings(steps=1, learning_rate=1e-3, batch=1), 0, tmp_path)
    assert "1 of 2 pairs" in caplog.text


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


def test_streamlined_lora_gives_peft_s_own_results(tiny_model):
    model, ids = trainable(tiny_model, settings(lora_rank=2), 0), torch.tensor([[300, 400, 500]], device=device())
    weights = [weight for weight in model.parameters() if weight.requires_grad]
    for weight in weights:
        weight.data.normal_(std=0.1)

    def results():
        with model.disable_adapter():
            without = model(ids).logits
        return without, (logits := model(ids).logits), torch.autograd.grad(logits.square().mean(), weights)

    plain = results()
    streamline(model)
    assert sum(hasattr(layer, "low_rank") for layer in model.modules()) == len(weights) // 2
    torch.testing.assert_close(results(), plain, atol=1e-4, rtol=1e-3)
    with cast_once(model), torch.no_grad():
        torch.testing.assert_close(model(ids).logits, plain[1], atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(results(), plain, atol=1e-4, rtol=1e-3)  # the gradient flows again


def test_control_tokens_in_targets_stay_text(tiny_model, tmp_path):
    tokenizer = tiny_model.tokenizer()
    control = {number for number, token in tokenizer.added_tokens_decoder.items() if token.special}
    reply = f"One <|assistant|> two {tokenizer.eos_token}"
    sft = sft_trainer(tiny_model, [(PROMPT, reply)], SftSettings(steps=1, learning_rate=1), 0, tmp_path)
    dpo = dpo_trainer(tiny_model, [(PROMPT, reply, reply + "!")], DpoSettings(steps=1, learning_rate=1), 0, tmp_path)
    taught = [label for label in sft.train_dataset[0]["labels"] if label >= 0]
    for target in (taught, dpo.train_dataset[0]["chosen_ids"], dpo.train_dataset[0]["rejected_ids"]):
        assert [token for token in target if token in control] == [tokenizer.eos_token_id] == target[-1:]
        assert "|assistant|> two" in tokenizer.decode(target)
