"""Which engine serves, and when it is freed. Tiny models count as large here, and a GPU is only described."""

import sys
import weakref
from contextlib import contextmanager

import pytest
from tests.architectures import saved

from factlab import load_profile
from factlab.core import hardware
from factlab.core.identity import digest
from factlab.engines import pool, sizing, vllm_start
from factlab.engines.base import Request, Sampling
from factlab.engines.local import LocalEngine
from factlab.engines.models import Checkpoint
from factlab.methods import CheckRLM
from factlab.training.settings import GrpoSettings

GB = 1 << 30
HELLO = [Request([5, 6], Sampling(max_tokens=3))]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return [saved(name, tmp_path_factory.mktemp(name)) for name in ("llama", "qwen2", "qwen3")]


@pytest.fixture
def models(folders, monkeypatch):
    monkeypatch.setattr(sizing, "SMALL_MODEL", 0)
    monkeypatch.setattr(pool, "_engines", weakref.WeakValueDictionary())
    monkeypatch.setattr(pool, "_has_vllm_and_gpu", lambda: False)
    return [Checkpoint(path=folder) for folder in folders]


@pytest.fixture
def quick(monkeypatch):
    """Leaves out the collection of garbage, which takes longer than these tests."""
    monkeypatch.setattr(pool, "release_memory", lambda: None)


class Gpus:
    """Cards of 80 GB, on which our own engine stands in for each vLLM that is started."""

    def __init__(self, monkeypatch):
        self.count, self.running, self.starts, self.error = 1, [], 0, None
        described = {"device_kind": lambda: "cuda", "gpu_count": lambda: self.count, "total_memory": lambda: 80 * GB}
        described["free_memory"] = lambda: 80 * GB - sum(self.taken()) * GB
        monkeypatch.setattr(pool, "hardware", type("Hardware", (), described))
        monkeypatch.setattr(pool, "_has_vllm_and_gpu", lambda: True)
        monkeypatch.setattr(pool, "_weights", lambda *_: 14 * GB)
        monkeypatch.setattr(vllm_start, "vllm_for", self.start)

    def taken(self):
        return [round(80 * arguments["gpu_memory_utilization"]) for arguments in self.running]

    @contextmanager
    def start(self, checkpoint, **arguments):
        self.starts += 1
        if self.error:
            raise self.error
        engine = LocalEngine(checkpoint)
        self.running.append(arguments)
        yield engine
        self.running.remove(arguments)


@pytest.fixture
def gpus(models, quick, monkeypatch):
    return Gpus(monkeypatch)


def test_how_a_model_is_served_changes_no_key_and_follows_its_training(tmp_path):
    plain, served = Checkpoint(path="a/b"), Checkpoint(path="a/b", serving={"engine": "local"})
    assert digest(plain) == digest(served) and served.after(tmp_path).serving == served.serving
    assert plain.model_dump_json() == '{"path":"a/b","adapters":[],"dtype":"auto"}'
    profile = load_profile("small", {"model.serving.engine": "local"})
    assert profile.changed(seed=1).model == load_profile("small").model.changed({"serving.engine": "local"})


def test_vllm_is_the_default_on_a_gpu_but_not_for_a_small_model(folders, tiny_model, monkeypatch):
    monkeypatch.setattr(pool, "_has_vllm_and_gpu", lambda: True)
    assert type(tiny_model.engine()) is LocalEngine
    large = tiny_model.config()
    large.hidden_size, large.intermediate_size = 4096, 16384
    found = [sizing.uses_vllm(setting, large, has) for setting in ("auto", "local", "vllm") for has in (True, False)]
    assert found == [True, False, False, False, True, True]


def test_asking_for_a_vllm_that_is_not_installed_says_so(models, monkeypatch):
    monkeypatch.setitem(sys.modules, "vllm", None)
    with pytest.raises(ValueError, match="vllm, which is not installed"):
        models[0].changed({"serving.engine": "vllm"}).engine()


def test_an_engine_loads_when_asked_and_gives_its_model_back(models):
    engine = models[0].engine()
    assert engine is models[0].engine() and not engine.loaded
    first = engine.generate_all(HELLO)
    assert digest(engine) == digest(engine.loaded)
    model = weakref.ref(engine.loaded._model)
    pool.free_engines()
    assert model() is None and engine.generate_all(HELLO) == first


def test_an_engine_does_not_load_other_weights_under_its_identity(models, quick, tmp_path):
    engine = Checkpoint(path=saved("llama", tmp_path)).engine()
    saved("qwen2", tmp_path)
    with pytest.raises(ValueError, match="have changed"):
        engine.generate_all(HELLO)


def test_only_a_lack_of_room_frees_an_engine_and_the_longest_idle_goes_first(models, quick, monkeypatch):
    engines = [model.engine() for model in models]
    room = 4.5 * engines[0].weights
    monkeypatch.setattr(hardware, "free_memory", lambda: int(room - 1.5 * sum(e.weights for e in engines if e.loaded)))
    for number in (0, 1, 0, 2):
        engines[number].generate_all(HELLO)
    assert [bool(engine.loaded) for engine in engines] == [True, False, True]


def test_one_vllm_serves_at_a_time_and_a_model_that_is_loaded_frees_it(models, gpus):
    engines = [model.engine() for model in models[:2]]
    for engine in engines:
        engine.generate_all(HELLO * 3)
        assert gpus.taken() == [68]
    models[2].load()
    assert (gpus.starts, gpus.taken()) == (2, [])


@pytest.mark.parametrize(("cards", "weights", "parts"), [(1, 14, 1), (4, 40, 2)])
def test_a_reasoner_and_its_checker_share_the_gpus(models, gpus, kb, monkeypatch, cards, weights, parts):
    gpus.count = cards
    monkeypatch.setattr(pool, "_weights", lambda *_: weights * GB)
    (alone := models[0].engine()).generate_all(HELLO)
    for _ in range(2):
        solver = CheckRLM(alone, models[1].engine(), kb)
        solver.reasoner.generate_all(HELLO)
        solver.checker.generate_all(HELLO)
    assert (gpus.starts, gpus.taken()) == (3, [34, 34])
    assert [arguments["tensor_parallel_size"] for arguments in gpus.running] == [parts] * 2


def test_a_model_that_vllm_cannot_serve_runs_on_our_engine_unless_vllm_was_named(models, gpus, warns, monkeypatch):
    gpus.error = ValueError("no such architecture")
    with warns("vLLM cannot serve .* no such architecture"):
        assert len(models[0].engine().generate_all(HELLO * 3)) == 3
    monkeypatch.setattr(pool, "find_spec", lambda name: True)
    with pytest.raises(ValueError, match="no such architecture"):
        models[0].changed({"serving.engine": "vllm"}).engine().generate_all(HELLO * 300)
    assert gpus.starts == 2


def test_training_gets_the_memory_and_its_reward_s_model_runs_on_our_engine(models, gpus, fresh):
    run, seen = fresh(), []
    policy, assessor = run.engine(models[0]), run.engine(models[1])
    policy.generate_all(HELLO)

    class Reward:
        identity = "asks a model"

        def __call__(self, completions, **_):
            assessor.generate_all(HELLO)
            seen.append((gpus.taken(), bool(assessor.loaded)))
            return list(range(len(completions)))

    settings = GrpoSettings(steps=1, learning_rate=1e-3, questions=1, rollouts=2, max_tokens=2, kl=0)
    run.grpo(models[0], [{"prompt": [{"role": "user", "content": "Hello"}]}], Reward(), settings)
    assert seen == [([], True)] and not assessor.loaded and gpus.starts == 1
