"""Checks before the costly steps, training in several processes, and runs that are cut short or share a folder."""

import json
import resource
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
import torch
from peft import AutoPeftModelForCausalLM
from safetensors.torch import load_file

from factlab import Run, load_profile
from factlab.core.paths import bundled
from factlab.experiments import jobs, klcf_training, knowrl, own, preflight, recrit_training
from factlab.experiments.tables import folder_of
from factlab.training.settings import TrainSettings

EXAMPLES = bundled() / "data" / "examples"


def on_files(tiny_model, tmp_path, **overrides):
    files = {"own.questions": str(EXAMPLES / "questions.csv"), "own.corpus": str(EXAMPLES / "docs")}
    light = {
        "model": tiny_model.path,
        "checkrlm.reasoner": None,
        "checkrlm.checker": None,
        "prompts": load_profile().prompts.model_dump(),
    }
    light["judges"] = {"verifier": {"model": tiny_model.path, "second_model": None}}
    return own.run_on_files(Run("small", files | light | overrides, out=tmp_path))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"own.questions": "nowhere.csv"}, "no file nowhere.csv"),
        ({"own.questions": str(EXAMPLES / "docs" / "tom_reyl.md")}, "cannot read"),
        ({"checkrlm.checker": str(EXAMPLES)}, "cannot be loaded"),
        ({"knowrl.training.max_tokens": 2000}, "reads 1024 tokens"),
        ({"knowrl.training.trl": {"bata": 1}}, "bata"),
        ({"knowrl.training.report_to": "wandb"}, "wandb"),
        ({"launch.processes": 5}, "5 processes"),
        ({"own.corpus": None}, "both questions and corpus"),
    ],
)
def test_a_fault_is_found_before_any_work(tiny_model, tmp_path, overrides, message):
    with pytest.raises((ValueError, OSError, RuntimeError), match=message):
        on_files(tiny_model, tmp_path, **overrides)
    assert not (tmp_path / "store").exists()


def test_sound_files_pass_and_a_dead_server_does_not(tiny_model, tmp_path, server):
    checker = {"checkrlm.checker": {"url": server.url, "model": "m", "retries": 0}}
    assert len(on_files(tiny_model, tmp_path, **checker).kb) == 8
    server.reply = lambda request: (404, "no such model")
    with pytest.raises(ValueError, match=r"does not answer.*no such model"):
        on_files(tiny_model, tmp_path, **checker)


def test_the_paper_profile_builds_every_trainer_s_configuration(tmp_path):
    profile = load_profile("paper")
    configs = [preflight.trainer_config(each, tmp_path) for each in preflight._within(profile, TrainSettings)]
    assert len(configs) == 11
    config = preflight.trainer_config(profile.knowrl.training, tmp_path)
    assert (config.per_device_train_batch_size, config.generation_batch_size, config.num_generations) == (20, 80, 10)
    assert config.use_vllm and Run("paper").of("recrit").model_name == "Qwen3.5-4B"
    assert len(Run("paper").tasks.credits()) > 15


def test_stacked_adapters_export_as_one_that_plain_peft_loads(smoke, tmp_path):
    lora = {"steps": 2, "learning_rate": 1e-2, "lora_rank": 2}
    model = knowrl.trained_model(smoke.changed({"knowrl.warm_start": lora, "knowrl.training": lora}))
    ids = torch.tensor([[300, 400, 500]])
    ours, plain, base = (
        each(ids.to(each.device)).logits.cpu()
        for each in (
            model.load(),
            AutoPeftModelForCausalLM.from_pretrained(own.export(model, tmp_path)),
            smoke.base_model.load(),
        )
    )
    assert (ours - plain).abs().max() < 1e-3 < (ours - base).abs().max()


SAVE_EACH_RANK = """
import os, sys
if "LOCAL_RANK" in os.environ:
    from factlab.training import fit
    from safetensors.torch import save_model
    save = fit._save
    fit._save = lambda trainer, folder: (save_model(trainer.model, OUT + os.environ["RANK"]), save(trainer, folder))
"""


@pytest.mark.slow
@pytest.mark.parametrize("module", [knowrl, klcf_training, recrit_training])
def test_two_processes_end_with_equal_weights(smoke, module, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(f"OUT = {f'{tmp_path}/'!r}\n{SAVE_EACH_RANK}")
    module.trained_model(smoke)  # so that all before the last stage is stored
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    changes = {f"{paper}.training.kl": 0.123 for paper in ("knowrl", "klcf", "recrit")}
    model = module.trained_model(smoke.changed({"launch.processes": 2, **changes}))
    first, second, start = (
        load_file(tmp_path / "0"),
        load_file(tmp_path / "1"),
        load_file(f"{smoke.base_model.path}/model.safetensors"),
    )
    torch.testing.assert_close(first, second, atol=0, rtol=0)
    stored = load_file(folder_of(model) / "model.safetensors")
    assert torch.equal(stored["model.norm.weight"], first["model.norm.weight"])
    assert not torch.equal(stored["model.norm.weight"], start["model.norm.weight"])


@pytest.mark.slow
def test_a_launch_that_fails_names_the_cause_and_stores_nothing(smoke, monkeypatch):
    monkeypatch.setenv(jobs.PREFIX_VARIABLE, f"{sys.executable} -c 'raise MemoryError(\"no room\")'")
    with pytest.raises(ChildProcessError, match="MemoryError: no room"):
        knowrl.trained_model(smoke.changed({"launch.processes": 2, "knowrl.training.kl": 0.321}))


SCORE = (
    "import sys; from factlab import Run; from factlab.experiments import knowrl; from factlab.knowledge import base;"
    "from factlab.training import snapshots; snapshots.SECONDS_BETWEEN = 0; base.SHARD = 4;"
    "run = Run('smoke', {'knowrl.training.steps': 12}, out=sys.argv[1]); run.record(knowrl.tables(run))"
)


def start(out, **options):
    return subprocess.Popen([sys.executable, "-c", SCORE, out], stderr=subprocess.DEVNULL, **options)


def outcome(out):
    [trained] = out.glob("store/knowrl-*/model.safetensors")
    return pd.read_csv(out / "records" / "knowrl.csv.gz").to_csv(), trained.read_bytes()


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    out = tmp_path_factory.mktemp("unbroken")
    assert start(out).wait() == 0
    return outcome(out)


@pytest.mark.slow
def test_a_run_killed_in_every_stage_ends_like_an_unbroken_one(unbroken, tmp_path):
    signs = [
        "base-model-*.partial/snapshot*",
        "answers-*.partial/*",
        "knowledge-*.partial/.kb.partial/shard-*",
        "knowrl-*.partial/snapshots/step-*",
    ]
    for sign in signs:
        process = start(tmp_path)
        while not list(tmp_path.glob(f"store/{sign}")):
            assert process.poll() is None, sign
            time.sleep(0.001)
        process.kill()
        process.wait()
    assert start(tmp_path).wait() == 0 and outcome(tmp_path) == unbroken


@pytest.mark.slow
def test_a_full_disk_and_then_two_runs_in_one_folder_corrupt_nothing(unbroken, tmp_path):
    def writes_fail_past(size):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    for size in (100_000, 1_200_000):  # too little for a model, and then for its optimiser
        assert start(tmp_path, preexec_fn=lambda size=size: writes_fail_past(size)).wait() != 0
    assert [process.wait() for process in [start(tmp_path), start(tmp_path)]] == [0, 0]
    assert outcome(tmp_path) == unbroken
    assert all(json.loads(path.read_text())["format"] == 1 for path in tmp_path.glob("store/*/stage.json"))
