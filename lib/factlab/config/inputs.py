"""All that a run's results depend on beside its settings: its files, its models and the code."""

from collections.abc import Iterator
from pathlib import Path

from factlab.config.profile import Profile
from factlab.core.code import library_digest, source_digest
from factlab.core.identity import digest
from factlab.core.imports import load_module
from factlab.core.settings import find_all
from factlab.data.tasks import BenchmarkTasks, Tasks, source_identity
from factlab.engines.models import Checkpoint
from factlab.report.results import OUTPUTS


def identity_of(profile: Profile, tasks: Tasks, data: Path | None) -> str:
    """Hash what makes one set of results differ from another. Where the work runs, and `full`, are no part of it."""
    settings = {name: value for name, value in profile if name != "launch"}
    own = [source_identity(name, data) for name in (profile.own.questions, profile.own.corpus) if name]
    modules = [load_module(source).__file__ for source in profile.methods.values() if not source.startswith("factlab.")]
    code = [library_digest(), *(source_digest(Path(file)) for file in modules if file)]
    return digest(settings, tasks.inputs(), own, profile.judges.load(None), code)


def refuse_overlap(profile: Profile, out: Path, store: Path) -> None:
    """Refuse an input that would move aside with the results, and an output that would be read as an input."""
    for path in _input_paths(profile):
        if any(path.is_relative_to(out / name) for name in OUTPUTS):
            raise ValueError(
                f"{path} is among the results in {out}, which move aside when the settings change; "
                "copy it elsewhere, or name another folder for this run"
            )
    for path in _data_paths(profile):
        if inside := next((folder for folder in (out, store) if folder.is_relative_to(path)), None):
            raise ValueError(f"{inside} is inside {path}, and would be read with its documents; name another folder")


def _input_paths(profile: Profile) -> Iterator[Path]:
    yield from _data_paths(profile)
    for model in find_all(Checkpoint, profile):
        yield from _existing(model.path, *model.adapters)


def _data_paths(profile: Profile) -> Iterator[Path]:
    names = BenchmarkTasks(profile.benchmarks, None).names if profile.benchmarks else []
    return _existing(profile.own.questions, profile.own.corpus, *names)


def _existing(*names: str | None) -> Iterator[Path]:
    return (path for name in names if name and (path := Path(name).expanduser().resolve()).exists())
