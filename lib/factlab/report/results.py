"""A run's folder. Its top shows the results of one set of settings and inputs, and `earlier/` keeps all others."""

import io
import itertools
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from factlab.core.files import Damaged, claim, read_manifest, replacing, write_json
from factlab.core.identity import digest
from factlab.core.notices import tell
from factlab.report.merging import merge_rows

FORMAT = 1
MANIFEST, EARLIER = "results.json", "earlier"
OUTPUTS = (
    *("summary.csv", "claims.csv", "judges.csv", "warnings.csv", "sweep.csv"),
    *("records", "figures", "notebooks", "own"),
)
_TEXT = dict.fromkeys(("model", "method", "dataset", "id", "group"), str)
Tables = dict[str, pd.DataFrame]


class Results:
    """The result tables of one set of settings. `identity` also covers the input files and the code."""

    def __init__(
        self, folder: Path, settings: dict[str, Any], identity: str | None = None, within: "Results | None" = None
    ) -> None:
        """`within` is the results that these are a part of, as `own/` is of its run's."""
        self.folder, self.settings, self.identity = folder, settings, identity or digest(settings)
        self._within, self._lock = within, FileLock(folder / ".lock")

    @classmethod
    def open(cls, folder: Path) -> "Results":
        if not (manifest := _manifest(folder)):
            raise FileNotFoundError(f"{folder} holds no results; is it a run's folder?")
        return cls(folder, manifest["settings"], manifest["identity"])

    @property
    def profile(self) -> str:
        return self.settings["name"]

    @property
    def is_part(self) -> bool:
        return self._within is not None

    def names(self) -> list[str]:
        return self._manifest()["tables"]

    def warnings(self) -> list[str]:
        return self._manifest().get("warnings", [])

    def load(self) -> Tables:
        return {name: self._table(name) for name in self.names()}

    @contextmanager
    def on_top(self) -> Iterator[Path]:
        """Lock the folder, with these results at its top. Any others that were there are moved aside, whole."""
        with self._within.on_top() if self._within else nullcontext():
            claim(self.folder)
            with self._lock:
                if _manifest(self.folder).get("identity") != self.identity:
                    self._clear_the_top()
                    self._write_manifest([], [])
                if (aside := self.folder / EARLIER / self.identity).is_dir():
                    _move(aside, self.folder)
                yield self.folder

    def save(self, tables: Mapping[str, pd.DataFrame], warnings: Iterable[str] = (), keep: bool = False) -> list[str]:
        """Add rows to the tables, and return the names of those that changed.

        Where a method has been recorded with other scores, the new ones take its place, and the folder as it was is
        copied to `earlier/`. With `keep`, the recorded ones stay.
        """
        with self.on_top():
            manifest, changed, loses_rows = self._manifest(), {}, False
            for name, table in tables.items():
                old = self._table(name) if name in manifest["tables"] else None
                new = _read(io.StringIO(table.to_csv(index=False, float_format="%.6g")))
                rows, replaced = (new, False) if old is None else merge_rows(old, new, keep)
                loses_rows |= replaced
                if rows is not old:
                    changed[name] = rows
            if loses_rows:
                self._copy_aside()
            for name, rows in changed.items():
                with replacing(self._path(name)) as draft:
                    rows.to_csv(draft, index=False, float_format="%.6g", compression={"method": "gzip", "mtime": 0})
            self._write_manifest({*manifest["tables"], *tables}, [*manifest.get("warnings", []), *warnings])
        return list(changed)

    def _clear_the_top(self) -> None:
        there = _manifest(self.folder)
        if there.get("tables") or any((self.folder / name).exists() for name in OUTPUTS):
            aside = self._place_aside(there.get("identity", "unlisted"))
            _move(self.folder, aside)
            tell(f"The results of other settings, files or code were moved to {EARLIER}/{aside.name}.")

    def _copy_aside(self) -> None:
        aside = self._place_aside(f"{self.identity}-replaced")
        for path in (self.folder / name for name in (*OUTPUTS, MANIFEST)):
            if path.exists():
                (shutil.copytree if path.is_dir() else shutil.copyfile)(path, aside / path.name)
        tell(f"A method's scores have changed. The results as they were are in {EARLIER}/{aside.name}.")

    def _place_aside(self, name: str) -> Path:
        """Return a folder under `earlier/` that holds no results, or only the start of an interrupted move."""
        names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
        places = (self.folder / EARLIER / each for each in names)
        here = [each for each in (*OUTPUTS, MANIFEST) if (self.folder / each).exists()]
        place = next(each for each in places if not any((each / output).exists() for output in here))
        place.mkdir(parents=True, exist_ok=True)
        return place

    def _manifest(self) -> dict[str, Any]:
        manifest = _manifest(self.folder)
        return manifest if manifest.get("identity") == self.identity else {"tables": []}

    def _write_manifest(self, tables: Iterable[str], warnings: Iterable[str]) -> None:
        manifest = {"format": FORMAT, "identity": self.identity, "tables": sorted(tables)}
        manifest |= {"warnings": list(dict.fromkeys(warnings)), "settings": self.settings}
        write_json(self.folder / MANIFEST, manifest, indent=1)

    def _table(self, name: str) -> pd.DataFrame:
        try:
            return _read(self._path(name))
        except (OSError, EOFError, ValueError) as error:
            cure = f"delete {self.folder / MANIFEST}, and run again to make the tables from the store"
            raise Damaged(f"{self._path(name)} is damaged ({error}); {cure}") from None

    def _path(self, name: str) -> Path:
        if not name.isidentifier():
            raise ValueError(f"a table's name may hold only letters, digits and underscores, unlike {name!r}")
        return self.folder / "records" / f"{name}.csv.gz"


def _manifest(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        return {}
    manifest = read_manifest(folder / MANIFEST, FORMAT)
    return {"identity": digest(manifest["settings"])} | manifest  # the first release recorded none


def _read(source: Path | io.StringIO) -> pd.DataFrame:
    return pd.read_csv(source, dtype=_TEXT, keep_default_na=False, na_values=[""])


def _move(source: Path, target: Path) -> None:
    """Move a set of results. The manifest goes last, so that a move which a kill interrupts can be finished."""
    for name in (*OUTPUTS, MANIFEST):
        if (source / name).exists():
            (source / name).replace(target / name)
    if not any(source.iterdir()):
        source.rmdir()
