"""A run: a profile, a folder for its results, and the parts that every experiment shares."""

from __future__ import annotations

import copy
import gc
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import pandas as pd

from factlab.core.paths import home
from factlab.core.settings import Messages
from factlab.core.store import Store, digest, write_json
from factlab.data.tasks import BenchmarkTasks, Tasks, WorldTasks
from factlab.engines.base import Completion, Engine, Request, Sampling, derive_seed
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.experiments.jobs import Job
from factlab.experiments.records import generate_records
from factlab.judges.errors import with_errors
from factlab.judges.panel import Judges
from factlab.knowledge.base import KnowledgeBase
from factlab.profiles.loading import Overrides, load_profile, with_overrides
from factlab.profiles.schema import Profile
from factlab.report.results import Results
from factlab.world.encyclopedia import World

if TYPE_CHECKING:
    from factlab.report.report import Report

SEEDS_IN_FULL = 3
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
    ) -> None:
        self.profile = (
            with_overrides(profile, overrides) if isinstance(profile, Profile) else load_profile(profile, overrides)
        )
        self.data = Path(data).expanduser().resolve() if data else None
        if self.data and not self.data.is_dir():
            raise FileNotFoundError(f"there is no data folder {data}")
        self.out = Path(out).expanduser().resolve() if out else home() / "runs" / self.profile.name
        self.full = full
        self.store = Store(self.out / "store")
        self.results = Results(self.out, self.profile.model_dump(mode="json", exclude={"launch"}) | {"full": full})

    def __repr__(self) -> str:
        libraries = ", ".join(
            f"{name} {version(name).partition('+')[0]}" for name in ("factlab", "torch", "transformers", "trl")
        )
        seeds = ", ".join(str(run.seed) for run in self.replicates())
        return f"profile {self.profile.name}; model {self.model_name}; seeds {seeds}\n{libraries}"

    @property
    def seed(self) -> int:
        """What tells this run from its replicates: the world's seed, or else the seed of training."""
        return self.profile.world.seed if self.profile.world else self.profile.seed

    def replicates(self) -> list[Run]:
        """This run, and in a full run two more with the next seeds, for the headline comparisons."""
        return [self, *self._others]

    @cached_property
    def _others(self) -> list[Run]:
        return [self._shifted(by) for by in range(1, SEEDS_IN_FULL if self.full else 1)]

    def _shifted(self, by: int) -> Run:
        run = self.changed({"world.seed" if self.profile.world else "seed": self.seed + by})
        run.full = False
        return run

    def of(self, paper: str) -> Run:
        """With that paper's own policy as its model, if the profile names one."""
        model = getattr(getattr(self.profile, paper), "model", None)
        return self.changed({"model": model.model_dump()}) if model else self

    def changed(self, overrides: dict[str, Any]) -> Run:
        """The same run, store and results, under other settings."""
        if (profile := with_overrides(self.profile, overrides)) == self.profile:
            return self
        run = copy.copy(self)
        run.__dict__ = {name: value for name, value in vars(self).items() if not hasattr(Run, name)}  # no cached parts
        run.profile = profile
        if (profile.world, profile.benchmarks) == (self.profile.world, self.profile.benchmarks):
            run.tasks = self.tasks
        return run

    @cached_property
    def tasks(self) -> Tasks:
        if self.profile.benchmarks:
            return BenchmarkTasks(self.profile.benchmarks, self.data)
        assert self.profile.world
        return WorldTasks(self.profile.world)

    @property
    def world(self) -> World | None:
        return getattr(self.tasks, "world", None)

    @cached_property
    def kb(self) -> KnowledgeBase:
        def build(folder: Path) -> None:
            KnowledgeBase.build(self.tasks.corpus(), folder / "kb", **dict(self.profile.search))

        return KnowledgeBase.open(self.store.stage("knowledge", 1, [self.tasks, self.profile.search], build) / "kb")

    @cached_property
    def judges(self) -> Judges:
        judges = self.profile.judges.load(self.store.root / "judges.sqlite")
        return with_errors(judges, self.profile.judge_errors) if self.profile.judge_errors else judges

    @cached_property
    def tokenizer(self) -> Any:
        return self.base_model.tokenizer()

    @property
    def model_name(self) -> str:
        return self.profile.model.name if self.profile.model else "world-base"

    @cached_property
    def base_model(self) -> Checkpoint:
        profile = self.profile
        if profile.model:
            return profile.model
        inputs = [profile.world, profile.prompts, profile.lessons, profile.pretraining]
        return Checkpoint(path=str(self.store.stage("base-model", 2, inputs, self._pretrain)), dtype="float32")

    def _pretrain(self, folder: Path) -> None:
        from factlab.world.lessons import curriculum
        from factlab.world.pretrain import pretrain
        from factlab.world.tokenizer import build_tokenizer

        assert self.profile.world
        lessons = curriculum(World(self.profile.world), self.profile.prompts, self.profile.lessons)
        log = pretrain(lessons, build_tokenizer(self.profile.prompts), self.profile.pretraining, self.seed, folder)
        write_json(folder / "log.json", log)

    def record(self, tables: dict[str, pd.DataFrame]) -> Report:
        """Save an experiment's tables in the run's folder, and bring `summary.csv` and `claims.csv` up to date."""
        from factlab.report.report import Report, write_tables

        self.results.save(tables)
        with self.results.lock:
            write_tables([report := Report(self.results)], self.out)
        return report

    def remember(self, name: str, compute: Callable[[], T]) -> T:
        """For work that is quick to redo from the store and the judges' cache, but needed often."""
        if name not in self._memory:
            self._memory[name] = compute()
        return self._memory[name]

    @cached_property
    def _memory(self) -> dict[str, Any]:
        return {}

    def engine(self, model: Model | None = None) -> Engine:
        model = model or self.base_model
        return _engine(model, digest(model))

    def generate(self, name: str, model: Model, requests: Sequence[Request]) -> list[Completion | None]:
        """Stored completions; None where a request failed."""
        records = generate_records(self.store, name, 1, model, requests, lambda: self.engine(model).generate)
        return [Completion(**record) if record else None for record in records]

    def sample(
        self, name: str, model: Model, prompts: Sequence[Messages], sampling: Sampling, count: int = 1
    ) -> list[list[str]]:
        """`count` stored replies to each prompt. One whose request failed is empty."""
        requests = [
            Request(prompt, sampling, derive_seed(name, self.profile.seed, prompt[-1]["content"], number))
            for prompt in prompts
            for number in range(count)
        ]
        texts = [completion.text if completion else "" for completion in self.generate(name, model, requests)]
        return [texts[at : at + count] for at in range(0, len(texts), count)]

    def release_models(self) -> None:
        """Frees the memory of the engines, for training in other processes."""
        _engine.cache_clear()
        gc.collect()

    def train(self, name: str, revision: int, job: Job, inputs: Any = None) -> Checkpoint:
        """The stored result of a job. `inputs` are all that its reward depends on."""
        key = [job.start, job.settings, job.rows, inputs, self.profile.seed]
        return job.start.after(self.store.stage(name, revision, key, lambda folder: job.run(self, folder)))


@lru_cache(maxsize=2)  # a reasoner and a checker
def _engine(model: Model, weights: str) -> Engine:
    return model.engine()
