"""The tables that experiments return: a row for each test item, and a row for each training step."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence, Sized
from pathlib import Path
from typing import Any

import pandas as pd

from factlab.core.store import MANIFEST, manifest_of, read_json
from factlab.engines.models import Checkpoint
from factlab.experiments.run import Run

_CURVES = {
    "step": "step",
    "loss": "loss",
    "kl": "kl",
    "completions/mean_length": "length",
    "completions/clipped_ratio": "cut_off",
    "frac_reward_zero_std": "tied",
    "step_time": "seconds",
}


def score_table(run: Run, method: str, dataset: str, rows: Iterable[dict[str, Any]], model: str = "") -> pd.DataFrame:
    """Each row has an `id`, the `group` that it is resampled with, and scores. It holds no text of the data."""
    labels = {"model": model or run.model_name, "method": method, "dataset": dataset, "seed": run.seed}
    return pd.DataFrame([labels | row for row in rows])


def folder_of(model: Checkpoint) -> Path:
    return Path((model.path, *model.adapters)[-1])


def kept_steps(start: Checkpoint, trained: Checkpoint) -> dict[int, Checkpoint]:
    """The models that `keep_every` saved on the way from one to the other."""
    return dict(sorted((int(folder.name), start.after(folder)) for folder in folder_of(trained).glob("steps/*")))


def timed(jobs: Mapping[str, Callable[[Any], Any]], batches: Sequence[Sized]) -> tuple[list[dict], dict[str, list]]:
    """Each job's seconds for an item of each batch, and its results. The first batch only warms up."""
    times, results = [], defaultdict(list)
    for number, batch in enumerate(batches):
        names = list(jobs)
        for name in names[number % len(names) :] + names[: number % len(names)]:  # so that none always goes first
            started = time.perf_counter()
            results[name].append(jobs[name](batch))
            seconds = (time.perf_counter() - started) / len(batch)
            times += [{"method": name, "id": number, "group": number, "seconds": seconds}] if number else []
    return sorted(times, key=lambda row: list(jobs).index(row["method"])), results


def training_table(run: Run, method: str, model: Checkpoint) -> pd.DataFrame:
    log = pd.DataFrame(read_json(folder_of(model) / "log.json"))
    names = _CURVES | {name: name.removeprefix("terms/") for name in log if name.startswith("terms/")}
    curves = log[[name for name in names if name in log]].rename(columns=names)
    return curves.assign(model=run.model_name, method=method, seed=run.seed)


def training_cost(model: Checkpoint) -> str:
    """From the stage's own record, so it reads the same whether the model was trained now or found in the store."""
    folder = folder_of(model)
    if not (folder / MANIFEST).exists():
        return f"{model.name} is used as it is."
    steps, seconds = len(read_json(folder / "log.json")), manifest_of(folder)["seconds"]
    return f"Trained for {steps:,} steps in {seconds:,.0f} s, or {seconds / steps:.2f} s a step with set-up."
