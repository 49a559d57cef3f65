"""One of the processes that `launch.train` starts. Its argument is the folder that it shares with the launcher."""

import os
import pkgutil
import sys
import threading
from pathlib import Path
from typing import Any

from filelock import FileLock

from factlab.core.files import read_json, replacing
from factlab.engines.models import Checkpoint
from factlab.training.launch import JOB, LOCK, NO_SIGNAL, train
from factlab.training.no_signal import NoSignal
from factlab.training.relay import RelayedReward
from factlab.training.settings import Launch


def work(shared: Path) -> None:
    threading.Thread(target=_end_with_launcher, args=(shared,), daemon=True).start()
    from torch import distributed

    job = read_json(shared / JOB)
    sys.path += [entry for entry in job["sys_path"] if entry not in sys.path]
    start, settings = Checkpoint(**job["start"]), pkgutil.resolve_name(job["kind"])(**job["settings"])
    reward = RelayedReward(shared, job["reward"]["name"], _rollouts(job["reward"]))
    try:
        train(start, job["rows"], settings, job["seed"], shared.parent, Launch(), reward)
    except NoSignal as error:
        with replacing(shared / NO_SIGNAL) as draft:
            draft.write_text(str(error), encoding="utf-8")
        raise
    if distributed.is_initialized():
        distributed.barrier()
        distributed.destroy_process_group()


def _rollouts(reward: dict[str, Any]) -> Any:
    if "rollouts" not in reward:
        return None
    code = pkgutil.resolve_name(reward["rollouts"])
    return code.model_validate(reward["fields"]) if "fields" in reward else code


def _end_with_launcher(shared: Path) -> None:
    """Wait for the lock that the launcher holds while it lives, and then end this process."""
    with FileLock(shared / LOCK).acquire(poll_interval=0.2):
        print(f"ChildProcessError: the launcher has ended, or locks in {shared} do not reach this machine", flush=True)
        os._exit(1)


if __name__ == "__main__":
    work(Path(sys.argv[1]))
