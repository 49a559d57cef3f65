"""An audit's folder. Its top holds the latest report, and `earlier/` any other that stood there."""

import filecmp
import itertools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from factlab.core.files import require_own
from factlab.core.notices import tell

PAGE, TABLE = "report.html", "claims.csv"
_MARKER = ".factlab-audit"  # not a run's marker, since a run has a claims.csv of its own


def require_audit_folder(folder: Path) -> None:
    """Refuse a folder unless it is new, empty, or an earlier audit's."""
    if not (folder / _MARKER).exists():
        require_own(folder)
        if any(folder.glob("[!.]*")):
            raise FileExistsError(f"{folder} holds a run or its store, and no audit; name a new or empty folder")


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    """Yield a folder in which to write the page and the table. They take their places once both are whole."""
    require_audit_folder(folder)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / _MARKER).touch()
    with tempfile.TemporaryDirectory(dir=folder, prefix=".draft-") as scratch:
        yield (draft := Path(scratch))
        with FileLock(folder / ".lock"):
            there = [folder / name for name in (PAGE, TABLE) if (folder / name).exists()]
            if not all(filecmp.cmp(file, draft / file.name, shallow=False) for file in there):
                _move_aside(there, folder)
            for name in (TABLE, PAGE):
                (draft / name).replace(folder / name)


def _move_aside(files: list[Path], folder: Path) -> None:
    """They may be of other answers, or hold someone's notes, so they are not written over."""
    places = (folder / "earlier" / str(number) for number in itertools.count(1))
    aside = next(place for place in places if not place.exists())
    aside.mkdir(parents=True)
    for file in files:
        file.rename(aside / file.name)
    tell(f"The report that was in {folder} differs, and is now in earlier/{aside.name}.")
