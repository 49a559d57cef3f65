"""Writing files in one step, and only into folders that are factlab's own."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_jsonable_python

MARKER = ".factlab"
_STAGE_LOCK = ".*-" + "[0-9a-f]" * 16 + ".lock"
_SIGNS_OF_FORMAT_1 = (
    _STAGE_LOCK,
    f"store/{_STAGE_LOCK}",
    "*/stage.json",
    "store/*/stage.json",
    "judges.sqlite",
)  # it had no marker


def require_own(folder: Path) -> None:
    """Refuse a folder unless it is new, empty, or one that factlab made."""
    if folder.exists() and not folder.is_dir():
        raise NotADirectoryError(f"{folder} is a file; name a folder")
    others = sorted(path.name for path in folder.glob("[!.]*"))
    if others and not _is_own(folder):
        raise FileExistsError(
            f"{folder} holds files that factlab did not write, such as {others[0]}; name a new or empty folder"
        )


def _is_own(folder: Path) -> bool:
    has_records = (folder / "results.json").is_file() and any(folder.glob("records/*.csv.gz"))
    return (folder / MARKER).exists() or has_records or any(any(folder.glob(sign)) for sign in _SIGNS_OF_FORMAT_1)


def claim(folder: Path) -> Path:
    """Make the folder if need be, and mark it as factlab's own."""
    if not (folder / MARKER).exists():
        require_own(folder)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MARKER).touch()
    return folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a file to write, which then takes the place of `path` in one step."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as scratch:
        yield Path(scratch) / path.name
        (Path(scratch) / path.name).replace(path)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any, indent: int | None = None) -> None:
    write_text(path, json.dumps(to_jsonable_python(value), indent=indent))


class Damaged(ValueError):
    """A file that factlab wrote no longer reads as it did."""


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise Damaged(f"{path} is damaged ({error}); delete it, and build or run again") from None


def read_manifest(path: Path, latest_format: int) -> dict[str, Any]:
    """Read a JSON file that records a format version, and refuse one from a later release."""
    manifest = read_json(path)
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
        raise Damaged(f"{path} is damaged (it records no format); delete it, and build or run again")
    if manifest["format"] > latest_format:
        raise ValueError(f"{path} has format {manifest['format']}, from a later factlab; upgrade to open it")
    return manifest
