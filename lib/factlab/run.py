"""A run: settings, a store, a folder for results, and the stored steps that every method shares."""

from __future__ import annotations

import copy
import gc
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from factlab.config.inputs import identity_of, refuse_overlap
from factlab.config.loading import given_settings, load_profile
from factlab.config.overrides import Overrides, read_mapping
from factlab.config.profile import Profile
from factlab.core import notices
from factlab.core.code import code_digest
from factlab.core.failures import Unscored
from factlab.core.files import require_own
from factlab.core.identity import digest
from factlab.core.paths import home
from factlab.core.prompts import Messages
from factlab.core.settings import differences, listed
from factlab.core.store import Store
from factlab.data.tasks import BenchmarkTasks, Tasks
from factlab.engines.base import Completion, Engine, Request, Sampling, derive_seed
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.engines.stored import stored_results
from factlab.judges.errors import with_errors
from factlab.judges.panel import Judges
from factlab.knowledge.base import KnowledgeBase
from factlab.report.curves import training_log
from factlab.report.export import write_csv
from factlab.report.results import Results
from factlab.training.launch import train, uses_workers
from factlab.training.settings import DpoSettings, GrpoSettings, SftSettings
from factlab.world.base_model import base_model
from factlab.world.encyclopedia import World
from factlab.world.prompts import TaughtPrompts
from factlab.world.tasks import WorldTasks

if TYPE_CHECKING:
    from factlab.report.report import Report

SEEDS_IN_FULL = 3
TRAINING_REVISION = 4
T = TypeVar("T")


class Run:
    """Each part is built when it is first needed, and found in the store after that."""

    def __init__(
        self,
        profile: str | Path | Profile = "world",
        overrides: Overrides = None,
        data: str | Path | None = None,
        out: str | Path | None = None,
        full: bool = False,
        store: str | Path | None = None,
    ) -> None:
        if isinstance(profile, Profile):
            self._unchanged, self.profile = profile, profile.changed(read_mapping(overrides, "overrides"))
        else:
            self._unchanged, self.profile = load_profile(profile), load_profile(profile, overrides)
        self.given = given_settings(profile, overrides)
        if not isinstance(full, int):
            raise ValueError(f"full must be True or False, not {full!r}")
        self.data, self.full = _absolute(data) if data else None, bool(full)
        if self.data and not self.data.is_dir():
            raise FileNotFoundError(f"there is no data folder {data}")
        self.out = _absolute(out) if out else home() / "runs" / self.profile.name
        require_own(self.out)
        self.store = Store(_absolute(store)) if store else Store(self.out / "store", inside=self.out)
        refuse_overlap(self.profile, self.out, self.store.root)
        self._memory: dict[tuple[str, str], Any] = {}  # shared with every changed copy
        self._recorder, self._first_warning = self, notices.mark()

    def __repr__(self) -> str:
        seeds = ", ".join(str(run.seed) for run in self.replicates())
        changes = differences(self._unchanged.model_dump(mode="json"), self.profile.model_dump(mode="json"))
        libraries = [
            f"{name} {version(name).partition('+')[0]}" for name in ("factlab", "torch", "transformers", "trl")
        ]
        lines = [f"profile {self.profile.name}; model {self.name_of()}; seeds {seeds}", ", ".join(libraries)]
        return "\n".join([*lines, *(f"changed: {key} = {value!r}" for key, value in changes.items())])

    # Variants

    def changed(self, overrides: Mapping[str, Any]) -> Run:
        """Return this run under other settings, for a variant. It shares the store, and records in the same tables."""
        if (profile := self.profile.changed(overrides)) == self.profile:
            return self
        run = self._copy()
        run.profile = profile
        if (profile.world, profile.benchmarks) == (self.profile.world, self.profile.benchmarks):
            run.tasks = self.tasks
        return run

    def on_tasks(self, tasks: Tasks, folder: str) -> Run:
        """Return this run on another corpus and other questions, with results of its own in a folder of its `out`."""
        run = self._copy()
        run.tasks, run.out, run.full, run._recorder = tasks, self.out / folder, False, run
        run.results = Results(run.out, self.profile.model_dump(mode="json"), self.results.identity, self.results)
        return run

    def replicates(self) -> list[Run]:
        """Return this run, and in a full run two more with the next seeds, for the headline comparisons."""
        key = "world.seed" if self.profile.world else "seed"
        others = [self.changed({key: self.seed + by}) for by in range(1, SEEDS_IN_FULL if self.full else 1)]
        for other in others:
            other.full = False
        return [self, *others]

    def _copy(self) -> Run:
        run = copy.copy(self)
        run.__dict__ = {name: value for name, value in vars(self).items() if not hasattr(Run, name)}  # no cached parts
        return run

    def remember(self, name: str, inputs: Any, compute: Callable[[], T]) -> T:
        """Keep a result in memory, for work that is needed often but is not worth a place in the store."""
        if (key := (name, digest(inputs))) not in self._memory:
            self._memory[key] = compute()
        return self._memory[key]

    # Parts

    @property
    def seed(self) -> int:
        """The seed that tells this run from its replicates: the world's, or else that of training."""
        return self.profile.world.seed if self.profile.world else self.profile.seed

    @property
    def identity(self) -> str:
        """A hash of the settings, the input files and the code. It stands for the run in a reward that names it."""
        return identity_of(self.profile, self.tasks, self.data)

    @cached_property
    def tasks(self) -> Tasks:
        """The corpus and the questions."""
        if world := self.profile.world:
            return self.remember("tasks", world, lambda: WorldTasks(world))
        assert self.profile.benchmarks
        return BenchmarkTasks(self.profile.benchmarks, self.data)

    @property
    def world(self) -> World | None:
        return getattr(self.tasks, "world", None)

    @cached_property
    def kb(self) -> KnowledgeBase:
        """The corpus, indexed for search."""

        def build(folder: Path) -> None:
            KnowledgeBase.build(self.tasks.corpus(), folder / "kb", **dict(self.profile.search))

        folder = self.store.stage("knowledge", 3, [self.tasks, self.profile.search], build)
        return self.remember("kb", folder.name, lambda: KnowledgeBase.open(folder / "kb"))

    @cached_property
    def judges(self) -> Judges:
        settings, rate = self.profile.judges, self.profile.judge_errors
        judges = self.remember("judges", settings, lambda: settings.load(self.store.path("judges.sqlite")))
        return with_errors(judges, rate) if rate else judges

    @cached_property
    def base_model(self) -> Checkpoint:
        """The profile's model, or else the one pretrained on its world."""
        profile = self.profile
        if profile.model:
            return profile.model
        assert profile.world
        recipe = profile.world, TaughtPrompts.among(profile.prompts), profile.lessons, profile.pretraining
        return base_model(self.store, recipe)

    def name_of(self, *models: Model | None) -> str:
        """Name a model in tables: the first of these that was not trained here, or else the profile's."""
        for model in filter(None, [*models, self.profile.model]):
            if not (isinstance(model, Checkpoint) and Path(model.path).is_relative_to(self.store.root)):
                return model.name
        return self.profile.model.name if self.profile.model else "world-base"

    # Stored generation

    def engine(self, model: Model | None = None) -> Engine:
        """Return an engine for a model; by default, for the base model."""
        model = model or self.base_model
        return _engine(model, digest(model))

    def generate(self, model: Model, requests: Sequence[Request], name: str = "replies") -> list[Completion | Unscored]:
        """Return the stored completion of each request, or `Unscored` where it failed."""
        found = stored_results(self.store, name, 1, model, requests, lambda: self.engine(model).generate)
        return [each if isinstance(each, Unscored) else Completion(**each) for each in found]

    def sample(
        self, model: Model, prompts: Sequence[Messages], sampling: Sampling, count: int = 1, name: str = "samples"
    ) -> list[list[str | None]]:
        """Return `count` stored replies to each prompt, with None where a request failed. `name` seeds them."""
        requests = [
            Request(prompt, sampling, derive_seed(name, self.profile.seed, prompt[-1]["content"], number))
            for prompt in prompts
            for number in range(count)
        ]
        texts = [None if isinstance(each, Unscored) else each.text for each in self.generate(model, requests, name)]
        return [texts[at : at + count] for at in range(0, len(texts), count)]

    # Stored training

    def sft(self, start: Checkpoint, examples: Iterable[Any], settings: SftSettings) -> Checkpoint:
        """Fine-tune `start`. Each example is a prompt's messages and the reply to learn."""
        return self._train("sft", SftSettings, start, examples, settings)

    def dpo(self, start: Checkpoint, pairs: Iterable[Any], settings: DpoSettings) -> Checkpoint:
        """Train `start` by DPO. Each pair is a prompt's messages, the chosen reply and the rejected one."""
        return self._train("dpo", DpoSettings, start, pairs, settings)

    def grpo(
        self, start: Checkpoint, rows: Iterable[dict[str, Any]], reward: Callable[..., Any], settings: GrpoSettings
    ) -> Checkpoint:
        """Train `start` by GRPO. Each row has a `prompt`, and the columns that the reward takes.

        The reward is any callable in TRL's convention. The model's key in the store covers its code and its settings.
        """
        return self._train("grpo", GrpoSettings, start, rows, settings, reward)

    def _train(
        self, name: str, kind: Any, start: Checkpoint, rows: Iterable[Any], settings: Any, reward: Any = None
    ) -> Checkpoint:
        if type(settings) is not kind:
            raise TypeError(f"run.{name} takes {kind.__name__}, not {type(settings).__name__}")
        if not (rows := listed(rows, "rows")):
            raise ValueError(f"run.{name} was given nothing to train on")
        seed, launch = self.profile.seed, self.profile.launch

        def build(folder: Path) -> None:
            from factlab.engines.pool import room_for_training

            if uses_workers(settings, launch):
                _engine.cache_clear()  # the other processes need even a small model's memory
                gc.collect()
            with room_for_training():
                train(start, rows, settings, seed, folder, launch, reward)

        inputs = [start, settings, rows, code_digest(reward), seed]
        return start.after(self.store.stage(name, TRAINING_REVISION, inputs, build))

    # Results

    def scores(self, method: str, dataset: str, rows: Iterable[Mapping[str, Any]], model: str = "") -> pd.DataFrame:
        """Label one method's scores. A row has an item's `id`, its metrics, and perhaps a `group` to resample with."""
        labels = {"model": model or self.name_of(), "method": method, "dataset": dataset, "seed": self.seed}
        return pd.DataFrame([{**labels, "id": row["id"], "group": row["id"], **row} for row in rows])

    def curves(self, method: str, trained: Checkpoint, model: str = "") -> pd.DataFrame:
        """Label the log of one method's training, which has a row for each step."""
        return training_log(trained).assign(model=model or self.name_of(), method=method, seed=self.seed)

    @cached_property
    def results(self) -> Results:
        if self._recorder is not self:
            return self._recorder.results
        settings = self.profile.model_dump(mode="json", exclude={"launch"})
        return Results(self.out, settings, self.identity)

    def record(self, tables: Mapping[str, pd.DataFrame], keep: bool = False) -> Report:
        """Add tables to the run's results, bring its summaries and saved figures up to date, and return its report.

        A method that is recorded again with other scores replaces its old rows, unless `keep` is set.
        """
        from factlab.report.report import write_tables

        if not isinstance(tables, Mapping):
            raise TypeError('record takes tables by name, as in run.record({"knowrl": scores})')
        with self.results.on_top() as folder:
            filled = {name: table for name, table in tables.items() if not table.empty}
            changed = self.results.save(filled, notices.since(self._first_warning), keep)
            report = self.report()
            if changed or not (folder / "summary.csv").exists():
                write_tables([report], folder)
                report.refresh(changed)
            if warnings := self.results.warnings():
                write_csv(pd.DataFrame({"warning": warnings}), folder / "warnings.csv")
        return report

    def complete(self, *sections: str) -> Report:
        """Run the experiments of these methods, or of all, and record whatever the results still lack."""
        methods = [self.profile.registered[section] for section in sections or self.profile.registered]
        tables = {name: table for method in methods for name, table in method.experiment(self).items()}
        return self.record(tables, keep=True)

    def report(self) -> Report:
        """Return the tables and figures of all that has been recorded under these settings."""
        from factlab.report.report import Report

        results, methods = self.results, list(self.profile.registered.values())
        if results.is_part:  # which tests no paper's claims
            methods = [replace(method, claims=None) for method in methods]
        with results.on_top() as folder:
            return Report(results.load(), self.profile.name, methods, folder / "figures", results.on_top)


def _absolute(path: str | Path) -> Path:
    return Path(path).expanduser().resolve()


@lru_cache(maxsize=2)  # a reasoner and a checker
def _engine(model: Model, weights: str) -> Engine:
    return model.engine()
