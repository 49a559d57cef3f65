"""Choosing notebooks, and running them through papermill: one after another, or side by side."""

import logging
import multiprocessing
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from factlab.core.paths import bundled
from factlab.core.progress import TERMINAL_VARIABLE
from factlab.experiments import preflight
from factlab.experiments.run import Run

_GATHERING, _OWN = "10_benchmarks", "11_your_own"  # the first needs the results of all before it


def choose(names: list[str], run: Run) -> list[Path]:
    """With none named, all; or, for a run on a user's own files, the notebook for those."""
    notebooks = sorted((bundled() / "notebooks").glob("[0-9]*.ipynb"))
    known = {
        alias: path for path in notebooks for alias in (path.stem, *path.stem.split("_", 1), path.stem[:2].lstrip("0"))
    }
    if unknown := [name for name in names if Path(name).stem not in known]:
        raise ValueError(f"there is no notebook {unknown[0]!r}; there are {', '.join(path.stem for path in notebooks)}")
    return sorted({known[Path(name).stem] for name in names}) or (
        [known[_OWN]] if run.profile.own.questions else notebooks
    )


def execute(notebooks: list[Path], run: Run, parameters: dict[str, Any]) -> None:
    stems = [notebook.stem for notebook in notebooks]
    if stems != [_OWN]:  # which checks its own files
        preflight.check(run, [paper for paper in preflight.PAPERS if _GATHERING in stems or paper in " ".join(stems)])
    (run.out / "notebooks").mkdir(parents=True, exist_ok=True)
    job = partial(_execute, folder=run.out / "notebooks", parameters=parameters)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    workers = min(run.profile.launch.side_by_side, cores, len(notebooks))
    with _environment(max(cores // workers, 1) if workers > 1 else None):
        if workers == 1:
            for notebook in notebooks:
                job(notebook)
            return
        with multiprocessing.get_context("spawn").Pool(workers) as pool:
            if run.full and run.world:
                pool.map(partial(_pretrain, parameters), range(len(run.replicates())), 1)
            for last in (False, True):
                list(pool.imap_unordered(job, [each for each in notebooks if (each.stem >= _GATHERING) == last]))


@contextmanager
def _environment(threads: int | None) -> Iterator[None]:
    before = dict(os.environ)
    os.environ[TERMINAL_VARIABLE] = "terminal"
    if threads:
        os.environ.setdefault("OMP_NUM_THREADS", str(threads))
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _pretrain(parameters: dict[str, Any], replicate: int) -> object:
    return Run(**parameters).replicates()[replicate].base_model


def _execute(notebook: Path, folder: Path, parameters: dict[str, Any]) -> None:
    import papermill

    logging.getLogger("papermill").setLevel(logging.ERROR)
    started, copy = time.monotonic(), folder / notebook.name
    try:
        papermill.execute_notebook(
            notebook, copy, parameters, progress_bar=False, extra_arguments=["--log-level=CRITICAL"]
        )
    except papermill.PapermillExecutionError as error:
        raise ValueError(f"in {notebook.stem}: {error.ename}: {error.evalue}\nThe traceback is in {copy}") from None
    print(f"{notebook.stem:<20}{time.monotonic() - started:7.0f} s", flush=True)
