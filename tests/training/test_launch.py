import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib import import_module
from types import SimpleNamespace

import psutil
import pytest
import torch
from pytest import approx
from safetensors.torch import load_file

from factlab.core.files import read_json
from factlab.training import relay
from factlab.training.checks import check_trainer, trainer_config
from factlab.training.launch import PREFIX_VARIABLE, train
from factlab.training.no_signal import NoSignal
from factlab.training.settings import DpoSettings, GrpoSettings, Launch, SftSettings

PROMPT = [{"role": "user", "content": "Tell me about Ala Borden."}]
ROWS = [{"prompt": [{"role": "user", "content": f"Who is {name}?"}], "name": name} for name in ("Ala", "Iso", "Oso")]
HALF_PAIR = [{"role": "user", "content": "Who is \ud83d?"}]
ONE, TWO = Launch(), Launch(processes=2)
OWN_ROLLOUTS = """
import os
from factlab.core.settings import Settings

class Marked(Settings):
    mark: int

    def __call__(self, prompts, trainer):
        from factlab.training.rollouts import one_turn

        marks = {"mark": [self.mark] * len(prompts), "pid": [os.getpid()] * len(prompts)}
        return one_turn(prompts, trainer) | marks
"""


def settings(**changes):
    return GrpoSettings(**{"steps": 2, "learning_rate": 1e-3, "questions": 2, "rollouts": 4, "max_tokens": 6} | changes)


def by_tokens(completion_ids, scale=1, **_):
    return [scale * (sum(ids) % 17) for ids in completion_ids]


class Recording:
    """Leaves the first half of a step unscored, which with two processes is all that the first one has."""

    def __init__(self, rollouts=None):
        self.rollouts, self.calls = rollouts, []

    def __call__(self, log_metric, log_extra, **columns):
        self.calls.append(columns | {"step": columns["trainer_state"].global_step})
        log_metric("terms/seen", len(self.calls))
        return [None] * 4 + by_tokens(**columns)[4:]


@pytest.fixture
def marked(tmp_path, monkeypatch):
    (tmp_path / "own_rollouts.py").write_text(OWN_ROLLOUTS)
    monkeypatch.syspath_prepend(tmp_path)
    return import_module("own_rollouts").Marked(mark=7)


@pytest.mark.parametrize(
    ("rows", "chosen", "reward", "logged"),
    [
        ([(PROMPT, "Loxport.")], SftSettings(steps=2, learning_rate=1e-3, batch=1), None, "mean_token_accuracy"),
        ([(PROMPT, "Loxport.", "Rudford.")], DpoSettings(steps=2, learning_rate=1e-3, batch=1), None, "rewards/chosen"),
        (ROWS, settings(), by_tokens, "rewards/by_tokens/mean"),
        (ROWS, settings(), partial(by_tokens, scale=2), "rewards/by_tokens/mean"),
        (ROWS, settings(), Recording(), "rewards/Recording/mean"),
    ],
)
def test_the_settings_choose_the_trainer(tiny_model, tmp_path, rows, chosen, reward, logged):
    train(tiny_model, rows, chosen, 0, tmp_path, ONE, reward)
    assert [logged in entry for entry in read_json(tmp_path / "log.json")] == [True, True]


@pytest.mark.parametrize(
    ("row", "chosen"),
    [
        ((HALF_PAIR, "a\ud83d"), SftSettings(steps=1, learning_rate=1e-3, batch=1)),
        ((HALF_PAIR, "a\ud83d", "b"), DpoSettings(steps=1, learning_rate=1e-3, batch=1)),
        ({"prompt": HALF_PAIR, "answers": ("a\ud83d",)}, settings(steps=1, questions=1)),
    ],
)
def test_half_of_a_surrogate_pair_does_not_stop_training(tiny_model, tmp_path, row, chosen):
    train(tiny_model, [row], chosen, 0, tmp_path, ONE, by_tokens)
    assert read_json(tmp_path / "log.json")[0]["grad_norm"] > 0


def test_importing_the_launcher_does_not_import_torch():
    code = "import sys, factlab.training.launch, factlab.training.checks; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        (None, "needs a reward"),
        (Recording(lambda prompts, trainer: {}), "cannot import"),
        (Recording(Recording().__call__), "cannot import"),
        (Recording(partial(by_tokens)), "cannot import"),
    ],
)
def test_a_reward_that_workers_cannot_use_is_refused_before_they_start(tiny_model, tmp_path, reward, message):
    with pytest.raises(ValueError, match=message):
        train(tiny_model, ROWS, settings(), 0, tmp_path, TWO, reward)
    assert not list(tmp_path.iterdir())


def test_a_relayed_reward_gets_the_state_and_returns_values_metrics_and_extras(tmp_path):
    async def reward(completions, trainer_state, log_metric, log_extra):
        log_metric("step", torch.tensor(trainer_state.global_step))
        log_extra("upper", [text.upper() for text in completions])
        return [torch.tensor(0.5), None]

    done, logged = threading.Event(), {}
    with ThreadPoolExecutor() as pool:
        served = pool.submit(relay.serve_reward, reward, tmp_path, lambda: not done.is_set())
        stand_in, state = relay.RelayedReward(tmp_path, "reward", None), SimpleNamespace(global_step=3)
        rewards = stand_in(state, logged.__setitem__, logged.__setitem__, completions=["a", "é"])
        done.set()
        served.result()
    assert (rewards, logged) == ([0.5, None], {"step": 3, "upper": ["A", "É"]})


def test_a_launch_that_fails_names_the_cause(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setenv(PREFIX_VARIABLE, f"{sys.executable} -c 'raise MemoryError(\"no room\")'")
    with pytest.raises(ChildProcessError, match="MemoryError: no room"):
        train(tiny_model, ROWS, settings(), 0, tmp_path, TWO, by_tokens)


@pytest.mark.slow
def test_a_training_that_was_saved_stands_if_its_process_aborts_while_ending(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setenv(PREFIX_VARIABLE, """sh -c '"$@"; kill -ABRT $$' sh""")
    train(tiny_model, [(PROMPT, "Ala.")] * 2, SftSettings(steps=1, batch=2, learning_rate=1e-3), 0, tmp_path, TWO)
    assert load_file(tmp_path / "model.safetensors")


def test_faulty_trainer_settings_are_found_without_training(tmp_path):
    with pytest.raises(ValueError, match="3 processes"):
        check_trainer(settings(), 3)
    with pytest.raises(ValueError, match="bata"):
        check_trainer(settings(trl={"bata": 1}))
    assert trainer_config(settings(micro_batches=2), tmp_path).per_device_train_batch_size == 4


@pytest.mark.slow
def test_two_processes_train_as_one_does_with_the_reward_in_the_launcher(tiny_model, tmp_path, marked):
    alone, shared = Recording(marked), Recording(marked)
    chosen = settings(trl={"optim": "sgd", "bf16": False}, learning_rate=0.1)
    train(tiny_model, ROWS, chosen, 0, tmp_path / "one", ONE, alone)
    train(tiny_model, ROWS, chosen, 0, tmp_path / "two", TWO, shared)
    for name in ("step", "completions", "prompts", "name", "mark"):
        assert [call[name] for call in shared.calls] == [call[name] for call in alone.calls]
    assert len(set(shared.calls[0]["pid"])) == 2
    for name in ("grad_norm", "terms/seen", "rewards/Recording/mean"):
        one, two = ([entry[name] for entry in read_json(tmp_path / each / "log.json")] for each in ("one", "two"))
        assert two == approx(one, rel=1e-3)
    torch.testing.assert_close(*(load_file(tmp_path / each / "model.safetensors") for each in ("one", "two")))
    assert not list((tmp_path / "two").glob(".*"))


@pytest.mark.slow
def test_an_error_in_the_reward_is_raised_as_itself_and_stops_the_workers(tiny_model, tmp_path):
    workers = []

    def reward(**_):
        workers.extend(psutil.Process().children(recursive=True))
        raise KeyError("no such column")

    with pytest.raises(KeyError, match="no such column"):
        train(tiny_model, ROWS, settings(), 0, tmp_path, TWO, reward)
    assert len(workers) >= 3 and all_end(workers)


@pytest.mark.slow
def test_workers_without_a_signal_say_so(tiny_model, tmp_path):
    with pytest.raises(NoSignal, match="cut off"):
        train(tiny_model, ROWS, settings(steps=20, max_tokens=1), 0, tmp_path, TWO, lambda **_: [0] * 8)


STALLS = """
import sys, time
from pathlib import Path
from factlab.engines.models import Checkpoint
from factlab.training.launch import train
from factlab.training.settings import GrpoSettings, Launch

def reward(**_):
    print("scoring", flush=True)
    time.sleep(600)

settings = GrpoSettings(steps=2, learning_rate=1e-3, questions=1, rollouts=2, max_tokens=2)
rows = [{"prompt": [{"role": "user", "content": "Who?"}]}]
train(Checkpoint(path=sys.argv[1]), rows, settings, 0, Path(sys.argv[2]), Launch(processes=2), reward)
"""


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["SIGKILL", "SIGTERM"])
def test_workers_end_when_the_launcher_is_killed(tiny_model, tmp_path, how):
    with subprocess.Popen([sys.executable, "-c", STALLS, tiny_model.path, tmp_path], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"scoring\n"
        workers = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(how)
    assert len(workers) >= 3 and all_end(workers)


def all_end(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    deadline = time.monotonic() + 30
    while any(map(alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.1)
    return not any(map(alive, processes))
