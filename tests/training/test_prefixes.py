import numpy as np
import pytest
import torch
from tests.architectures import tiny
from torch.profiler import profile
from trl.trainer.utils import add_fused_lm_head

from factlab.core.hardware import device
from factlab.training import prefixes
from factlab.training.passes import can_share_prefixes, take_over_scoring
from factlab.training.prefixes import Tree


def batch(seed, rows=9, length=70):
    """Two-token rows that branch often, with equal rows, one that ends inside another, and padding on both sides."""
    rng = np.random.default_rng(seed)
    ids, mask = rng.integers(5, 7, (rows, length)), np.ones((rows, length), bool)
    ids[:6, :40], ids[7] = ids[0, :40], ids[8]
    mask[1, :3] = mask[2, 30:] = False
    return torch.tensor(ids, device=device()), torch.tensor(mask, device=device())


def scoring(name, **changes):
    model = tiny(name, **changes).to(device()).train()
    add_fused_lm_head(model, temperature=0.7, outputs=("log_probs", "entropy"))
    take_over_scoring(model, can_share_prefixes(model))
    return model


@pytest.mark.parametrize("seed", range(5))
def test_each_distinct_prefix_of_each_kind_is_one_node(seed):
    rows = [row[kept].tolist() for row, kept in zip(*batch(seed), strict=True)]
    kinds = [at == seed for at in range(len(rows))]
    tree = Tree.of(rows, kinds)
    distinct = {(kind, *row[: end + 1]) for row, kind in zip(rows, kinds, strict=True) for end in range(len(row))}
    assert tree.paths.max() + 1 == len(distinct)
    for row, path in zip(rows, tree.paths, strict=True):
        assert tree.tokens.flatten()[path[: len(row)]].tolist() == row
        assert tree.depths.flatten()[path[: len(row)]].tolist() == list(range(len(row)))


@pytest.mark.parametrize(("short", "checkpointing"), [(1024, False), (1024, True), (32, False), (32, True)])
@pytest.mark.parametrize("name", ["llama", "gemma3", "gpt2", "phi3_longrope"])
def test_short_and_long_rows_get_the_scores_and_gradients_of_the_plain_pass(name, short, checkpointing, monkeypatch):
    model, (ids, mask) = scoring(name), batch(0)
    monkeypatch.setattr(prefixes, "SHORT", short)
    if checkpointing:
        model.gradient_checkpointing_enable()
    scored, sizes = mask & (torch.arange(ids.shape[1], device=device()) >= 10), []
    with model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: sizes.append(inputs[0].numel())):
        ours = model(input_ids=ids, attention_mask=mask, labels=ids.where(scored, -100), fused_lm_head=True)
    assert sizes[0] < 0.7 * ids.numel()

    rows = zip(ids, mask, scored, strict=True)
    logits = torch.cat([model(row[kept][None]).logits[0, -wanted.sum() - 1 : -1] for row, kept, wanted in rows])
    plain = torch.distributions.Categorical(logits=logits / 0.7)

    def with_gradients(log_probs, entropy):
        return log_probs, entropy, torch.autograd.grad((log_probs + entropy).mean(), list(model.parameters()))

    torch.testing.assert_close(
        with_gradients(ours.log_probs[scored[:, 1:]], ours.entropy[scored[:, 1:]]),
        with_gradients(plain.log_prob(ids[scored]), plain.entropy()),
        atol=1e-4,
        rtol=1e-3,
    )


@pytest.mark.parametrize("name", ["llama", "mistral_window", "qwen3_5"])
def test_memory_grows_in_proportion_to_length(name):
    model = scoring(name, max_position_embeddings=4096, num_hidden_layers=2 if name == "qwen3_5" else 1)

    def bytes_kept(length):
        ids, kept = torch.randint(256, (2, length), device=device()), {}
        ids[:, :100], present = 7, torch.ones_like(ids)
        present[0, -10:] = 0

        def keep(tensor):
            kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor.detach()

        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            model(input_ids=ids, attention_mask=present, labels=ids.where(present > 0, -100), fused_lm_head=True)
        return sum(kept.values())

    assert 1.8 < bytes_kept(4096) / bytes_kept(2048) < 2.1


def test_the_tree_of_four_long_rows_takes_a_few_numbers_for_each_token():
    rows = torch.randint(150_000, (4, 8192)).tolist()
    with profile(profile_memory=True) as recorded:
        tree = Tree.of(rows, [False] * 4)
    assert tree.tokens.numel() == 4 * 8192
    assert sum(max(event.self_cpu_memory_usage, 0) for event in recorded.events()) < 200 * tree.tokens.numel()


def test_a_model_that_ignores_the_positions_it_is_given_fails_the_trial():
    model = tiny("llama")
    assert can_share_prefixes(model)
    model.model.register_forward_pre_hook(lambda _, a, named: (a, named | {"position_ids": None}), with_kwargs=True)
    assert not can_share_prefixes(model)


@pytest.mark.parametrize("short", [1024, 32])
def test_attention_s_dropout_acts_in_training_alone(short, monkeypatch):
    model, (ids, mask) = scoring("llama", attention_dropout=0.5), batch(0)
    monkeypatch.setattr(prefixes, "SHORT", short)
    for training in (True, False):
        inputs = {"input_ids": ids, "attention_mask": mask, "labels": ids.where(mask, -100), "fused_lm_head": True}
        first, second = (model.train(training)(**inputs).log_probs for _ in range(2))
        assert torch.equal(first, second) != training
