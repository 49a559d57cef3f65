"""Choosing notebooks, planning them, and running them through papermill, side by side where there are the cores."""

import logging
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factlab import preflight
from factlab.config.overrides import read_mapping
from factlab.core.files import replacing
from factlab.core.notices import tell
from factlab.core.paths import bundled
from factlab.core.progress import TERMINAL_VARIABLE
from factlab.planning.hardware import Hardware, core_count
from factlab.planning.stages import Stage, indexing
from factlab.profiles import own
from factlab.run import Run

if TYPE_CHECKING:
    from factlab.planning.plan import Plan

Parameters = dict[str, Any]  # of a notebook, which are also the arguments of `Run`
_BASE_MODEL, _GATHERING, _OWN = "03_base_model", "10_benchmarks", "11_your_own"
_FOLLOWS = {"07_klcf": "06_klcf_offline"}  # it takes what that one has built


@dataclass
class _Job:
    """Notebooks that run in turn, once other jobs have ended."""

    notebooks: list[Path]
    parameters: Parameters
    after: list["_Job"] = field(default_factory=list)
    ended: threading.Event = field(default_factory=threading.Event)


def choose(names: Sequence[str], run: Run) -> list[Path]:
    """Find notebooks by number, name or path. With none, take all; or, for a user's own files, the one for those."""
    built_in = sorted((bundled() / "notebooks").glob("[0-9]*.ipynb"))
    if not names:
        return [path for path in built_in if path.stem == _OWN or not run.profile.own.questions]
    known = {
        alias: path for path in built_in for alias in (path.stem, *path.stem.split("_", 1), str(int(path.stem[:2])))
    }
    chosen = set()
    for name in names:
        if name.endswith(".ipynb") and Path(name).is_file():
            chosen.add(Path(name).resolve())
        elif Path(name).stem in known:
            chosen.add(known[Path(name).stem])
        else:
            raise ValueError(f"there is no notebook {name!r}; there are {', '.join(path.stem for path in built_in)}")
    return sorted(chosen, key=lambda path: path.name)


def plan(run: Run, notebooks: str | Sequence[str] = (), hardware: str | None = None) -> "Plan":
    """Work out what some notebooks of a run need, and run nothing. `hardware` is as in `8x80GB`; by default, this."""
    from factlab.planning.plan import Plan  # which needs PyTorch, as running the world does not

    stems = [path.stem for path in choose(notebooks.split() if isinstance(notebooks, str) else notebooks, run)]
    machine = Hardware.named(hardware) if hardware else Hardware.here()
    sections, registered = _sections(run, stems), run.profile.registered
    stages = list(_stages(run, stems)) if stems != [_OWN] else []
    if _OWN in stems:
        on_files = own.stages(own.with_own_settings(run))
        stages += [each._replace(name=f"Own files: {each.name}", method=_OWN) for each in on_files]
    described = [*sections, _GATHERING, _OWN]
    left_out = [stem for stem in stems if not any(name in stem for name in described)]
    return Plan(run, stages, machine, left_out + [name for name in sections if not registered[name].stages])


def _sections(run: Run, stems: list[str]) -> list[str]:
    return [each for each in run.profile.registered if _GATHERING in stems or each in " ".join(stems)]


def _stages(run: Run, stems: list[str]) -> Iterator[Stage]:
    yield indexing(run, run.profile.search)
    for section in _sections(run, stems):
        method, notebooks = run.profile.registered[section], {each for each in stems if section in each}
        for stage in method.stages(run) if method.stages else ():
            if _GATHERING in stems or notebooks != {stage.not_in}:
                yield stage._replace(name=f"{method.title or section}: {stage.name}", method=section)


def execute(notebooks: list[Path], *runs: Parameters) -> None:
    """Check every run, and then run the notebooks with each one's parameters."""
    stems = [notebook.stem for notebook in notebooks]
    made = [Run(**parameters) for parameters in runs]
    for run in made if stems != [_OWN] else ():  # which checks its own files
        preflight.check(run, _sections(run, stems), list(_stages(run, stems)))
    cores = core_count()
    with tempfile.TemporaryDirectory() as scratch:
        jobs = [
            job for run, given in zip(made, runs, strict=True) for job in _jobs(notebooks, run, given, Path(scratch))
        ]
        workers = min(made[0].profile.launch.side_by_side, cores, len(jobs))
        with _environment(max(cores // workers, 1) if workers > 1 else None):
            _work_through(jobs, workers)


def _jobs(notebooks: list[Path], run: Run, parameters: Parameters, scratch: Path) -> list[_Job]:
    given = parameters | {"out": run.out}
    parameters = {name: str(value) if isinstance(value, Path) else value for name, value in given.items()}
    jobs: list[_Job] = []
    for notebook in notebooks:
        if jobs and jobs[-1].notebooks[-1].stem == _FOLLOWS.get(notebook.stem):
            jobs[-1].notebooks.append(notebook)
        else:
            jobs.append(_Job([notebook], parameters))
    jobs.sort(key=lambda job: job.notebooks[0].stem == _GATHERING)
    if jobs[-1].notebooks[0].stem == _GATHERING:
        jobs[-1].after = jobs[:-1]
    if len(jobs) == 1 or not run.world:
        return jobs
    # The further seeds' models come first, side by side. Otherwise every notebook would wait for each in turn.
    overrides, store = read_mapping(parameters.get("overrides"), "overrides"), str(run.store.path(""))
    pretraining = [
        _Job(
            choose([_BASE_MODEL], run),
            parameters
            | {
                "overrides": overrides | {"world.seed": each.seed},
                "full": False,
                "store": store,
                "out": tempfile.mkdtemp(dir=scratch),
            },
        )
        for each in run.replicates()[1:]
    ]
    return pretraining + jobs


def _work_through(jobs: list[_Job], workers: int) -> None:
    """After a failure, start nothing more, but let the notebooks that are running finish.

    The workers are threads, so each kernel is a child of this process, and ends when it does.
    """
    failures: list[Exception] = []

    def work(job: _Job) -> None:
        for other in job.after:
            other.ended.wait()
        try:
            for notebook in job.notebooks:
                if not failures:
                    _execute(notebook, job.parameters)
        except Exception as error:
            failures.append(error)
            if workers > 1:
                tell(f"{notebook.stem} has failed. Waiting for the notebooks that are running; Ctrl-C stops them.")
        job.ended.set()

    with ThreadPool(workers) as pool:
        pool.map(work, jobs, chunksize=1)
    if failures:
        raise failures[0]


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


def _execute(notebook: Path, parameters: Parameters) -> None:
    import papermill

    logging.getLogger("papermill").setLevel(logging.ERROR)
    started, results, failure = time.monotonic(), Run(**parameters).results, None
    kept = results.folder / "notebooks" / notebook.name
    with tempfile.TemporaryDirectory() as scratch:
        executed = Path(scratch) / notebook.name
        try:
            quiet = {"progress_bar": False, "extra_arguments": ["--log-level=CRITICAL"]}
            papermill.execute_notebook(notebook, executed, parameters, request_save_on_cell_execute=False, **quiet)
        except papermill.PapermillExecutionError as error:
            failure = f"in {notebook.stem}: {error.ename}: {error.evalue}\nThe traceback is in {kept}"
        with results.on_top(), replacing(kept) as draft:
            shutil.copyfile(executed, draft)
    if failure:
        raise ValueError(failure)
    tell(f"{notebook.stem:<20}{time.monotonic() - started:7.0f} s")
