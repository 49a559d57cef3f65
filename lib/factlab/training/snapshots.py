"""Resuming an interrupted training run. Unlike the Trainer's own checkpoints, these are atomic and hold no pickle."""

import shutil
import time
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import TrainerCallback

from factlab.engines.base import derive_seed

SECONDS_BETWEEN = 60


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
    def __init__(self, folder: Path, saving: bool = True) -> None:
        self.folder, self.saving, self._saved_at = folder, saving, time.monotonic()
        self.latest = max(folder.glob("step-*"), default=None)

    def on_train_begin(self, args: Any, state: Any, control: Any, optimizer: Any, lr_scheduler: Any, **_: Any) -> None:
        if self.latest:
            restore_moments(optimizer, load_file(self.latest / "optimizer.safetensors"))
            lr_scheduler.last_epoch = state.global_step
            for group, schedule in zip(optimizer.param_groups, lr_scheduler.lr_lambdas, strict=True):
                group["lr"] = args.learning_rate * schedule(state.global_step)

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        torch.manual_seed(derive_seed(args.seed, state.global_step))  # so there is no random state to save

    def on_log(self, args: Any, state: Any, control: Any, model: Any, optimizer: Any, **_: Any) -> None:
        """Take a snapshot if one is due. A step is logged last, so the snapshot has its whole log."""
        due = time.monotonic() - self._saved_at >= SECONDS_BETWEEN and state.global_step < state.max_steps
        if not due or not self.saving or not state.is_world_process_zero:
            return
        draft = self.folder / "draft"
        model.save_pretrained(draft, save_original_format=False)  # the Trainer loads weights by their names in memory
        save_file(moments_of(optimizer), draft / "optimizer.safetensors")
        state.save_to_json(draft / "trainer_state.json")
        previous, self.latest = self.latest, draft.rename(self.folder / f"step-{state.global_step:09}")
        if previous:
            shutil.rmtree(previous)
        self._saved_at = time.monotonic()
