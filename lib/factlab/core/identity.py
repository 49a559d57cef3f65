"""Short hashes that change when a value, a file or a folder does."""

import hashlib
import json
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from factlab.core.files import Damaged, read_json

STAGE_MANIFEST = "stage.json"
_HASHED_BYTES = 256 << 20  # a larger file is not read whole
_SAMPLES, _SAMPLE_BYTES = 256, 1 << 16


def digest(*values: Any) -> str:
    """Hash plain data, dataclasses, settings, and anything with an `identity`."""
    return hashlib.sha256(json.dumps(_plain(values), sort_keys=True).encode()).hexdigest()[:16]


def _plain(value: Any) -> Any:
    if type(value) in (str, int, bool, type(None)):
        return value
    if hasattr(value, "identity"):
        return _plain(value.identity)
    if isinstance(value, dict | BaseModel):
        return {key: _plain(item) for key, item in dict(value).items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return to_jsonable_python(value)


def fingerprint(source: str | Path) -> str:
    """Hash a file, or the files at the top of a folder. A name that is no path, such as a Hub id, stands for itself."""
    path = Path(source).expanduser()
    if path.is_dir():
        files = sorted(file for file in path.glob("[!.]*") if file.is_file())
        return _stage_name(path, files) or digest([(file.name, fingerprint(file)) for file in files])
    if not path.is_file():
        return str(source)
    if (status := path.stat()).st_size > _HASHED_BYTES:
        return digest(status.st_size, status.st_mtime_ns)
    return seal(path)


def _stage_name(folder: Path, files: list[Path]) -> str | None:
    """Return the name of a stage that is as it was built, wherever it has been copied to."""
    with suppress(FileNotFoundError, Damaged, KeyError, TypeError):
        manifest = read_json(folder / STAGE_MANIFEST)
        if "seals" not in manifest:  # as the first release wrote it, which is trusted only inside its store
            return folder.name if folder.with_name(f".{folder.name}.lock").exists() else None
        if all(file.name in manifest["seals"] for file in files if file.name != STAGE_MANIFEST):
            return manifest["name"] if is_intact(folder, manifest["seals"]) else None
    return None


def seals(folder: Path) -> dict[str, str]:
    """Hash each file in a folder, at any depth."""
    files = sorted(file for file in folder.rglob("[!.]*") if file.is_file())
    return {file.relative_to(folder).as_posix(): seal(file) for file in files}


def is_intact(folder: Path, sealed: dict[str, str]) -> bool:
    return all((folder / name).is_file() and seal(folder / name) == value for name, value in sealed.items())


def seal(path: Path) -> str:
    """Hash a file's content: all of it, or for a very large file its size and evenly spread samples."""
    status = path.stat()
    if status.st_size < _SAMPLE_BYTES:  # quick to read, and may be rewritten within one tick of the clock
        return file_hash(path)
    return _seal(path, status.st_size, status.st_ctime_ns)


@lru_cache(maxsize=4096)
def _seal(path: Path, size: int, changed: int) -> str:
    if size <= _HASHED_BYTES:
        return file_hash(path)
    hashed = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in range(0, size, size // _SAMPLES):
            file.seek(start)
            hashed.update(file.read(_SAMPLE_BYTES))
    return hashed.hexdigest()[:16]


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
