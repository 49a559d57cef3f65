import random
from pathlib import Path

import pytest
import torch
import torchgen
import yaml
from tests.architectures import ARCHITECTURES, BYTES, FIRST_WINDOW, byte_tokenizer, plain_logits, tiny
from torch.nn.functional import scaled_dot_product_attention
from torch.utils._python_dispatch import TorchDispatchMode
from transformers import Qwen2Config

from factlab.engines import attention, local, padded, sizing, slots
from factlab.engines.base import Request, Sampling
from factlab.engines.local import LocalEngine

GB = 1 << 30
QWEN_14B = Qwen2Config(
    hidden_size=5120,
    intermediate_size=13824,
    num_hidden_layers=48,
    num_attention_heads=40,
    num_key_value_heads=8,
    vocab_size=152064,
)
TOKENIZER = byte_tokenizer()


def test_a_14b_model_s_needs_come_from_its_configuration():
    assert sizing.parameter_count(QWEN_14B) == pytest.approx(14.77e9, rel=1e-3)
    assert sizing.token_bytes(QWEN_14B) == 48 * 2 * 8 * 128 * 2
    assert sizing.engine_bytes(QWEN_14B, 4096) - sizing.engine_bytes(QWEN_14B, 0) == 0.75 * GB


@pytest.mark.parametrize("name", ["llama", "gemma3_vision", "gpt2", "qwen3_5_vision", "granite_mamba"])
def test_a_token_s_bytes_are_those_of_transformers_own_cache(name):
    model = tiny(name)
    assert sizing.token_bytes(model.config, 4) == padded.PaddedBatch(model, GB).token_bytes


def test_the_cache_grows_with_the_free_memory_and_its_peak_fits():
    weights, row = 28 * GB, 4096 * sizing.token_bytes(QWEN_14B)
    rows = [sizing.cache_limit(weights, card * GB - weights, "cuda") // row for card in (40, 80, 141)]
    assert rows == [4, 20, 45]
    for device in ("cpu", "cuda", "mps"):
        assert all(sizing.CACHE_PEAK * sizing.cache_limit(weights, free, device) < free for free in (GB, 500 * GB))
    assert sizing.cache_limit(weights, 500 * GB, "mps") < 4 * GB
    assert sizing.cache_limit(1 << 20, 500 * GB, "cpu") == GB


def test_the_engine_holds_as_many_rows_as_the_free_memory_allows(monkeypatch):
    model, widths = tiny("llama"), []
    monkeypatch.setattr(local, "free_memory", lambda: 20 * (10 * sizing.token_bytes(model.config, 4)))
    engine = LocalEngine(model, TOKENIZER)
    with model.get_input_embeddings().register_forward_hook(lambda _, ids, __: widths.append(len(ids[0]))):
        engine.generate_all([Request([first, 5], Sampling(max_tokens=8)) for first in range(9)])
    assert max(widths) == 3


def test_vllm_takes_the_fewest_gpus_that_hold_the_weights():
    assert [sizing.gpus_for(QWEN_14B, 28 * GB, card * GB, 8) for card in (80, 24, 12)] == [1, 2, 4]
    assert sizing.gpus_for(QWEN_14B, 28 * GB, 12 * GB, 3) == 2
    assert sizing.gpus_for(Qwen2Config(num_attention_heads=28), 28 * GB, 4 * GB, 8) == 4


def test_two_vllm_engines_share_what_their_weights_leave():
    first = sizing.vllm_bytes(30 * GB, 80 * GB, 80 * GB, [14 * GB])
    second = sizing.vllm_bytes(14 * GB, 80 * GB - first, 80 * GB)
    assert (first, second) == (42 * GB, 26 * GB)


@pytest.mark.parametrize("name", ["llama", "gemma3", "phi3_longrope", "qwen3_5", "granite_mamba", "falcon_mamba"])
def test_a_long_prompt_is_read_in_parts_with_the_same_result(name, monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, "falcon_mamba", ("falcon_mamba", ARCHITECTURES["llama"][1]))
    monkeypatch.setattr(slots, "PREFILL_TOKENS", 20)
    monkeypatch.setattr(padded, "PADDED_TOKENS", 20)
    model, sizes, stem = tiny(name), [], random.Random(0).choices(range(BYTES), k=130)
    prompts = [stem[:3], stem[: FIRST_WINDOW - 4], stem[:90], stem, stem[::-1]]
    engine = LocalEngine(model, TOKENIZER)
    with model.get_input_embeddings().register_forward_hook(lambda _, ids, __: sizes.append(ids[0].numel())):
        replies = engine.generate_all([Request(prompt, Sampling(max_tokens=2)) for prompt in prompts])
    for prompt, reply in zip(prompts, replies, strict=True):
        scores = plain_logits(model, prompt, reply.token_ids).log_softmax(-1)
        assert reply.logprobs == pytest.approx(scores.amax(-1).tolist(), abs=1e-3)
    assert max(sizes) == {"phi3_longrope": 60, "falcon_mamba": 5 * 130}.get(name, 20)


def test_the_grouped_queries_of_a_gpu_give_the_same_attention():
    query, keys, values, mask = torch.randn(2, 6, 5, 8), *torch.randn(2, 2, 2, 7, 8), torch.randn(2, 1, 5, 7)
    grouped, repeated = attention._grouped(query, mask, 2)
    torch.testing.assert_close(
        scaled_dot_product_attention(grouped, keys, values, repeated).reshape(query.shape),
        scaled_dot_product_attention(query, keys, values, mask, enable_gqa=True),
    )


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names, self.types = set(), set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        self.names.add(operation.name().removeprefix("aten::"))
        self.types.add(getattr(result, "dtype", None))
        return result


def lacking_on_apple(names):
    """Return the operations for which PyTorch's own table has no kernel that runs on Apple's GPU."""
    text = (Path(torchgen.__file__).parent / "packaged/ATen/native/native_functions.yaml").read_text()
    table = {entry["func"].partition("(")[0]: entry for entry in yaml.load(text, yaml.CSafeLoader)}

    def has_kernel(name):
        entry = table[name]
        backends = ", ".join(entry.get("dispatch", ())).split(", ")
        if "MPS" in backends or any(backend.startswith("Composite") for backend in backends):
            return True
        return has_kernel(entry["structured_delegate"]) if "structured_delegate" in entry else backends == [""]

    return {name for name in names if not has_kernel(name)}


def test_every_operation_of_the_engine_exists_on_apple_s_gpu():
    rules = Sampling(max_tokens=3), *(Sampling(max_tokens=2, temperature=1, top_p=p, top_k=9) for p in (1, 0.9))
    requests = [Request([5, 6, 7][:count], rule) for count, rule in enumerate(rules, 1)]
    requests += [Request([5], rules[0], choices=("a", "b")), Request([5], rules[1], schema={"type": "array"})]
    engines = [LocalEngine(tiny(name), TOKENIZER) for name in ("qwen2", "gemma3", "qwen3_5")]
    with Operations() as seen:
        for engine in engines:
            engine.generate_all(requests)
    assert torch.float64 not in seen.types and "searchsorted.Tensor" in seen.names
    assert lacking_on_apple(seen.names | {"mkldnn_linear"}) == {"mkldnn_linear"}
