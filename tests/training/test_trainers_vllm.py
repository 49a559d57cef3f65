from concurrent.futures import ThreadPoolExecutor
from threading import Event
from types import SimpleNamespace

from tests.architectures import END, byte_tokenizer

from factlab.engines.base import Request, Sampling
from factlab.engines.loop import wait
from factlab.methods.recrit.turns import roll_out
from factlab.training.trainers_vllm import InStep, OnServer

TOKENIZER = byte_tokenizer("qwen3_5_think")
REQUESTS = [Request([first], Sampling(max_tokens=4, temperature=0.5), seed=first) for first in (1, 2)]


def test_on_a_server_a_second_turn_does_not_wait_for_another_s_first():
    second_turn, seeds = Event(), []

    def generate(prompts, max_tokens, temperature, generation_kwargs, **_):
        seeds.append(generation_kwargs["seed"])
        assert (max_tokens, temperature, generation_kwargs["stop_token_ids"]) == (4, 0.5, [END])
        if len(prompts[0]) > 1:
            second_turn.set()
        assert prompts != [[2]] or second_turn.wait(20)
        return {"completion_ids": [[64, END]]}

    with ThreadPoolExecutor(2) as threads:
        engine = OnServer(SimpleNamespace(generate=generate), threads, TOKENIZER, {END})
        quick, slow = wait(roll_out(engine, TOKENIZER, REQUESTS, [["Sure?"]] * 2, "asynchronous"))
    assert quick[1].started < slow[0].ended and len(set(seeds)) == 4
    assert [(turn.reply.text, turn.reply.finish) for turn in slow] == [("a", "end"), ("<think>a", "end")]


def test_turns_in_step_make_one_call_each_and_none_is_dropped():
    calls = []

    def generate(prompts, **_):
        calls.append(len(prompts))
        return prompts, [[64] * 4] * len(prompts)

    engine = InStep(SimpleNamespace(generate=generate), TOKENIZER, {END})
    played = wait(roll_out(engine, TOKENIZER, REQUESTS, [["Sure?", "Really?"]] * 2, "dynamic", 0.5))
    engine.wait_for_the_others()
    assert calls == [2, 2, 2] and [turn.reply.finish for turns in played for turn in turns] == ["length"] * 6
