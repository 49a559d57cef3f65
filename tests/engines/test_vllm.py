"""The in-process vLLM engine against our own, on a real vLLM. All but one test use tiny random models."""

import asyncio
import json
import os
import random
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import jsonschema
import pytest
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from tests.architectures import BYTES, byte_tokenizer, plain_logits, saved, tiny

from factlab.core.hardware import gpu_count
from factlab.engines.base import EngineError, Request, Sampling
from factlab.engines.chat import encode
from factlab.engines.internals import vllm_process
from factlab.engines.local import LocalEngine
from factlab.engines.loop import wait, wait_all
from factlab.engines.models import Checkpoint
from factlab.engines.pool import free_engines, serve_together
from factlab.engines.stacking import write_for_vllm
from factlab.judges.facts import TrainedExtractorSettings, prompt_for

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not find_spec("vllm"), reason="needs vLLM")]
SERVING = {"engine": "vllm", "cache_gb": 0.125, "eager": True}
GREEDY, HELLO = Sampling(max_tokens=12), [{"role": "user", "content": "Hello"}]
STATEMENTS = "Ada Lovelace, who was born in London in 1815, wrote the first program.", "Peru borders Chile and Brazil."
ENDLESS = Request(HELLO, Sampling(max_tokens=900), schema={"type": "array", "items": {"const": 1}, "minItems": 900})
DTYPE, ROUNDING = ("bfloat16", 0.2) if gpu_count() else ("float32", 2e-3)  # a GPU's LoRA kernels take no float32


def wide_model(folder, template="qwen3_5_think"):
    """Save a model with heads 64 wide, which every build of vLLM has kernels for."""
    tokenizer = byte_tokenizer(template)
    model = tiny("qwen2", hidden_size=128, num_attention_heads=2, intermediate_size=128, initializer_range=0.1)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return Checkpoint(path=str(folder), dtype=DTYPE, serving=SERVING)


def with_adapter(checkpoint, folder, **options):
    model = get_peft_model(checkpoint.load(merge_last=True), LoraConfig(init_lora_weights=False, **options))
    model.save_pretrained(folder)
    return checkpoint.after(folder)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    yield wide_model(tmp_path_factory.mktemp("base"))
    free_engines()


@pytest.fixture(scope="module")
def stacked(base, tmp_path_factory):
    first = with_adapter(base, tmp_path_factory.mktemp("first"), r=4, lora_alpha=2, target_modules="all-linear")
    return with_adapter(first, tmp_path_factory.mktemp("second"), r=2, target_modules=["v_proj", "up_proj"])


@pytest.fixture(scope="module")
def engines(base, stacked):
    """Both models at once, as a reasoner and a checker are."""
    both = {"base": base.engine(), "stacked": stacked.engine()}
    serve_together(*both.values())
    return both


def assorted_requests():
    stem = random.Random(0).choices(range(BYTES), k=300)
    requests = [Request(stem[:length], GREEDY) for length in (1, 7, 7, 140, 300)]
    requests += [Request(HELLO, GREEDY), Request(HELLO, GREEDY, thinking=False), Request(HELLO, GREEDY, prefill="Hi, ")]
    return [*requests, Request([*stem, *stem, *stem, *stem[:120]], GREEDY)]  # which the window cuts off


def assert_same(ours, theirs):
    for our, their in zip(ours, theirs, strict=True):
        assert replace(their, logprobs=[], odds={}) == replace(our, logprobs=[], odds={})
        assert their.logprobs == pytest.approx(our.logprobs, abs=ROUNDING)
        assert their.odds == pytest.approx(our.odds, abs=ROUNDING)


def assert_likeliest(checkpoint, requests, replies):
    """Hold greedy replies to a plain pass. In bfloat16 a near tie may go either way, so tokens cannot be compared."""
    model = checkpoint.changed(dtype="float32").load().cpu()
    for request, reply in zip(requests, replies, strict=True):
        scores = plain_logits(model, encode(checkpoint.tokenizer(), request), reply.token_ids).log_softmax(-1)
        chosen = scores[range(len(scores)), reply.token_ids]
        assert chosen.tolist() == pytest.approx(scores.amax(-1).tolist(), abs=ROUNDING)


@pytest.mark.parametrize("name", ["base", "stacked"])
def test_greedy_replies_are_those_of_our_engine(engines, name):
    engine, requests = engines[name], assorted_requests()
    replies = engine.generate_all(requests)
    assert_likeliest(engine.checkpoint, requests, replies)
    if DTYPE == "float32":
        assert_same(LocalEngine(engine.checkpoint).generate_all(requests), replies)
    assert replies[5].text.startswith("<think>") and (replies[-1].finish, replies[-1].completion_tokens) == (
        "length",
        4,
    )


def test_two_engines_serve_at_once_and_the_adapters_matter(engines):
    plain, adapted = wait_all(engine.generate(Request(HELLO, GREEDY)) for engine in engines.values())
    assert plain.token_ids != adapted.token_ids and all(engine.loaded for engine in engines.values())


def test_a_stop_string_ends_the_text_and_stays_in_the_tokens(engines):
    requests = [Request([first], Sampling(max_tokens=40)) for first in range(8)]
    free = engines["base"].generate_all(requests)
    stops = [next(letter for letter in reply.text[3:] + reply.text if letter.isalnum()) for reply in free]
    stopped = engines["base"].generate_all([replace(r, stop=(stop,)) for r, stop in zip(requests, stops, strict=True)])
    for whole, stop, reply in zip(free, stops, stopped, strict=True):
        assert (reply.finish, reply.text) == ("stop", whole.text.partition(stop)[0])
        assert engines["base"].decode(reply.token_ids) == reply.text + stop


def test_samples_follow_their_seeds_and_have_logprobs_at_their_temperature(engines, base):
    requests = [Request([5, 6, 7], Sampling(max_tokens=8, temperature=0.6), seed) for seed in (1, 2, 1)]
    first, other, again = engines["base"].generate_all(requests)
    assert first.token_ids == again.token_ids != other.token_ids
    scores = (plain_logits(base.load().cpu(), [5, 6, 7], first.token_ids).float() / 0.6).log_softmax(-1)
    assert first.logprobs == pytest.approx(scores[range(len(scores)), first.token_ids].tolist(), abs=2 * ROUNDING)


def test_choices_have_our_engine_s_odds(engines, stacked):
    rules = GREEDY, Sampling(max_tokens=1), Sampling(temperature=1.5)
    choices = "yes", "no", "never", "maybe"
    requests = [Request(HELLO, rule, seed, choices=choices) for rule in rules for seed in range(3)]
    ours, theirs = LocalEngine(stacked).generate_all(requests), engines["stacked"].generate_all(requests)
    assert theirs[0].text in choices and theirs[0].odds == pytest.approx(ours[0].odds, abs=ROUNDING)
    if DTYPE == "float32":
        assert_same(ours, theirs)


def test_a_schema_holds(engines):
    schema = {"type": "array", "items": {"enum": ["a", 7]}, "minItems": 1, "maxItems": 3}
    rule = Sampling(max_tokens=400, temperature=1)
    for reply in engines["base"].generate_all([Request(HELLO, rule, seed, schema=schema) for seed in range(6)]):
        jsonschema.validate(json.loads(reply.text), schema)
        assert reply.finish == "end"


def test_a_bad_request_fails_alone(engines):
    async def outcomes():
        requests = Request(HELLO, GREEDY, schema={"type": "list"}), Request([5] * 1024, GREEDY), Request([5], GREEDY)
        return await asyncio.gather(*map(engines["base"].generate, requests), return_exceptions=True)

    bad_schema, too_long, good = wait(outcomes())
    assert isinstance(bad_schema, ValueError) and isinstance(too_long, EngineError) and good.token_ids


def test_requests_join_a_running_batch_and_a_cancelled_one_leaves_it(engines):
    engine = engines["base"]

    async def play():
        long = asyncio.create_task(engine.generate(ENDLESS))
        for _ in range(3):
            await engine.generate(Request([5], Sampling(max_tokens=2)))
        was_running = not long.done() and engine.loaded.core.get_num_unfinished_requests() == 1
        long.cancel()
        await engine.generate(Request([5], Sampling(max_tokens=2)))
        return was_running

    assert wait(play()) and not engine.loaded.core.has_unfinished_requests()


def test_a_killed_vllm_fails_its_requests_and_starts_anew_and_freeing_ends_it(engines):
    engine = engines["base"]
    [before] = engine.generate_all([Request(HELLO, GREEDY)])

    async def killed_meanwhile():
        running = asyncio.create_task(engine.generate(ENDLESS))
        await engine.generate(Request([5], Sampling(max_tokens=2)))
        vllm_process(engine.loaded.core).kill()
        await asyncio.wait_for(running, 60)

    with pytest.raises(Exception, match=r"has ended|EngineCore"):
        wait(killed_meanwhile())
    assert engine.generate_all([Request(HELLO, GREEDY)])[0].token_ids == before.token_ids
    processes = [vllm_process(each.loaded.core) for each in engines.values() if each.loaded]
    free_engines()
    assert processes and not any(process.is_alive() for process in processes)


def test_a_script_without_a_main_guard_runs_once_and_its_vllm_dies_with_it(base, tmp_path):
    (script := tmp_path / "script.py").write_text(f"""
import os
from factlab.engines.base import Request, Sampling
from factlab.engines.models import Checkpoint
print("began")
engine = Checkpoint(**{base.model_dump()}).engine()
engine.generate_all([Request([5], Sampling(max_tokens=1))])
print("served", flush=True)
os.kill(os.getpid(), 9)
""")
    environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path)}  # where vLLM would log a usage ping
    # This returns only when every process that shares the script's output has ended.
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=600, env=environment)
    assert (done.returncode, done.stdout.count("began"), done.stdout.count("served")) == (-9, 1, 1), done.stderr
    assert not list(tmp_path.rglob("usage_stats.json"))


@pytest.mark.skipif(gpu_count() == 1, reason="needs a device for each part")
def test_a_model_split_in_two_writes_the_same(stacked):
    requests = assorted_requests()
    assert_likeliest(stacked, requests, stacked.changed({"serving.gpus": 2}).engine().generate_all(requests))


def test_a_real_model_writes_the_same_with_and_without_its_adapter():
    requests = [Request(prompt_for(text), Sampling(max_tokens=24)) for text in STATEMENTS]
    adapted, texts = TrainedExtractorSettings().checkpoint.changed(dtype=DTYPE, serving=SERVING), []
    for checkpoint in (adapted, adapted.changed(adapters=())):
        replies = checkpoint.engine().generate_all(requests)
        free_engines()
        texts.append([reply.text for reply in replies])
        if DTYPE == "float32":
            assert_same(LocalEngine(checkpoint).generate_all(requests), replies)
        else:
            assert_likeliest(checkpoint, requests, replies)
    assert texts[0] != texts[1]


@pytest.mark.skipif(not find_spec("torchvision"), reason="vLLM's Qwen3.5 needs torchvision")
def test_vllm_s_own_qwen3_5_knows_the_renamed_layers(tmp_path):
    from vllm.lora.utils import parse_fine_tuned_lora_name
    from vllm.model_executor.models.qwen3_5 import Qwen3_5ForConditionalGeneration

    trained = with_adapter(
        Checkpoint(path=saved("qwen3_5_vision", tmp_path)), tmp_path / "a", target_modules=["q_proj"]
    )
    write_for_vllm(trained.config(), trained.adapters, tmp_path / "b")
    mapper = Qwen3_5ForConditionalGeneration.hf_to_vllm_mapper.get_rename_mapper()
    before, after = (
        {parse_fine_tuned_lora_name(key, mapper)[0] for key in load_file(tmp_path / name / "adapter_model.safetensors")}
        for name in "ab"
    )
    assert before != after == {"language_model.model.layers.1.self_attn.q_proj"}
