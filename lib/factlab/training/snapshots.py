"""Resuming an interrupted training run. Unlike the Trainer's own checkpoints, these are atomic and hold no pickle.

Each process writes its own share of the trained weights and of the optimiser. Any number of processes can read them.
"""

import shutil
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import broadcast_object_list
from transformers import TrainerCallback

from factlab.engines.base import derive_seed

SECONDS_BETWEEN = 60  # at least
SLOW_WRITE = 3  # seconds. Snapshots that take longer lie further apart in proportion, so they take 5% of the time
_WEIGHT = "weight"  # a weight's own part of its name in a snapshot, beside those of its moments


def interval(seconds_to_write: float) -> float:
    """Return the seconds of training between two snapshots."""
    return SECONDS_BETWEEN * max(seconds_to_write / SLOW_WRITE, 1)


def moments_of(optimizer: Any) -> dict[str, torch.Tensor]:
    state = optimizer.state_dict()["state"]
    return {f"{index}/{name}": tensor for index in state for name, tensor in state[index].items()}


def restore_moments(optimizer: Any, tensors: dict[str, torch.Tensor]) -> None:
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, tensor in tensors.items():
        index, name = key.split("/")
        state.setdefault(int(index), {})[name] = tensor
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


class Snapshots(TrainerCallback):
    def __init__(self, folder: Path, accelerator: Any) -> None:
        self.folder, self.accelerator, self._due_at = folder, accelerator, time.monotonic() + interval(0)
        self.latest = max(folder.glob("step-*"), default=None)

    def on_train_begin(
        self, args: Any, state: Any, control: Any, model: Any, optimizer: Any, lr_scheduler: Any, **_: Any
    ) -> None:
        if self.latest:
            _read(self.latest, _trained(model), optimizer)
            lr_scheduler.last_epoch = state.global_step
            for group, schedule in zip(optimizer.param_groups, lr_scheduler.lr_lambdas, strict=True):
                group["lr"] = args.learning_rate * schedule(state.global_step)

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        torch.manual_seed(derive_seed(args.seed, state.global_step))  # so there is no random state to save

    def on_log(self, args: Any, state: Any, control: Any, model: Any, optimizer: Any, **_: Any) -> None:
        """Take a snapshot if one is due by the first process's clock. A step is logged last, so its log is whole."""
        started, draft = time.monotonic(), self.folder / "draft"
        [is_due] = broadcast_object_list([started >= self._due_at and state.global_step < state.max_steps])
        if not is_due:
            return
        if state.is_world_process_zero:
            shutil.rmtree(draft, ignore_errors=True)
        self.accelerator.wait_for_everyone()
        _write(draft, _trained(model), optimizer)  # which returns when every process has written
        if state.is_world_process_zero:
            state.save_to_json(draft / "trainer_state.json")
            self.latest = draft.rename(self.folder / f"step-{state.global_step:09}")
            for earlier in set(self.folder.glob("step-*")) - {self.latest}:
                shutil.rmtree(earlier)
        self._due_at = time.monotonic() + interval(time.monotonic() - started)


def _trained(model: Any) -> dict[str, torch.Tensor]:
    return {name: weight for name, weight in model.named_parameters() if weight.requires_grad}


def _write(folder: Path, weights: dict[str, torch.Tensor], optimizer: Any) -> None:
    from torch.distributed import checkpoint

    tensors = {
        f"{name}/{part}": tensor.detach()
        for name, weight in weights.items()
        for part, tensor in {_WEIGHT: weight, **optimizer.state.get(weight, {})}.items()
        if torch.is_tensor(tensor)
    }
    _together(
        checkpoint.save, tensors, storage_writer=checkpoint.HuggingFaceStorageWriter(str(folder), save_distributed=True)
    )


def _read(folder: Path, weights: dict[str, torch.Tensor], optimizer: Any) -> None:
    from torch.distributed import checkpoint

    reader = checkpoint.HuggingFaceStorageReader(str(folder))
    tensors = {f"{name}/{_WEIGHT}": weight.detach() for name, weight in weights.items()}
    for key, saved in reader.read_metadata().state_dict_metadata.items():
        name, _, part = key.rpartition("/")
        if part != _WEIGHT:  # a moment is sharded as its weight is
            weight, dtype = weights[name], saved.properties.dtype
            is_moment = saved.size == weight.shape
            tensors[key] = torch.zeros_like(weight, dtype=dtype) if is_moment else torch.zeros(saved.size, dtype=dtype)
            optimizer.state[weight][part] = tensors[key]
    _together(checkpoint.load, tensors, storage_reader=reader)
    optimizer.load_state_dict(optimizer.state_dict())  # which moves each count to the device that the optimiser wants


def _together(action: Callable[..., Any], tensors: dict[str, torch.Tensor], **storage: Any) -> None:
    """Save or load in every process. A failure in any, such as a full disk, is raised as itself in all."""
    from torch.distributed.checkpoint import CheckpointException

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "torch.distributed is disabled")
            action(tensors, **storage)
    except CheckpointException as error:
        raise next(cause for cause, _ in error.failures.values()) from None
