"""Replies of mixed length from models that the engine was not built on: beside `generate()`, and vLLM if installed."""

import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from functools import partial

import torch
from timing import Median, seconds

from factlab.engines.base import EngineError, Request, Sampling
from factlab.engines.chat import encode, end_tokens
from factlab.engines.local import LocalEngine
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Server

MODELS = {"_granite": "ibm-granite/granite-4.0-350m", "_olmo": "allenai/OLMo-2-0425-1B-Instruct"}
BATCH_SIZES = 8, 16, 32, 64  # that `generate()` may choose from
GREEDY = Sampling(max_tokens=96)
FEWEST_REPEATS = 5
TASKS = (
    "What is the capital of {}?",
    "Which language do most people speak in {}?",
    "Is {} in Europe? Answer yes or no.",
    "What currency does {} use?",
    "Describe {} in one sentence.",
    "Name three cities in {}.",
    "In two sentences, what is the food of {} like?",
    "Tell me about the history of {}.",
)
COUNTRIES = """France Peru Japan Kenya Norway India Canada Egypt Spain Chile Vietnam Ghana Sweden Nepal Mexico Morocco
Italy Brazil Thailand Nigeria Finland Iran Cuba Tunisia Greece Bolivia Mongolia Uganda Denmark Pakistan Panama Algeria
Poland Ecuador Laos Zambia Iceland Iraq Jamaica Libya Austria Uruguay Malaysia Senegal Ireland Jordan Haiti Sudan
Portugal Colombia Cambodia Angola Belgium Yemen Honduras Mali Hungary Paraguay Indonesia Namibia Estonia Oman Belize
Chad""".split()  # noqa: SIM905


def batch_of(number):
    """Return 64 requests. Each number up to 7 has countries of its own."""
    questions = [task.format(country) for country in COUNTRIES[number % 8 * 8 :][:8] for task in TASKS]
    return [Request([{"role": "user", "content": question}], GREEDY) for question in questions]


def on_engine(engine, requests):
    return [reply.token_ids for reply in engine.generate_all(requests)]


@torch.inference_mode()
def on_generate(model, tokenizer, size, requests):
    """Prompts of like length share a batch, to save padding."""
    prompts, ends = [encode(tokenizer, request) for request in requests], list(end_tokens(model, tokenizer))
    order, replies = sorted(range(len(prompts)), key=lambda at: len(prompts[at])), {}
    for rows in (order[at : at + size] for at in range(0, len(order), size)):
        inputs = tokenizer.pad({"input_ids": [prompts[row] for row in rows]}, padding_side="left", return_tensors="pt")
        options = {"max_new_tokens": GREEDY.max_tokens, "do_sample": False, "use_cache": True, "eos_token_id": ends}
        output = model.generate(**inputs.to(model.device), **options)[:, inputs.input_ids.shape[1] :]
        for row, tokens in zip(rows, output.tolist(), strict=True):
            replies[row] = tokens[: next((at + 1 for at, token in enumerate(tokens) if token in ends), None)]
    return [replies[row] for row in range(len(prompts))]


@contextmanager
def vllm_serving(name, dtype):
    """Start vLLM's server on a free local port, and give the function that asks it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --dtype {dtype} --max-model-len 512 --max-num-seqs 64"
    command = ["vllm", "serve", name, *options.split(), "--kv-cache-memory-bytes", str(2 << 30)]
    server = Server(url=f"http://127.0.0.1:{port}/v1", model=name, dialect="vllm", concurrency=64, timeout=900)
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            while not _answers(server):
                if process.poll() is not None:
                    raise RuntimeError(f"vLLM could not serve {name}")
                time.sleep(2)
            yield partial(on_engine, server.engine())
        finally:
            process.terminate()


def _answers(server):
    try:
        return server.engine().generate_all(batch_of(7)[:1])
    except EngineError:
        return False


def generate_other(run, repeats):
    return [_measure(suffix, name, max(repeats, FEWEST_REPEATS)) for suffix, name in MODELS.items()]


def _measure(suffix, name, repeats):
    """Print each side's median and range. Returns ours beside the faster peer's."""
    model, tokenizer = Checkpoint(path=name).load(), Checkpoint(path=name).tokenizer()
    sides = {"ours": partial(on_engine, LocalEngine(model, tokenizer, frozen=True))}
    for warm_up in (sides["ours"], partial(on_generate, model, tokenizer, 1)):
        warm_up(batch_of(7)[:1])
    size = min(BATCH_SIZES, key=lambda size: seconds(partial(on_generate, model, tokenizer, size, batch_of(7))))
    sides[f"generate() in batches of {size}"] = partial(on_generate, model, tokenizer, size)
    with ExitStack() as stack:
        if shutil.which("vllm"):
            sides["vLLM"] = stack.enter_context(vllm_serving(name, str(model.dtype).removeprefix("torch.")))
        times, replies = ({side: [] for side in sides} for _ in range(2))
        for number in range(repeats):
            for side, ask in sides.items():
                times[side].append(seconds(lambda: replies[side].extend(ask(batch_of(number)))))  # noqa: B023
    medians = {side: Median(each) for side, each in times.items()}
    for side, taken in medians.items():
        same = sum(ours == theirs for ours, theirs in zip(replies["ours"], replies[side], strict=True))
        print(f"{name}, {side}: {taken}, {sum(map(len, replies[side]))} tokens, {same} replies the same as ours")
    peer = min(list(sides)[1:], key=medians.get)
    return suffix, peer, medians["ours"], medians[peer]
