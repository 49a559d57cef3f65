"""A training stage as plain data, so that it can run in this process or in several others."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from factlab.core.records import Question
from factlab.core.settings import Settings
from factlab.core.store import read_json, write_json
from factlab.engines.models import Checkpoint
from factlab.training.settings import DpoSettings, GrpoSettings, SftSettings

if TYPE_CHECKING:
    from factlab.experiments.run import Run

PREFIX_VARIABLE = "FACTLAB_LAUNCH_PREFIX"  # such as "srun", to start the launcher once on each machine
_KINDS = {kind.__name__: kind for kind in (SftSettings, DpoSettings, GrpoSettings)}


class Job(Settings):
    start: Checkpoint
    settings: SftSettings | DpoSettings | GrpoSettings
    rows: list[Any]  # examples, pairs or prompts
    reward: tuple[str, str] | None = None  # for GRPO: an experiment's module, and a method for its `reward_of`

    def run(self, run: Run, folder: Path) -> None:
        if run.profile.launch.processes == 1 and not run.profile.launch.accelerate:
            self.fit(run, folder)
        else:
            self._launch(run, folder)

    def fit(self, run: Run, folder: Path) -> None:
        from factlab.training import dpo, grpo, sft

        seed = run.profile.seed
        if isinstance(self.settings, GrpoSettings):
            assert self.reward
            reward_of: Callable[..., Any] = import_module(f"factlab.experiments.{self.reward[0]}").reward_of
            grpo.train_grpo(self.start, self.rows, reward_of(run, self.reward[1]), self.settings, seed, folder)
        elif isinstance(self.settings, DpoSettings):
            dpo.train_dpo(self.start, self.rows, self.settings, seed, folder)
        else:
            sft.train_sft(self.start, self.rows, self.settings, seed, folder)

    def _launch(self, run: Run, folder: Path) -> None:
        """The other processes find all that the reward needs in the store."""
        path, launch = folder / "job.json", run.profile.launch
        place = {"profile": run.profile.model_dump(), "data": run.data, "out": run.out}
        write_json(path, {"run": place, "kind": type(self.settings).__name__, "job": dict(self)})
        if launch.accelerate:
            launcher = ["accelerate.commands.launch", "--config_file", launch.accelerate]
        else:
            launcher = ["torch.distributed.run", "--standalone", f"--nproc-per-node={launch.processes}"]
        prefix = shlex.split(os.environ.get(PREFIX_VARIABLE, ""))
        run.release_models()
        with (log := folder / "launch.log").open("wb") as file:
            command = [*prefix, sys.executable, "-m", *launcher, "-m", __spec__.name, str(path)]
            finished = subprocess.run(command, stdout=file, stderr=subprocess.STDOUT, check=False)
        if finished.returncode or not (folder / "log.json").exists():
            lines = log.read_text(errors="replace").splitlines()
            cause = next((line.partition("]: ")[2] or line for line in lines if "Error: " in line), "")
            raise ChildProcessError(f"training failed in another process. {cause}\nIts output is in {log}")
        path.unlink()


def dealt(questions: list[Question], warm_start: SftSettings | None) -> tuple[list[Question], list[Question]]:
    """For a warm start and for RL, which must not ask what the model has just been told."""
    count = min(warm_start.steps * warm_start.batch, len(questions) // 2) if warm_start else 0
    return questions[:count], questions[count:]


def _work(path: Path) -> None:
    from torch import distributed

    from factlab.experiments.run import Run
    from factlab.profiles.schema import Profile

    given = read_json(path)
    run = Run(**given["run"] | {"profile": Profile.model_validate(given["run"]["profile"])})
    Job(**given["job"] | {"settings": _KINDS[given["kind"]](**given["job"]["settings"])}).fit(run, path.parent)
    if distributed.is_initialized():
        distributed.barrier()
        distributed.destroy_process_group()


if __name__ == "__main__":
    _work(Path(sys.argv[1]))
