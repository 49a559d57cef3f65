"""Running one training, in this process or in several others."""

import os
import pkgutil
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from factlab.core.files import write_json
from factlab.core.settings import Settings
from factlab.engines.base import encodable
from factlab.engines.models import Checkpoint
from factlab.training.no_signal import NoSignal
from factlab.training.relay import serve_reward
from factlab.training.settings import DpoSettings, GrpoSettings, Launch, SftSettings

PREFIX_VARIABLE = "FACTLAB_LAUNCH_PREFIX"  # such as "srun", to start the launcher once on each machine
JOB, LOCK, NO_SIGNAL = "job.json", "launcher.lock", "no-signal.txt"  # in the folder that the workers share


def train(
    start: Checkpoint,
    rows: list[Any],
    settings: SftSettings | DpoSettings | GrpoSettings,
    seed: int,
    folder: Path,
    launch: Launch,
    reward: Callable[..., Any] | None = None,
) -> None:
    """Train `start` on examples, pairs or prompts, and leave the weights or the adapter in `folder`.

    GRPO takes a `reward` in TRL's convention. It is always called in this process, on all the rollouts of a step.
    """
    if isinstance(settings, GrpoSettings) and not callable(reward):
        raise ValueError("GRPO needs a reward: a function that takes `completions` and returns a number for each")
    if launch.processes > 1 or launch.accelerate:
        job = {"start": start, "rows": rows, "kind": _import_path(type(settings)), "settings": settings, "seed": seed}
        _train_in_workers(job | {"reward": _describe(reward), "sys_path": sys.path}, folder, launch, reward)
    elif isinstance(settings, GrpoSettings):
        from factlab.training.grpo import train_grpo

        assert reward is not None
        train_grpo(start, rows, reward, settings, seed, folder)
    elif isinstance(settings, DpoSettings):
        from factlab.training.dpo import train_dpo

        train_dpo(start, rows, settings, seed, folder)
    else:
        from factlab.training.sft import train_sft

        train_sft(start, rows, settings, seed, folder)


def _describe(reward: Callable[..., Any] | None) -> dict[str, Any]:
    """Give what a worker needs of a reward: its name for the log, and how to rebuild its `rollouts`."""
    description = {"name": getattr(reward, "__name__", type(reward).__name__)}
    rollouts = getattr(reward, "rollouts", None)
    if isinstance(rollouts, Settings):
        return description | {"rollouts": _import_path(type(rollouts)), "fields": rollouts.model_dump(mode="json")}
    return description if rollouts is None else description | {"rollouts": _import_path(rollouts)}


def _import_path(code: Any) -> str:
    """Name a class or function so that another process can import it."""
    path = f"{getattr(code, '__module__', None)}:{getattr(code, '__qualname__', type(code).__name__)}"
    with suppress(ImportError, AttributeError, ValueError):
        if not path.startswith("__main__:") and pkgutil.resolve_name(path) is code:
            return path
    raise ValueError(
        f"the training processes cannot import {path}. Their settings and a reward's `rollouts` must come from a "
        "module, not from a notebook's cell, and `rollouts` must be a function or a callable Settings object. "
        "Move it to a module, or train in one process"
    )


def _train_in_workers(job: dict[str, Any], folder: Path, launch: Launch, reward: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for left_over in folder.glob(".workers-*"):
        shutil.rmtree(left_over, ignore_errors=True)
    log = folder / "launch.log"
    with tempfile.TemporaryDirectory(dir=folder.resolve(), prefix=".workers-") as name, log.open("wb") as output:
        shared = Path(name)
        write_json(shared / JOB, encodable(job))
        with FileLock(shared / LOCK):  # the workers end when it is released, which even SIGKILL does
            process = subprocess.Popen([*_command(launch), name], stdout=output, stderr=subprocess.STDOUT)
            try:
                serve_reward(reward, shared, running=lambda: process.poll() is None)
            finally:
                process.terminate()
                process.wait()
        if (shared / NO_SIGNAL).exists():
            raise NoSignal((shared / NO_SIGNAL).read_text(encoding="utf-8"))
    if process.returncode or not (folder / "log.json").exists():
        lines = log.read_text(errors="replace").splitlines()
        cause = next((line.partition("]: ")[2] or line for line in lines if "Error: " in line), "")
        raise ChildProcessError(f"training failed in another process. {cause}\nIts output is in {log}")


def _command(launch: Launch) -> list[str]:
    if launch.accelerate:
        launcher = ["accelerate.commands.launch", "--config_file", launch.accelerate]
    else:
        launcher = ["torch.distributed.run", "--standalone", f"--nproc-per-node={launch.processes}"]
    prefix = shlex.split(os.environ.get(PREFIX_VARIABLE, ""))
    return [*prefix, sys.executable, "-m", *launcher, "-m", "factlab.training.worker"]
