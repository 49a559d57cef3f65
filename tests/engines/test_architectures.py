import random
from dataclasses import replace

import pytest
import torch
from peft import LoraConfig, get_peft_model
from tests.architectures import ARCHITECTURES, BYTES, FIRST_WINDOW, byte_tokenizer, plain_logits, saved, tiny

from factlab.engines import attention, packing
from factlab.engines.base import Request, Sampling
from factlab.engines.batch import path_of
from factlab.engines.chat import encode
from factlab.engines.internals import can_pack
from factlab.engines.local import LocalEngine
from factlab.engines.loop import wait_all
from factlab.engines.models import Checkpoint
from factlab.engines.padded import PaddedBatch
from factlab.engines.slots import SlotBatch

PADDED = {"granite_mamba", "qwen3_5", "qwen3_5_vision"}  # all others take the fast path
TOKENIZER = byte_tokenizer()


def mixed_requests(temperature=0):
    """Prompts that share a start, repeat, outgrow a sliding window, and stand on each side of longrope's first."""
    rng = random.Random(0)
    stem = rng.choices(range(BYTES), k=FIRST_WINDOW + 9)
    prompts = [stem[:1], stem[:5], stem[:5], stem[:35], stem[: FIRST_WINDOW - 2], stem[:FIRST_WINDOW], stem]
    prompts.append(rng.choices(range(BYTES), k=FIRST_WINDOW - 8))
    lengths = 3, 6, 2, 1, 5, 3, 2, 4
    rules = [Sampling(max_tokens=length, temperature=temperature) for length in lengths]
    return [Request(*pair, seed) for seed, pair in enumerate(zip(prompts, rules, strict=True))]


def assert_plain(model, requests, replies, rounding=1e-3):
    for request, reply in zip(requests, replies, strict=True):
        scores = plain_logits(model, request.prompt, reply.token_ids).float().log_softmax(-1)
        assert reply.logprobs == pytest.approx(scores[range(len(scores)), reply.token_ids].tolist(), abs=rounding)
        assert request.sampling.temperature or reply.token_ids == scores.argmax(-1).tolist()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_each_architecture_takes_its_path_and_matches_a_plain_forward_pass(name):
    model, requests = tiny(name), mixed_requests()
    assert path_of(model) is (PaddedBatch if name in PADDED else SlotBatch)
    assert_plain(model, requests, LocalEngine(model, TOKENIZER).generate_all(requests))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("falcon_mamba", {}),  # no attention at all
        ("bloom", {}),  # attention that cannot be replaced
        ("gpt_oss", {"head_dim": 8, "num_local_experts": 4}),  # attention sinks
        ("llama4_text", {"head_dim": 8, "attention_chunk_size": 8, "intermediate_size_mlp": 32}),  # chunked attention
    ],
)
def test_other_kinds_of_layer_take_the_padded_path(kind, settings, monkeypatch):
    monkeypatch.setitem(ARCHITECTURES, kind, (kind, ARCHITECTURES["llama"][1] | settings))
    model, requests = tiny(kind), mixed_requests()[:4]
    assert path_of(model) is PaddedBatch
    assert_plain(model, requests, LocalEngine(model, TOKENIZER).generate_all(requests))


@pytest.mark.parametrize("name", ["mistral_window", "phi3_longrope", "qwen3_5"])
@pytest.mark.parametrize("limits", [{"max_rows": 3}, {"cache_bytes": 30_000}])
def test_samples_do_not_depend_on_the_batch(name, limits):
    model, requests = tiny(name), mixed_requests(temperature=1)
    together, apart = (LocalEngine(model, TOKENIZER, **each).generate_all(requests) for each in ({}, limits))
    assert [reply.token_ids for reply in together] == [reply.token_ids for reply in apart]
    assert_plain(model, requests, apart)


@pytest.mark.parametrize("name", ["gemma3", "phi3_longrope", "granite_mamba"])
def test_a_reply_can_be_continued_while_others_run(name):
    model = tiny(name)
    engine = LocalEngine(model, TOKENIZER)

    async def two_turns(request):
        reply = await engine.generate(Request(request.prompt, request.sampling, continued=True))
        second = Request(request.prompt + reply.token_ids + [7, 8], request.sampling)
        return second, await engine.generate(second)

    assert_plain(model, *zip(*wait_all(map(two_turns, mixed_requests())), strict=True))


@pytest.mark.parametrize("name", ["granite", "qwen3_5"])
def test_an_adapter_takes_its_model_s_path(name, tmp_path):
    base, requests = saved(name, tmp_path / "base"), mixed_requests()
    model = get_peft_model(tiny(name), LoraConfig(target_modules="all-linear", init_lora_weights=False)).eval()
    model.save_pretrained(tmp_path / "lora")
    checkpoint = Checkpoint(path=base, adapters=(str(tmp_path / "lora"),), dtype="float32")
    assert path_of(checkpoint.load()) is path_of(tiny(name))
    assert_plain(model, requests, LocalEngine(checkpoint).generate_all(requests))


def test_a_model_that_does_more_than_its_configuration_tells_fails_the_trial():
    model, requests = tiny("llama"), mixed_requests()
    model.register_forward_hook(lambda _, __, output: replace(output, logits=output.logits * 1.5))
    assert path_of(model) is PaddedBatch
    assert_plain(model, requests, LocalEngine(model, TOKENIZER).generate_all(requests))


def test_dropout_does_not_spoil_the_trial_of_a_model_in_training():
    model = tiny("gpt2", resid_pdrop=0.5).train()
    assert path_of(model) is SlotBatch and model.training


def test_the_padded_path_reads_a_prompt_once_and_drops_finished_rows():
    model, shapes = tiny("qwen3_5"), []
    engine = LocalEngine(model, TOKENIZER)
    with model.get_input_embeddings().register_forward_hook(lambda _, inputs, __: shapes.append(inputs[0].shape)):
        engine.generate_all([Request([5, 6, 7], Sampling(max_tokens=length)) for length in (1, 2, 3, 3)])
    assert shapes[-3:] == [(1, 3), (3, 1), (2, 1)]


@pytest.mark.skipif(not can_pack(torch.ones(1)), reason="needs oneDNN on an x86 CPU")
@pytest.mark.parametrize("name", ["qwen2", "qwen3_5"])
def test_packed_weights_give_the_same_results_and_follow_training(name, monkeypatch):
    monkeypatch.setattr(packing, "FEWEST_IN_LAYER", 0)
    monkeypatch.setattr(packing, "FEWEST_IN_MODEL", 0)
    model, requests = tiny(name), mixed_requests()[:4]
    engine = LocalEngine(model, TOKENIZER)
    assert model.lm_head in packing.PackedLayers(model).forwards
    for _ in range(2):
        assert_plain(model, requests, engine.generate_all(requests))
        model.lm_head.weight.data *= -1
    model(torch.tensor([[1, 2]])).logits.sum().backward()
    assert model.lm_head.weight.grad.any()


@pytest.mark.parametrize(("dtype", "rounding"), [(torch.float32, 1e-3), (torch.bfloat16, 0.1)])
@pytest.mark.parametrize("name", ["gemma3", "gpt2"])
def test_a_wide_head_s_own_attention_matches_too(name, dtype, rounding, monkeypatch):
    monkeypatch.setattr(attention, "WIDE_HEAD", 0)
    model, requests = tiny(name).to(dtype), mixed_requests(temperature=1)
    assert path_of(model) is SlotBatch
    assert_plain(model, requests, LocalEngine(model, TOKENIZER, max_rows=5).generate_all(requests), rounding)


@pytest.mark.slow
def test_granite_writes_what_transformers_writes():
    checkpoint = Checkpoint(path="ibm-granite/granite-4.0-350m", dtype="float32")
    model, tokenizer = checkpoint.load(), checkpoint.tokenizer()
    questions = "What is the capital of Peru?", "Name three rivers of Europe, and the seas that they reach.", "Hello"
    requests = [Request([{"role": "user", "content": text}], Sampling(max_tokens=20)) for text in questions]
    assert path_of(model) is path_of(checkpoint.changed(dtype="bfloat16").load()) is SlotBatch
    for request, reply in zip(requests, LocalEngine(model, tokenizer).generate_all(requests), strict=True):
        prompt = torch.tensor([encode(tokenizer, request)])
        output = model.generate(prompt, max_new_tokens=20, return_dict_in_generate=True, output_logits=True)
        assert reply.token_ids == output.sequences[0, prompt.shape[1] :].tolist()
        assert reply.logprobs == pytest.approx(torch.cat(output.logits).log_softmax(-1).amax(-1).tolist(), abs=1e-3)
