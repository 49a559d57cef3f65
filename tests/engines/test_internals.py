import asyncio
import re
from pathlib import Path

import pytest
import torch
from transformers import AttentionInterface, AutoModelForCausalLM, LlamaConfig
from transformers.integrations.sdpa_attention import sdpa_attention_forward

import factlab
from factlab.core import hardware
from factlab.engines.int8 import has_int8
from factlab.engines.internals import (
    attention_of,
    can_pack,
    int8_product,
    int8_weight,
    outer_loop_paused,
    packed_linear,
    packed_weight,
)


def test_a_paused_loop_lets_another_run_and_then_goes_on_in_the_same_task():
    async def cell():
        before = asyncio.get_running_loop(), asyncio.current_task()
        with pytest.raises(KeyError), outer_loop_paused():
            assert asyncio.run(asyncio.sleep(0, "inner")) == "inner"
            raise KeyError
        await asyncio.sleep(0)
        return before == (asyncio.get_running_loop(), asyncio.current_task())

    assert asyncio.run(cell())


def test_a_borrowed_attention_is_the_one_that_the_public_setter_gives_and_is_given_back():
    calls = []

    def counted(*args, **options):
        calls.append(1)
        return sdpa_attention_forward(*args, **options)

    AttentionInterface.register("counted", counted)
    config = LlamaConfig(vocab_size=8, hidden_size=8, intermediate_size=8, num_hidden_layers=1, num_attention_heads=2)
    model, ids = AutoModelForCausalLM.from_config(config), torch.tensor([[1, 2, 3]])
    with attention_of(model.config, "counted"):
        borrowed = model(ids).logits
    model(ids)
    assert len(calls) == 1
    model.set_attn_implementation("counted")
    assert torch.equal(model(ids).logits, borrowed) and len(calls) == 2


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@torch.no_grad()
def test_a_packed_weight_gives_the_linear_layer_s_result(dtype):
    layer, inputs = torch.nn.Linear(70, 50, dtype=dtype), torch.randn(3, 5, 140, dtype=dtype)[:, -2:, ::2]
    if not can_pack(layer.weight):
        pytest.skip("needs oneDNN's kernels for this type")
    outputs = packed_linear(inputs, packed_weight(layer.weight), layer.bias)
    torch.testing.assert_close(outputs, layer(inputs), rtol=0, atol=16 * torch.finfo(dtype).eps)


@pytest.mark.skipif(not has_int8(), reason="needs an x86 CPU")
def test_the_integer_product_is_exact():
    inputs, weight = torch.randint(-127, 128, (5, 70)), torch.randint(-63, 64, (50, 70))
    steps = 2.0 ** torch.randint(-3, 3, (50,))
    outputs = int8_product(inputs.to(torch.int8), int8_weight(weight.to(torch.int8)), steps, torch.float32)
    assert torch.equal(outputs, inputs @ weight.T * steps)


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="needs Linux's list of the processor's features")
def test_bf16_on_a_cpu_follows_the_processor_s_own_flag(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert hardware.has_bf16() == ("avx512_bf16" in Path("/proc/cpuinfo").read_text().split())


@pytest.mark.parametrize("package", ["engines", "judges", "training"])
def test_private_names_of_other_objects_are_used_only_in_internals(package):
    private = re.compile(r"(?<!\bself)(?<!\bcls)\._(?!_|asdict|replace|fields|exit)[A-Za-z]\w*|unittest\.mock")
    files = [file for file in (Path(factlab.__file__).parent / package).rglob("*.py") if file.name != "internals.py"]
    assert files and {file.name: found for file in files if (found := private.findall(file.read_text()))} == {}
