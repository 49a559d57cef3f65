"""The store of stages. A costly result lives in a folder named after everything that it depends on."""

import hashlib
import json
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from pydantic import BaseModel
from pydantic_core import to_jsonable_python

FORMAT = 1
MANIFEST = "stage.json"
_HASHED_BYTES = 256 << 20


def digest(*values: Any) -> str:
    """Of plain data, dataclasses, settings, and anything with an `identity`."""
    return hashlib.sha256(json.dumps(_plain(values), sort_keys=True).encode()).hexdigest()[:16]


def _plain(value: Any) -> Any:
    if hasattr(value, "identity"):
        return _plain(value.identity)
    if isinstance(value, dict | BaseModel):
        return {key: _plain(item) for key, item in dict(value).items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return to_jsonable_python(value)


def fingerprint(source: str | Path) -> str:
    """Changes when a file or folder does. A name that is no path, such as a Hub id, stands for itself."""
    path = Path(source)
    if (path / MANIFEST).is_file():
        return path.name
    if path.is_dir():
        files = sorted(file for file in path.iterdir() if file.is_file() and not file.name.startswith("."))
        return digest([(file.name, fingerprint(file)) for file in files])
    if not path.is_file():
        return str(source)
    if (status := path.stat()).st_size > _HASHED_BYTES:
        return digest(status.st_size, status.st_mtime_ns)
    return file_hash(path)


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which then takes the place of `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as scratch:
        yield Path(scratch) / path.name
        (Path(scratch) / path.name).replace(path)


class Unfinished(Exception):
    """Raised by a stage's builder to keep its work for the next attempt, unpublished."""


class Store:
    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    def stage(self, name: str, revision: int, inputs: Any, build: Callable[[Path], object]) -> Path:
        """The stage's folder, built if need be. Raise `revision` whenever `build` would give another result.

        `build` is given a draft folder, which still holds whatever an interrupted attempt left in it.
        """
        folder = self.root / f"{name}-{digest(revision, inputs)}"
        if not folder.exists():
            self.root.mkdir(parents=True, exist_ok=True)
            with FileLock(self.root / f".{folder.name}.lock"):
                if not folder.exists():  # or another process has just built it
                    draft, started = folder.with_name(f"{folder.name}.partial"), time.monotonic()
                    draft.mkdir(exist_ok=True)
                    build(draft)
                    manifest = {"format": FORMAT, "revision": revision, "seconds": time.monotonic() - started}
                    write_json(draft / MANIFEST, manifest)
                    draft.rename(folder)
        manifest_of(folder)  # which refuses a later format
        return folder

    def value(self, name: str, revision: int, inputs: Any, compute: Callable[[], Any]) -> Any:
        """A stage whose result is JSON."""
        folder = self.stage(name, revision, inputs, lambda draft: write_json(draft / "value.json", compute()))
        return read_json(folder / "value.json")


def manifest_of(folder: Path | str) -> dict[str, Any]:
    return read_manifest(Path(folder) / MANIFEST, FORMAT)


def read_manifest(path: Path, latest_format: int) -> dict[str, Any]:
    manifest = read_json(path)
    if manifest["format"] > latest_format:
        raise ValueError(f"{path} has format {manifest['format']}, from a later factlab; upgrade to open it")
    return manifest


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    path.write_text(json.dumps(to_jsonable_python(value), indent=indent), encoding="utf-8")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())
