"""One of the processes that `launch.train` starts. Its argument is the folder that it shares with the launcher."""

import os
import pkgutil
import sys
import threading
from pathlib import Path
from typing import Any

from filelock import FileLock

from factlab.core import notices
from factlab.core.files import read_json, replacing, write_json
from factlab.engines.models import Checkpoint
from factlab.training.launch import DONE, JOB, LOCK, RELAYED_ERRORS, train_here
from factlab.training.relay import RelayedReward

# Whatever an Accelerate file says, each process loads real weights, and the trainer does the checkpointing.
_OWN_CHOICES = {"FSDP_CPU_RAM_EFFICIENT_LOADING": "false", "FSDP_ACTIVATION_CHECKPOINTING": "false"}


def work(shared: Path) -> None:
    threading.Thread(target=_end_with_launcher, args=(shared,), daemon=True).start()
    import torch
    from torch import distributed

    from factlab.core.hardware import device, device_kind

    os.environ.update(_OWN_CHOICES)
    if device_kind() == "cuda" and "LOCAL_RANK" in os.environ:
        torch.cuda.set_device(device())
    job = read_json(shared / JOB)
    sys.path += [entry for entry in job["sys_path"] if entry not in sys.path]
    start, settings = Checkpoint(**job["start"]), pkgutil.resolve_name(job["kind"])(**job["settings"])
    reward = RelayedReward(shared, job["reward"]["name"], _rollouts(job["reward"]))
    try:
        train_here(start, job["rows"], settings, job["seed"], shared.parent, reward)
    except RELAYED_ERRORS as error:
        with replacing(shared / type(error).__name__) as draft:
            draft.write_text(str(error), encoding="utf-8")
        raise
    if os.environ.get("RANK", "0") == "0":
        write_json(shared / DONE, notices.since(0))
    if distributed.is_initialized():
        distributed.barrier()
        if getattr(settings, "vllm", None) != "colocate":  # which destroys the groups itself, at exit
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
