"""The store of stages. A costly result lives in a folder named after everything that it depends on."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock

from factlab.core import notices
from factlab.core.files import Damaged, claim, read_json, read_manifest, require_own, write_json
from factlab.core.identity import STAGE_MANIFEST, digest, is_intact, seals

FORMAT = 1
_log = logging.getLogger(__name__)


class Unfinished(Exception):
    """Raised by a stage's builder to keep its work for the next attempt, unpublished."""


class Store:
    def __init__(self, root: Path, inside: Path | None = None) -> None:
        """`inside` is the run's folder, if the store is a part of it. Nothing is written until a stage is built."""
        self.root, self._inside = root.resolve(), inside
        if not inside:
            require_own(self.root)

    def path(self, name: str) -> Path:
        """Return a place in the store, which is made first if need be."""
        if self._inside:
            claim(self._inside)
        return claim(self.root) / name

    def stage(self, name: str, revision: int, inputs: Any, build: Callable[[Path], object]) -> Path:
        """Return the stage's folder, built if need be. Raise `revision` whenever `build` would give another result.

        `build` is given a draft folder, which still holds whatever an interrupted attempt left in it. Its warnings
        are kept, and given again each time that the stage is found.
        """
        folder = self.path(stage_name(name, revision, inputs))
        if not (manifest := _whole(folder)):
            with FileLock(self.root / f".{folder.name}.lock"):
                if not (manifest := _whole(folder)):  # or another process has just built it
                    _build(folder, revision, build)
                    return folder
        for warning in manifest.get("warnings", ()):
            _log.warning("%s", warning)
        return folder

    def value(self, name: str, revision: int, inputs: Any, compute: Callable[[], Any]) -> Any:
        """Return the result of a stage that is one JSON value."""
        folder = self.stage(name, revision, inputs, lambda draft: write_json(draft / "value.json", compute()))
        return read_json(folder / "value.json")


def stage_name(name: str, revision: int, inputs: Any) -> str:
    return f"{name}-{digest(revision, inputs)}"


def manifest_of(folder: Path | str) -> dict[str, Any]:
    return read_manifest(Path(folder) / STAGE_MANIFEST, FORMAT)


def set_aside(folder: Path) -> None:
    """Rename a stage that is not as it was built. Someone may have changed it on purpose, so it is not deleted."""
    aside = folder.rename(folder.with_name(f"{folder.name}.damaged-{time.time_ns()}"))
    _log.warning("The stored stage %s was damaged or changed, and is built again. It is now %s.", folder.name, aside)


def _whole(folder: Path) -> dict[str, Any] | None:
    """Return the manifest of a stage that is finished and as it was built."""
    try:
        manifest = manifest_of(folder)
    except (FileNotFoundError, Damaged):
        return None
    return manifest if is_intact(folder, manifest.get("seals", {})) else None


def _build(folder: Path, revision: int, build: Callable[[Path], object]) -> None:
    if folder.exists():
        set_aside(folder)
    draft, started, mark = folder.with_name(f"{folder.name}.partial"), time.monotonic(), notices.mark()
    draft.mkdir(exist_ok=True)
    build(draft)
    (draft / STAGE_MANIFEST).unlink(missing_ok=True)  # from an attempt that was killed at its very end
    manifest = {"format": FORMAT, "name": folder.name, "revision": revision, "seconds": time.monotonic() - started}
    warnings = [text for text in notices.since(mark) if ".damaged-" not in text]
    write_json(draft / STAGE_MANIFEST, manifest | {"warnings": warnings, "seals": seals(draft)})
    draft.rename(folder)
