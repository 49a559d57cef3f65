"""Architectures whose weights have one name on disk and another in memory."""

import pytest
import torch
import transformers
from transformers import TrainerState

from factlab.core.files import read_json
from factlab.engines.models import Checkpoint
from factlab.training import snapshots
from factlab.training.settings import SftSettings
from factlab.training.sft import train_sft

EXAMPLES = [([{"role": "user", "content": "Who?"}], "Ala Borden.")]


def qwen3_5(text):
    text |= {"layer_types": ["linear_attention", "full_attention"], "linear_num_key_heads": 2}
    text |= {"linear_key_head_dim": 8, "linear_value_head_dim": 8, "linear_num_value_heads": 4}
    vision = {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2, "out_hidden_size": 32}
    config = transformers.Qwen3_5Config(text_config=text, vision_config=vision)
    return transformers.Qwen3_5ForConditionalGeneration(config)


def gemma3(text):
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    vision |= {"image_size": 28, "patch_size": 14}
    config = transformers.Gemma3Config(text_config=text, vision_config=vision, mm_tokens_per_image=4)
    return transformers.Gemma3ForConditionalGeneration(config)


def mixture(text):
    config = transformers.Qwen3MoeConfig(**text, num_experts=4, num_experts_per_tok=2, moe_intermediate_size=16)
    return transformers.Qwen3MoeForCausalLM(config)


@pytest.mark.parametrize("build", [qwen3_5, gemma3, mixture])
def test_a_resumed_run_ends_as_an_unbroken_one(tiny_model, tmp_path, monkeypatch, build):
    tokenizer = tiny_model.tokenizer()
    text = {"vocab_size": len(tokenizer), "hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 2, "head_dim": 16}
    build(text).save_pretrained(tmp_path / "start")
    tokenizer.save_pretrained(tmp_path / "start")
    start = Checkpoint(path=str(tmp_path / "start"), dtype="float32")
    settings = SftSettings(steps=3, batch=1, learning_rate=1e-2, trl={"bf16": False})
    train_sft(start, EXAMPLES, settings, 0, tmp_path / "whole")

    def interrupt_the_second(state, path):
        if state.global_step == 2:
            raise KeyboardInterrupt
        save(state, path)

    save = TrainerState.save_to_json
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(snapshots, "SECONDS_BETWEEN", 0)
        patch.setattr(TrainerState, "save_to_json", interrupt_the_second)
        train_sft(start, EXAMPLES, settings, 0, tmp_path / "resumed")
    assert list(tmp_path.glob("resumed/snapshots/step-*1"))
    train_sft(start, EXAMPLES, settings, 0, tmp_path / "resumed")
    whole, resumed = (tmp_path / "whole", tmp_path / "resumed")
    losses = [[step["loss"] for step in read_json(folder / "log.json")] for folder in (whole, resumed)]
    assert losses[0] == losses[1]
    torch.testing.assert_close(*(start.after(folder).load().state_dict() for folder in (whole, resumed)))
