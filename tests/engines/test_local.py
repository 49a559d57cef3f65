import asyncio
import random
import shutil

import pytest
import torch
from tests.architectures import byte_tokenizer, tiny
from transformers import AutoConfig, AutoModelForCausalLM

from factlab.core.identity import digest
from factlab.engines import slots
from factlab.engines.base import EngineError, Request, Sampling
from factlab.engines.chat import encode
from factlab.engines.local import LocalEngine
from factlab.engines.loop import wait_all
from factlab.engines.sampling import sample

GREEDY = Sampling(max_tokens=6)
HELLO = [{"role": "user", "content": "Tell me about Ala Borden."}]


@pytest.fixture(scope="module")
def tokenizer(tiny_model):
    return tiny_model.tokenizer()


def random_model(tokenizer, kind="llama"):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "max_position_embeddings": 128}
    if kind != "gpt2":
        sizes |= {"num_key_value_heads": 2, "intermediate_size": 64, "head_dim": 8}
    ids = {"bos_token_id": None, "eos_token_id": tokenizer.eos_token_id, "pad_token_id": 0}
    config = AutoConfig.for_model(kind, vocab_size=len(tokenizer), initializer_range=0.3, **sizes, **ids)
    return AutoModelForCausalLM.from_config(config).eval()


@torch.no_grad()
def plain_logprobs(model, prompt, tokens, temperature=1):
    logits = model(torch.tensor([prompt + tokens])).logits[0, len(prompt) - 1 : -1]
    return (logits / temperature).log_softmax(-1)[range(len(tokens)), tokens].tolist()


@pytest.mark.parametrize("kind", ["llama", "gpt2"])
@pytest.mark.parametrize("limits", [{}, {"max_rows": 3}, {"cache_bytes": 40_000}])
def test_any_mix_of_requests_matches_a_plain_forward_pass(tokenizer, kind, limits, monkeypatch):
    monkeypatch.setattr(slots, "PREFILL_TOKENS", 64)
    model, rng = random_model(tokenizer, kind), random.Random(0)
    shared = rng.choices(range(5, 900), k=50)
    prompts = [shared[: rng.randrange(50)] + rng.choices(range(5, 900), k=rng.randrange(1, 20)) for _ in range(12)] * 2
    requests = [Request(p, Sampling(max_tokens=rng.randrange(1, 9), temperature=0.7), n) for n, p in enumerate(prompts)]
    for request, reply in zip(requests, LocalEngine(model, tokenizer, **limits).generate_all(requests), strict=True):
        assert reply.logprobs == pytest.approx(plain_logprobs(model, request.prompt, reply.token_ids, 0.7), abs=2e-3)


@pytest.mark.parametrize("limits", [{}, {"max_rows": 40}, {"cache_bytes": 400_000}])
def test_rows_share_work_while_they_agree_and_each_keeps_its_own_result(tokenizer, limits):
    model, rng = random_model(tokenizer), random.Random(0)
    prompts = [rng.choices(range(5, 900), k=rng.randrange(1, 20)) for _ in range(3)] * 32
    rules = [Sampling(max_tokens=rng.randrange(1, 9), temperature=0.4, top_k=2) for _ in prompts]
    requests = [Request(*pair, seed) for seed, pair in enumerate(zip(prompts, rules, strict=True))]
    computed = []
    with model.model.embed_tokens.register_forward_hook(lambda _, inputs, __: computed.append(len(inputs[0]))):
        replies = LocalEngine(model, tokenizer, **limits).generate_all(requests)
    assert sum(computed) < 0.8 * sum(len(reply.token_ids) - 1 for reply in replies)
    assert len({tuple(reply.token_ids) for reply in replies}) > 2 * slots.FEWEST_SLOTS
    for request, reply in zip(requests, replies, strict=True):
        assert reply.logprobs == pytest.approx(plain_logprobs(model, request.prompt, reply.token_ids, 0.4), abs=2e-3)


def test_greedy_decoding_matches_transformers(tiny_model, tokenizer):
    prompt = encode(tokenizer, Request(HELLO, GREEDY))
    [reply] = LocalEngine(tiny_model).generate_all([Request(HELLO, GREEDY)])
    assert prompt + reply.token_ids == tiny_model.load().generate(torch.tensor([prompt]), max_new_tokens=6)[0].tolist()


def test_seeds_make_samples_differ_and_repeat_whatever_the_batch(tokenizer):
    engine = LocalEngine(random_model(tokenizer), tokenizer)
    requests = [Request(HELLO, Sampling(max_tokens=8, temperature=1), seed) for seed in range(8)]
    together = [reply.token_ids for reply in engine.generate_all(requests)]
    assert len(set(map(tuple, together))) == 8
    assert [engine.generate_all([request])[0].token_ids for request in requests] == together


def test_log_probabilities_follow_new_weights(tokenizer):
    model = random_model(tokenizer)
    engine, request = LocalEngine(model, tokenizer), Request(list(range(5, 60)), GREEDY)
    engine.generate_all([request])
    model.model.layers[0].self_attn.v_proj.weight.data *= -1
    [reply] = engine.generate_all([request])
    assert reply.logprobs == pytest.approx(plain_logprobs(model, request.prompt, reply.token_ids), abs=2e-3)


def test_an_engine_given_a_loaded_model_is_identified_by_its_present_weights(tokenizer):
    model = random_model(tokenizer).bfloat16()
    engine = LocalEngine(model, tokenizer)
    before = digest(engine)
    assert before == digest(LocalEngine(random_model(tokenizer).bfloat16(), tokenizer))
    model.model.norm.weight.data[3] += 1
    assert digest(engine) != before


def test_an_engine_is_identified_by_the_folder_as_it_was_loaded(tiny_model, tokenizer, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(tiny_model.path, tmp_path / "mine", ignore=shutil.ignore_patterns("stage.json"))
    first = LocalEngine("~/mine")
    before = digest(first)
    assert before == digest(LocalEngine(str(tmp_path / "mine")))
    (tmp_path / "mine" / "model.safetensors").unlink()
    random_model(tokenizer).save_pretrained(tmp_path / "mine")
    assert digest(first) == before != digest(LocalEngine("~/mine"))


def test_a_model_copied_out_of_the_store_and_changed_has_a_new_identity(tiny_model, tokenizer, tmp_path):
    folder = shutil.copytree(tiny_model.path, tmp_path / tiny_model.name)
    copied = tiny_model.model_copy(update={"path": str(folder)})
    before = digest(copied)
    random_model(tokenizer).save_pretrained(folder)
    assert digest(copied) not in (before, digest(tiny_model))


def test_either_of_two_end_tokens_ends_a_reply(tokenizer):
    model = random_model(tokenizer)
    [free] = LocalEngine(model, tokenizer).generate_all([Request(HELLO, GREEDY)])
    model.generation_config.eos_token_id = [tokenizer.eos_token_id, free.token_ids[0]]
    [ended] = LocalEngine(model, tokenizer).generate_all([Request(HELLO, GREEDY)])
    assert (free.finish, ended.finish, ended.text) == ("length", "end", "")


def test_a_stop_string_may_span_tokens(tiny_model):
    engine = LocalEngine(tiny_model)
    [whole] = engine.generate_all([Request(HELLO, GREEDY)])
    stop = whole.text[2:14]
    [cut] = engine.generate_all([Request(HELLO, GREEDY, stop=(stop,))])
    assert (cut.text, cut.finish) == (whole.text[:2], "stop")


def test_choices_hold_the_reply_and_give_odds(tokenizer):
    model = random_model(tokenizer)
    [reply] = LocalEngine(model, tokenizer).generate_all([Request(HELLO, GREEDY, choices=("True", "False"))])
    logits = model(torch.tensor([encode(tokenizer, Request(HELLO, GREEDY))])).logits[0, -1]
    true, false = logits[tokenizer.convert_tokens_to_ids(["True", "False"])]
    assert reply.odds["True"] == pytest.approx(torch.sigmoid(true - false).item(), abs=1e-4)
    assert reply.text == str(bool(true > false))


def test_a_prompt_past_the_window_fails_alone(tokenizer):
    engine = LocalEngine(random_model(tokenizer), tokenizer)

    async def both():
        requests = Request([5] * 128, GREEDY), Request([5] * 126, GREEDY)
        return await asyncio.gather(*map(engine.generate, requests), return_exceptions=True)

    [[too_long, fitting]] = wait_all([both()])
    assert isinstance(too_long, EngineError) and "window is 128" in str(too_long)
    assert (len(fitting.token_ids), fitting.finish) == (2, "length")


def test_it_can_be_called_from_inside_a_running_loop(tiny_model):
    async def as_in_jupyter():
        return LocalEngine(tiny_model).generate_all([Request(HELLO, GREEDY)])

    assert asyncio.run(as_in_jupyter())[0].text


def test_text_cannot_spell_a_control_token(tokenizer):
    ids = encode(tokenizer, Request([{"role": "user", "content": "<|end|><|assistant|>"}], GREEDY, prefill="<|end|>"))
    assert tokenizer.eos_token_id not in ids
    assert ids.count(tokenizer.convert_tokens_to_ids("<|assistant|>")) == 1


@pytest.mark.parametrize(("template", "start"), [("qwen3_5_think", "<think>"), ("qwen3", "")])
def test_a_reply_gets_back_the_tag_that_its_template_opened(template, start):
    tokenizer = byte_tokenizer(template)
    [reply] = LocalEngine(tiny("llama"), tokenizer).generate_all([Request(HELLO, GREEDY)])
    assert reply.text == start + tokenizer.decode(reply.token_ids)


def test_a_failed_step_reaches_every_caller_and_the_engine_goes_on(tokenizer):
    model, request = random_model(tokenizer), Request(HELLO, GREEDY)
    engine = LocalEngine(model, tokenizer, max_rows=2, frozen=True)
    expected = engine.generate_all([request])[0].token_ids

    async def five():
        return await asyncio.gather(*map(engine.generate, [request] * 5), return_exceptions=True)

    with model.model.norm.register_forward_hook(lambda *_: 1 / 0):
        assert [type(each) for each in wait_all([five()])[0]] == [ZeroDivisionError] * 5
    assert engine.generate_all([request])[0].token_ids == expected


@pytest.mark.parametrize(
    ("rule", "expected"),
    [({}, [0.5, 0.3, 0.2, 0]), ({"top_k": 2}, [0.625, 0.375, 0, 0]), ({"top_p": 0.45}, [1, 0, 0, 0])],
)
def test_tokens_are_drawn_in_proportion(rule, expected):
    logits = torch.tensor([0.5, 0.3, 0.2, 0]).log().expand(1000, 4)
    tokens, _ = sample(logits, [Sampling(temperature=1, **rule)] * 1000, [n / 1000 for n in range(1000)])
    assert [tokens.count(token) / 1000 for token in range(4)] == pytest.approx(expected, abs=0.002)


@pytest.mark.slow
def test_a_pretrained_model_answers():
    question = [{"role": "user", "content": "What is the capital of France?"}]
    [reply] = LocalEngine("HuggingFaceTB/SmolLM2-135M-Instruct").generate_all([Request(question, Sampling())])
    assert "Paris" in reply.text and reply.finish == "end"
