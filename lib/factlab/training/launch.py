"""Running one training, in this process or in several others."""

import logging
import os
import pkgutil
import re
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import FileLock

from factlab.core.files import read_json, write_json
from factlab.core.settings import Settings
from factlab.engines.base import encodable
from factlab.engines.models import Checkpoint
from factlab.training.checks import check_launch
from factlab.training.no_signal import NoSignal
from factlab.training.out_of_memory import DoesNotFit, in_smaller_passes, naming_lack_of_memory
from factlab.training.relay import serve_reward
from factlab.training.settings import PREFIX_VARIABLE, SHIPPED, DpoSettings, GrpoSettings, Launch, SftSettings

JOB, LOCK = "job.json", "launcher.lock"  # in the folder that the workers share
DONE = "done.json"  # written there once the model is saved, with the training's warnings
RELAYED_ERRORS = NoSignal, DoesNotFit  # a worker leaves the message in a file of that name, and the launcher raises it
_CAUSE = re.compile(r"Error: \S|Signal \d+ \(SIG(?!TERM)")  # the others get SIGTERM when one has failed
_log = logging.getLogger(__name__)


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
    If a device runs out of memory, training goes on from its last snapshot in smaller passes.
    """
    from factlab.core.hardware import release_memory

    if isinstance(settings, GrpoSettings) and not callable(reward):
        raise ValueError("GRPO needs a reward: a function that takes `completions` and returns a number for each")
    processes = check_launch(launch)
    settings.passes(processes)  # which refuses a step that they cannot share
    while True:
        try:
            if uses_workers(settings, launch):
                job = {"start": start, "rows": rows, "kind": _import_path(type(settings)), "settings": settings}
                job |= {"seed": seed, "reward": _describe(reward), "sys_path": sys.path}
                _train_in_workers(job, folder, _command(launch, processes), reward)
            else:
                train_here(start, rows, settings, seed, folder, reward)
            return
        except DoesNotFit as error:
            settings = in_smaller_passes(settings, processes, str(error))
            _log.warning("Training ran out of memory, and goes on with micro_batches: %d.", settings.micro_batches)
        finally:
            release_memory()


def uses_workers(settings: Any, launch: Launch) -> bool:
    """Tell whether a training runs in other processes. A colocated vLLM holds its memory until its process ends."""
    return launch.in_workers or (isinstance(settings, GrpoSettings) and settings.vllm == "colocate")


@naming_lack_of_memory()
def train_here(start: Checkpoint, rows: list[Any], settings: Any, seed: int, folder: Path, reward: Any) -> None:
    """Train in this process, which may be one of several."""
    if isinstance(settings, GrpoSettings):
        from factlab.training.grpo import train_grpo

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
        "Move it to a module, or train in one process, without a colocated vLLM"
    )


def _train_in_workers(job: dict[str, Any], folder: Path, command: list[str], reward: Any) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for left_over in folder.glob(".workers-*"):
        shutil.rmtree(left_over, ignore_errors=True)
    log = folder / "launch.log"
    with tempfile.TemporaryDirectory(dir=folder.resolve(), prefix=".workers-") as name, log.open("wb") as output:
        shared = Path(name)
        write_json(shared / JOB, encodable(job))
        with FileLock(shared / LOCK):  # the workers end when it is released, which even SIGKILL does
            process = subprocess.Popen([*command, name], stdout=output, stderr=subprocess.STDOUT)
            try:
                serve_reward(reward, shared, running=lambda: process.poll() is None)
            finally:
                process.terminate()
                process.wait()
        if (shared / DONE).exists():  # whatever the exit status, since gloo's threads can abort a process as it ends
            for warning in read_json(shared / DONE):
                _log.warning("%s", warning)
            return
        for kind in RELAYED_ERRORS:
            if (shared / kind.__name__).exists():
                raise kind((shared / kind.__name__).read_text(encoding="utf-8"))
    causes = (line for line in log.read_text(errors="replace").splitlines() if _CAUSE.search(line))
    cause = next((line.partition("]: ")[2] or line for line in causes), "")
    raise ChildProcessError(f"training failed in another process. {cause}\nIts output is in {log}")


def _command(launch: Launch, processes: int) -> list[str]:
    worker = ["-m", "factlab.training.worker"]
    if not launch.in_workers:
        return [sys.executable, *worker]
    options = {"config_file": launch.accelerate_file() or SHIPPED / "ddp.yaml", "num_processes": processes}
    if launch.machines > 1:  # they meet at this machine, and need no numbers
        host, port = os.environ.get("MASTER_ADDR", socket.gethostname()), os.environ.get("MASTER_PORT", 29500)
        options |= {"num_machines": launch.machines, "rdzv_backend": "c10d"}
        options |= {"main_process_ip": host, "main_process_port": port}
    elif launch.machine_count() == 1 and not launch.configuration().get("main_process_port"):
        options["main_process_port"] = 0  # any free one
    arguments = [part for name, value in options.items() for part in (f"--{name}", str(value))]
    prefix = shlex.split(os.environ.get(PREFIX_VARIABLE, ""))
    return [*prefix, sys.executable, "-m", "accelerate.commands.launch", *arguments, *worker]
