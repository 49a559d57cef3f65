"""Judges' results on disk, keyed by model, prompt and input."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

_SMALLEST_PAGE = 512  # bytes


class JudgeCache:
    """An SQLite file, which several processes may share. It holds hashes of the inputs, not the inputs."""

    def __init__(self, path: Path) -> None:
        self.path = Path(path).expanduser()

    def get(self, judge: str, items: Sequence[Any]) -> dict[Any, Any]:
        with self._open() as database:
            rows = (database.execute("SELECT result FROM results WHERE key = ?", [_key(judge, item)]) for item in items)
            return {
                item: json.loads(found[0]) for item, row in zip(items, rows, strict=True) if (found := row.fetchone())
            }

    def put(self, judge: str, results: dict[Any, Any]) -> None:
        with self._open() as database:
            rows = [(_key(judge, item), json.dumps(result)) for item, result in results.items()]
            database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?)", rows)

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, result TEXT) WITHOUT ROWID")
                if self.path.stat().st_size % _SMALLEST_PAGE:  # SQLite would read the missing bytes as zeros
                    raise sqlite3.DatabaseError("it is cut short")
                yield database
        except (sqlite3.DatabaseError, json.JSONDecodeError) as error:
            raise OSError(
                f"the judges' cache {self.path} cannot be used: {error}. If it is damaged, delete it and its items "
                "will be judged again; otherwise choose another file for the cache"
            ) from None


def _key(judge: str, item: Any) -> bytes:
    return hashlib.sha256(json.dumps([judge, item]).encode()).digest()
