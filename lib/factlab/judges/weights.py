"""Following a judge's local model folder, whose weights may be replaced while its name stays."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar

from factlab.core.identity import fingerprint

Name = TypeVar("Name")
Loaded = TypeVar("Loaded")


def local_weights(*names: str | None) -> list[str]:
    """Return the fingerprint of each name that is a local folder. A Hub name has none."""
    folders = [Path(name) for name in names if name and Path(name).is_dir()]
    return [_fingerprint(folder.resolve(), _file_times(folder)) for folder in folders]


def _file_times(folder: Path) -> frozenset[tuple[str, int, int]]:
    statuses = {file.name: file.stat() for file in folder.iterdir() if file.is_file()}
    return frozenset((name, status.st_size, status.st_ctime_ns) for name, status in statuses.items())


@lru_cache(maxsize=64)
def _fingerprint(folder: Path, file_times: object) -> str:
    """Read a folder again only once one of its files has been touched."""
    return fingerprint(folder)


class LoadedModels(Generic[Name, Loaded]):
    """Calls `load` once for each model, and again when the model's weights have changed."""

    def __init__(self, load: Callable[[Name], Loaded], weights: Callable[[Name], object]) -> None:
        self._load, self._weights = load, weights
        self._loaded: dict[Name, tuple[object, Loaded]] = {}

    def __call__(self, name: Name) -> Loaded:
        weights = self._weights(name)
        if name not in self._loaded or self._loaded[name][0] != weights:
            self._loaded.pop(name, None)  # to free its memory first
            self._loaded[name] = weights, self._load(name)
        return self._loaded[name][1]
