"""What a training left in its folder: its log, its cost and the models kept on the way."""

from pathlib import Path

import pandas as pd

from factlab.core.files import read_json
from factlab.core.identity import STAGE_MANIFEST
from factlab.core.store import manifest_of
from factlab.engines.models import Checkpoint
from factlab.report.cells import Note

_CURVES = {
    "step": "step",
    "loss": "loss",
    "reward": "reward",
    "kl": "kl",
    "completions/mean_length": "length",
    "completions/clipped_ratio": "cut_off",
    "frac_reward_zero_std": "tied",
    "step_time": "seconds",
}


def folder_of(model: Checkpoint) -> Path:
    """Return the folder of the model's last training: its last adapter, or else its weights."""
    return Path(model.adapters[-1] if model.adapters else model.path)


def training_log(model: Checkpoint) -> pd.DataFrame:
    """Return a row for each step, with the trainer's measures and each term of the reward."""
    log = pd.DataFrame(read_json(folder_of(model) / "log.json"))
    names = _CURVES | {name: name.removeprefix("terms/") for name in log if name.startswith("terms/")}
    return log[[name for name in names if name in log]].rename(columns=names)


def training_seconds(model: Checkpoint) -> float:
    return manifest_of(folder_of(model))["seconds"]


def training_cost(model: Checkpoint) -> Note:
    """Describe a training from its own record, so that it reads the same when the model is found in the store."""
    if not (folder_of(model) / STAGE_MANIFEST).exists():
        return Note(f"{model.name} is used as it is.")
    steps, seconds = len(training_log(model)), training_seconds(model)
    return Note(f"Trained for {steps:,} steps in {seconds:,.0f} s, or {seconds / steps:.2f} s a step with set-up.")


def kept_steps(start: Checkpoint, trained: Checkpoint) -> dict[int, Checkpoint]:
    """Return the models that `keep_every` saved on the way from one to the other, by step."""
    return dict(sorted((int(folder.name), start.after(folder)) for folder in folder_of(trained).glob("steps/*")))
