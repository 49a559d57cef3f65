"""Training in several processes, and runs that are cut short or share a folder."""

import json
import resource
import signal
import subprocess
import sys
import time

import nbformat
import pandas as pd
import psutil
import pytest
import torch
from safetensors.torch import load_file

from factlab.methods import klcf, knowrl, recrit
from factlab.report.curves import folder_of
from factlab.training.launch import PREFIX_VARIABLE

SAVE_EACH_RANK = """
import os, sys
if "LOCAL_RANK" in os.environ:
    from factlab.training import fit
    from safetensors.torch import save_model
    save = fit._save
    fit._save = lambda trainer, folder: (save_model(trainer.model, OUT + os.environ["RANK"]), save(trainer, folder))
"""


@pytest.mark.slow
@pytest.mark.parametrize("module", [knowrl, klcf, recrit])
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
    monkeypatch.setenv(PREFIX_VARIABLE, f"{sys.executable} -c 'raise MemoryError(\"no room\")'")
    with pytest.raises(ChildProcessError, match="MemoryError: no room"):
        knowrl.trained_model(smoke.changed({"launch.processes": 2, "knowrl.training.kl": 0.321}))


SCORE = (
    "import sys; from factlab import Run; from factlab.methods import knowrl; from factlab.knowledge import base;"
    "from factlab.training import snapshots; snapshots.SECONDS_BETWEEN = 0; base.SHARD = 4;"
    "run = Run('smoke', {'knowrl.training.steps': 12}, out=sys.argv[1]); run.complete('knowrl')"
)


def start(out, **options):
    return subprocess.Popen([sys.executable, "-c", SCORE, out], stderr=subprocess.DEVNULL, **options)


def outcome(out):
    [trained] = out.glob("store/grpo-*/model.safetensors")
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
        "knowledge-*.partial/.kb.partial/shard-*",
        "grpo-*.partial/snapshots/step-*",
        "answers-*.partial/*",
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


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_kernels_end_with_the_command(tmp_path, how):
    names = ["first", "second"]
    for name in names:
        cell = nbformat.v4.new_code_cell(f"import time\nopen({name!r}, 'w').close()\ntime.sleep(120)")
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
        nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / f"{name}.ipynb")
    command = [
        sys.executable,
        "-c",
        "from factlab.cli import main; main()",
        "--out",
        "run",
        "first.ipynb",
        "second.ipynb",
    ]
    process = subprocess.Popen(command, cwd=tmp_path)
    while not (tmp_path / "first").exists():
        assert process.poll() is None
        time.sleep(0.05)
    children = psutil.Process(process.pid).children(recursive=True)
    process.send_signal(how)
    process.wait()
    _, alive = psutil.wait_procs(children, timeout=15)
    assert children and not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
