"""A folder of result tables, which all come from one set of settings."""

from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from factlab.core.store import read_json, read_manifest, replacing, write_json

FORMAT = 1
MANIFEST = "results.json"
_TEXT = dict.fromkeys(("model", "method", "dataset", "id", "group"), str)


class Results:
    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        self.folder, self.settings, self.lock = folder, settings, FileLock(folder / ".lock")

    @classmethod
    def open(cls, folder: Path) -> "Results":
        if not (folder / MANIFEST).is_file():
            raise FileNotFoundError(f"{folder} holds no results; is it a run's folder?")
        return cls(folder, read_json(folder / MANIFEST)["settings"])

    @property
    def profile(self) -> str:
        return self.settings["name"]

    def names(self) -> list[str]:
        """Tables that other settings left behind are not listed, so they never mix with these."""
        path = self.folder / MANIFEST
        manifest = read_manifest(path, FORMAT) if path.exists() else {}
        return manifest["tables"] if manifest.get("settings") == self.settings else []

    def save(self, tables: dict[str, pd.DataFrame]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with self.lock:
            kept = set(self.names()) - set(tables)
            self._list(kept)  # first, so that a kill leaves no table under the wrong settings
            for name, table in tables.items():
                with replacing(self._path(name)) as draft:
                    table.to_csv(draft, index=False, float_format="%.6g", compression={"method": "gzip", "mtime": 0})
            self._list(kept | set(tables))

    def _list(self, names: set[str]) -> None:
        with replacing(self.folder / MANIFEST) as draft:
            write_json(draft, {"format": FORMAT, "tables": sorted(names), "settings": self.settings}, indent=1)

    def load(self) -> dict[str, pd.DataFrame]:
        options = {"dtype": _TEXT, "keep_default_na": False, "na_values": [""]}
        return {name: pd.read_csv(self._path(name), **options) for name in self.names()}

    def _path(self, name: str) -> Path:
        return self.folder / "records" / f"{name}.csv.gz"
