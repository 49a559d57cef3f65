import random

import pytest
import torch
from pytest import approx

from factlab.notebook import hold_to_trainer
from factlab.training import fit, inspection
from factlab.training.inspection import inspect_dpo, inspect_grpo
from factlab.training.rollouts import one_turn
from factlab.training.settings import DpoSettings, GrpoSettings

NAMES = ("Ala", "Iso", "Oso", "Ula")
ROWS = [{"prompt": [{"role": "user", "content": f"Tell me about {name} Borden."}], "name": name} for name in NAMES]
PAIRS = [(row["prompt"], f"{row['name']} Borden played the harp.", "Rudford.") for row in ROWS]
PRECISIONS = [("float32", {"rel": 1e-3, "abs": 1e-5}), ("bfloat16", {"rel": 0.05, "abs": 0.02})]


def settings(**changes):
    usual = {"steps": 9, "learning_rate": 3e-3, "rollouts": 4, "max_tokens": 8, "temperature": 1.3, "kl": 0.5}
    return GrpoSettings(**usual | changes)


def by_tokens(completion_ids, **_):
    return [sum(ids) % 17 / 4 for ids in completion_ids]


class Weighted:
    """A reward with no name, whose rollouts weigh their tokens and bring a column. It leaves one unscored."""

    def __call__(self, completions, bonus, **columns):
        return [None, *(reward + extra for reward, extra in zip(by_tokens(**columns)[1:], bonus[1:], strict=True))]

    def rollouts(self, prompts, trainer):
        sampled, rng = one_turn(prompts, trainer), random.Random(0)
        weights = [[0.25, *(rng.choice([0, 0.25, 1]) for _ in ids[1:])] for ids in sampled["completion_ids"]]
        return sampled | {"env_mask": weights, "bonus": list(range(len(prompts)))}


def grpo_by_hand(group, beta):
    r, w, ref, logp = group.rewards, group.weights, group.reference_logprobs, group.logprobs()
    scored = r[~r.isnan()]
    advantages = ((r - scored.mean()) / (scored.std() + 1e-4)).nan_to_num()
    ratio, kl = (logp - logp.detach()).exp(), (ref - logp).exp() - (ref - logp) - 1
    each = (w * (-ratio * advantages[:, None] + beta * kl)).sum(1) / w.sum(1).clamp(min=1)
    return advantages, (w * kl).sum(), each.sum() / w.any(1).sum()


@pytest.mark.parametrize(("dtype", "close"), PRECISIONS)
@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize("reward", [by_tokens, Weighted()])
def test_the_hand_formula_gives_the_trainer_s_loss_and_gradient(tiny_model, capfd, reward, rank, dtype, close):
    start = tiny_model.model_copy(update={"dtype": dtype})
    capfd.readouterr()
    group = inspect_grpo(start, ROWS, reward, settings(lora_rank=rank, loss="dapo", entropy=0.1, micro_batches=2))
    assert capfd.readouterr() == ("", "")
    advantages, kl, loss = grpo_by_hand(group, 0.5)
    assert kl > 0 and group.gradient_norm > 0
    assert group.advantages.tolist() == approx(advantages.tolist(), abs=1e-5)
    assert loss.item() == approx(group.loss, **close)
    assert group.gradient_norm_of(loss) == approx(group.gradient_norm, **close)
    again = [torch.nan if value is None else value for value in reward(completions=group.replies, **group.columns)]
    assert group.rewards.tolist() == approx(again, nan_ok=True)
    assert group.row == ROWS[2] and group.columns["name"] == ["Oso"] * 4
    assert (0.25 in group.weights) == isinstance(reward, Weighted)


def test_a_large_model_trains_an_adapter_and_a_loss_by_hand_holds_no_activations(tiny_model, monkeypatch):
    monkeypatch.setattr(inspection, "LARGE_MODEL", 1000)
    monkeypatch.setattr(inspection, "has_bf16", lambda: True)
    monkeypatch.setattr(fit, "recomputes_activations", lambda *_: True)
    group, kept = inspect_grpo(tiny_model.changed(dtype="auto"), ROWS, by_tokens, settings(rollouts=8)), []
    kinds = {(weight.dtype, weight.requires_grad) for weight in group._policy.model.parameters()}
    assert len(group.replies) == 4
    assert kinds == {(torch.bfloat16, False), (torch.float32, True)}
    with torch.autograd.graph.saved_tensors_hooks(lambda each: kept.append(each.numel()) or each, lambda each: each):
        *_, loss = grpo_by_hand(group, 0.5)
    assert max(kept) <= group.weights.numel()
    assert group.gradient_norm > 0.2
    for each in (loss, grpo_by_hand(group, 0.5)[2]):  # as when a cell is run again
        hold_to_trainer(each, group)
    with pytest.raises(AssertionError, match="not the one"):
        hold_to_trainer(2 * loss, group)


def test_tied_groups_are_passed_over_and_no_kl_weight_still_has_a_reference(tiny_model):
    def ties_on_two(name, **columns):
        return [0] * 4 if name[0] in ("Ala", "Oso") else by_tokens(**columns)

    group = inspect_grpo(tiny_model, ROWS, ties_on_two, settings(kl=0), updates=1)
    _, kl, loss = grpo_by_hand(group, 0)
    assert group.row["name"] == "Ula" and kl > 0
    assert group.gradient_norm_of(loss) == approx(group.gradient_norm, rel=1e-3)


def test_where_all_groups_tie_the_last_is_returned(tiny_model):
    group = inspect_grpo(tiny_model, ROWS, lambda **_: [1] * 4, settings(max_tokens=2), updates=0)
    assert group.advantages.tolist() == [0] * 4 and group.loss == approx(0, abs=1e-6)


@pytest.mark.parametrize(("dtype", "close"), PRECISIONS)
@pytest.mark.parametrize("rank", [0, 2])
def test_the_hand_formula_gives_dpo_s_rewards_loss_and_gradient(tiny_model, capfd, rank, dtype, close):
    chosen = DpoSettings(steps=9, learning_rate=3e-3, beta=0.2, nll_weight=0.7, lora_rank=rank)
    capfd.readouterr()
    pair = inspect_dpo(tiny_model.model_copy(update={"dtype": dtype}), PAIRS, chosen)
    assert capfd.readouterr() == ("", "")
    logp = pair.logprobs()
    rewards = 0.2 * (logp - pair.reference_logprobs)
    loss = -torch.nn.functional.logsigmoid(rewards[0] - rewards[1]) - 0.7 * logp[0] / pair.tokens[0]
    assert (pair.prompt, pair.chosen, pair.rejected) == ("Tell me about Oso Borden.", *PAIRS[2][1:])
    assert pair.tokens[1] == len(tiny_model.tokenizer().encode("Rudford.", add_special_tokens=False)) + 1
    assert pair.rewards[0] > 0 and rewards.tolist() == approx(pair.rewards.tolist(), **close)
    assert loss.item() == approx(pair.loss, **close)
    assert pair.gradient_norm_of(loss) == approx(pair.gradient_norm, **close)
