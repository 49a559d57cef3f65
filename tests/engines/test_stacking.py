import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file
from tests.architectures import saved, tiny
from transformers import AutoConfig, AutoModelForImageTextToText

from factlab.engines.models import Checkpoint
from factlab.engines.stacking import write_for_vllm

IDS = torch.tensor([[5, 9, 14, 3]])


def adapter(base, folder, **options):
    config = LoraConfig(**{"target_modules": ["q_proj", "up_proj"], "init_lora_weights": False} | options)
    get_peft_model(Checkpoint(path=base, dtype="float32").load(), config).save_pretrained(folder)
    return str(folder)


def test_a_stack_of_unlike_adapters_becomes_one_with_the_same_logits(tmp_path):
    base = saved("qwen2", tmp_path / "base")
    stack = (
        adapter(base, tmp_path / "a", r=2, lora_alpha=6, rank_pattern={"up_proj": 1}),
        adapter(base, tmp_path / "b", r=3, lora_alpha=2, use_rslora=True, target_modules="all-linear"),
    )
    assert write_for_vllm(AutoConfig.from_pretrained(base), stack, tmp_path / "one") == 5
    stacked, one, first = (
        Checkpoint(path=base, adapters=adapters, dtype="float32").load()(IDS).logits
        for adapters in (stack, (str(tmp_path / "one"),), stack[:1])
    )
    torch.testing.assert_close(one, stacked, atol=1e-4, rtol=1e-4)
    assert not torch.allclose(first, stacked, atol=0.1)


@pytest.mark.parametrize("name", ["qwen3_5_vision", "gemma3_vision"])
def test_an_adapter_gets_the_names_of_the_checkpoint_s_own_architecture(name, tmp_path):
    base = saved(name, tmp_path / "base")
    trained = adapter(base, tmp_path / "a")
    write_for_vllm(AutoConfig.from_pretrained(base), [trained], tmp_path / "one")
    names = load_file(tmp_path / "one/adapter_model.safetensors")
    assert "base_model.model.model.language_model.layers.1.self_attn.q_proj.lora_A.weight" in names
    served = PeftModel.from_pretrained(AutoModelForImageTextToText.from_pretrained(base), tmp_path / "one")
    ours = Checkpoint(path=base, adapters=(trained,), dtype="float32").load()
    torch.testing.assert_close(served(input_ids=IDS).logits, ours(IDS).logits, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    "options", [{"use_dora": True}, {"modules_to_save": ["norm"]}, {"alpha_pattern": {"up_proj": 3}}]
)
def test_an_adapter_that_vllm_cannot_apply_is_refused(options, tmp_path):
    base = saved("qwen2", tmp_path / "base")
    with pytest.raises(ValueError, match="more than plain LoRA"):
        write_for_vllm(tiny("qwen2").config, [adapter(base, tmp_path / "a", **options)], tmp_path / "one")


def test_another_model_s_adapter_is_refused(tmp_path):
    base = saved("qwen2", tmp_path / "base")
    with pytest.raises(ValueError, match="has no layer model"):
        write_for_vllm(tiny("gpt2").config, [adapter(base, tmp_path / "a")], tmp_path / "one")
