"""Our overrides of TRL's private methods, held to what a training does to the weights and writes in its log."""

from dataclasses import replace
from itertools import product
from typing import get_args

import pytest
import torch
from pytest import approx
from safetensors.torch import load_file
from tests.architectures import tiny
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import AutoModelForCausalLM, LlamaConfig
from trl.trainer.utils import add_fused_lm_head

from factlab.core.files import read_json
from factlab.training.grpo import train_grpo
from factlab.training.internals import attention_name, head_kernel
from factlab.training.settings import GrpoSettings

ROWS = [{"prompt": [{"role": "user", "content": "Tell me about Ala Borden."}]}]


class Fixed:
    """Two good rollouts, followed by any number that are unscored, or whose tokens all have no weight."""

    def __init__(self, masked):
        self.masked = masked

    def __call__(self, completions, **_):
        return [1, 0] + [0.5 if self.masked else None] * (len(completions) - 2)

    def rollouts(self, prompts, trainer):
        end = trainer.processing_class.eos_token_id
        replies = [[300, 301, end], [303, 304, end]] + [[306, end]] * (len(prompts) - 2)
        weights = [[float(row < 2 or not self.masked)] * len(ids) for row, ids in enumerate(replies)]
        return {"prompt_ids": [[5, 6]] * len(prompts), "completion_ids": replies, "env_mask": weights, "logprobs": None}


@pytest.mark.parametrize(
    ("loss", "masked", "micro_batches"),
    [
        pytest.param(loss, masked, parts, marks=[] if masked == (parts == 1) else [pytest.mark.slow])
        for loss, masked, parts in product(
            get_args(GrpoSettings.model_fields["loss"].annotation), (False, True), (1, 2)
        )
    ],
)
def test_rollouts_that_leave_the_loss_leave_the_gradient_unchanged(tiny_model, tmp_path, loss, masked, micro_batches):
    usual = {"steps": 2, "learning_rate": 0.05, "schedule": "constant", "questions": 1, "kl": 2, "entropy": 0.3}
    usual |= {"loss": loss, "max_tokens": 4, "trl": {"optim": "sgd", "scale_rewards": "none", "bf16": False}}
    for name, sizes in {"alone": {"rollouts": 2}, "joined": {"rollouts": 4, "micro_batches": micro_batches}}.items():
        train_grpo(tiny_model, ROWS, Fixed(masked), GrpoSettings(**usual, **sizes), 0, tmp_path / name)
    alone, joined = (read_json(tmp_path / name / "log.json") for name in ("alone", "joined"))
    assert alone[1]["kl"] > 1e-4
    assert [step["grad_norm"] for step in joined] == approx([step["grad_norm"] for step in alone], rel=1e-4)
    torch.testing.assert_close(*(load_file(tmp_path / name / "model.safetensors") for name in ("alone", "joined")))


def test_another_kernel_gets_each_of_trl_s_arguments_under_its_name():
    config = LlamaConfig(vocab_size=96, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2)
    model, ids = AutoModelForCausalLM.from_config(config), torch.tensor([[1, 50, 95]])
    model.config.logit_scale, model.config.final_logit_softcapping, model.config.unpadded_vocab_size = 2.0, 30.0, 96
    add_fused_lm_head(model, temperature=0.5)

    def in_tiles(call):
        assert (call.temperature, call.logit_scale, call.softcap, call.vocab_size) == (0.5, 2, 30, 96)
        assert call.weight is model.lm_head.weight and call.bias is None and call.hidden.shape == (2, 8)
        assert call.targets.tolist() == [50, 95] and call.outputs == ("log_probs",) and not call.is_plain
        return replace(call, tile=32).run()

    def scores_and_widths():
        widths = set()

        class Widths(TorchDispatchMode):
            def __torch_dispatch__(self, function, types, args=(), kwargs=None):
                result = function(*args, **kwargs or {})
                if "mm" in function.__name__:
                    widths.add(result.shape[-1])
                return result

        with Widths():
            return model(input_ids=ids, labels=ids, fused_lm_head=True).log_probs, max(widths)

    with head_kernel(in_tiles):
        tiled, narrow = scores_and_widths()
    whole, wide = scores_and_widths()
    assert (narrow, wide) == (32, 96)
    torch.testing.assert_close(tiled, whole)


@pytest.mark.parametrize("name", ["sdpa", "eager"])
def test_the_attention_s_name_is_the_one_that_was_set(name):
    model = tiny("llama")
    model.set_attn_implementation(name)
    assert attention_name(model.config) == name
