import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM
from trl.trainer.utils import add_fused_lm_head

from factlab.core.hardware import device
from factlab.training.prefixes import Tree, share_prefixes


def batch(seed, rows=9, length=70):
    """Two-token rows that branch often, with equal rows, one that ends inside another, and padding on both sides."""
    rng = np.random.default_rng(seed)
    ids, mask = rng.integers(5, 7, (rows, length)), np.ones((rows, length), int)
    ids[:6, :40], ids[7] = ids[0, :40], ids[8]
    mask[1, :3] = mask[2, 30:] = 0
    return ids, mask


@pytest.mark.parametrize("seed", range(5))
def test_each_distinct_prefix_is_one_node_that_sees_just_its_path(seed):
    ids, mask = batch(seed)
    tree = Tree.of(ids, mask > 0)
    rows = [tuple(row[kept > 0]) for row, kept in zip(ids, mask, strict=True)]
    assert tree.nodes.max() + 1 == len({row[:end] for row in rows for end in range(1, len(row) + 1)})
    assert (tree.tokens.flatten()[tree.nodes] == ids)[mask > 0].all()
    assert (tree.visible.sum(-1)[:, 0] == tree.depths + 1).all()


@pytest.mark.parametrize("checkpointing", [False, True])
@pytest.mark.parametrize("kind", ["llama", "qwen2", "qwen3", "gpt2", "gemma2"])
def test_scores_and_gradients_are_those_of_the_plain_pass(kind, checkpointing):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "vocab_size": 16, "pad_token_id": 0}
    sizes |= (
        {"resid_pdrop": 0, "embd_pdrop": 0, "attn_pdrop": 0}
        if kind == "gpt2"
        else {"num_key_value_heads": 2, "intermediate_size": 64, "head_dim": 8}
    )
    model = (
        AutoModelForCausalLM.from_config(AutoConfig.for_model(kind, initializer_range=0.2, **sizes))
        .to(device())
        .train()
    )
    if checkpointing:
        model.gradient_checkpointing_enable()
    add_fused_lm_head(model, temperature=0.7, outputs=("log_probs", "entropy"))
    ids, mask = (torch.tensor(part, device=device()) for part in batch(0))
    labels = ids.masked_fill((mask == 0) | (torch.arange(ids.shape[1], device=device()) < 10), -100)
    widths = []
    model.get_input_embeddings().register_forward_hook(lambda module, inputs, output: widths.append(inputs[0].numel()))

    def results():
        output = model(input_ids=ids, attention_mask=mask, labels=labels, fused_lm_head=True)
        gradients = torch.autograd.grad(output.loss + output.entropy.mean(), list(model.parameters()))
        return output.log_probs, output.entropy, gradients

    plain = results()
    share_prefixes(model)
    torch.testing.assert_close(results(), plain, atol=1e-4, rtol=1e-3)
    assert (widths[1] < 0.7 * widths[0]) == (kind not in ("gpt2", "gemma2"))
