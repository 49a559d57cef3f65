"""A folder of passages with an index over them."""

from __future__ import annotations

import json
import mmap
import shutil
import tempfile
from array import array
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from factlab.data.records import Passage
from factlab.knowledge.passages import split_passages
from factlab.knowledge.settings import SearchSettings
from factlab.progress import progress
from factlab.settings import listed
from factlab.store import digest, file_hash, read_json, read_manifest, write_json

if TYPE_CHECKING:
    from factlab.knowledge.indexes import Bm25Index, DenseIndex

FORMAT = 1
_MANIFEST, _PASSAGES = "knowledge.json", "passages.jsonl"


class KnowledgeBase:
    """Keeps its own copy of the passages, so a later change to their source cannot put the index out of step."""

    def __init__(self, folder: Path) -> None:
        if not (folder / _MANIFEST).is_file():
            raise FileNotFoundError(f"{folder} holds no knowledge base; make one with KnowledgeBase.build")
        manifest = read_manifest(folder / _MANIFEST, FORMAT)
        if file_hash(folder / _PASSAGES) != manifest["passages"]:
            raise ValueError(f"{folder / _PASSAGES} has changed since it was indexed; build the knowledge base again")
        self.folder, self.settings = folder.resolve(), SearchSettings(**manifest["settings"])
        self.identity = digest(manifest)
        self._offsets = np.load(folder / "offsets.npy", mmap_mode="r")
        with (folder / _PASSAGES).open("rb") as file:
            self._lines = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    @classmethod
    def open(cls, folder: str | Path) -> KnowledgeBase:
        return cls(Path(folder).expanduser())

    @classmethod
    def build(
        cls, passages: Iterable[Passage], folder: str | Path, kind: str = "bm25", **options: Any
    ) -> KnowledgeBase:
        """`options` are those of `SearchSettings`. One already in `folder` is replaced, once the new one is whole."""
        from factlab.knowledge.indexes import INDEXES

        settings, folder = SearchSettings.model_validate({"kind": kind, **options}), Path(folder).expanduser()
        if folder.exists() and any(folder.iterdir()) and not (folder / _MANIFEST).exists():
            raise FileExistsError(f"{folder} holds other files; give the knowledge base a folder of its own")
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}-") as scratch:
            draft = Path(scratch)
            (draft / "index").mkdir()
            parts = progress("indexing", split_passages(passages, settings.max_words), unit=" passages")
            INDEXES[kind].write(_saving(parts, draft), draft / "index", settings)
            manifest = {"format": FORMAT, "settings": settings, "passages": file_hash(draft / _PASSAGES)}
            write_json(draft / _MANIFEST, manifest)
            write_json(folder / _MANIFEST, {**manifest, "passages": None})  # so a half-made swap does not open
            shutil.rmtree(folder / "index", ignore_errors=True)
            for name in ("index", "offsets.npy", _PASSAGES, _MANIFEST):
                (draft / name).replace(folder / name)
        return cls(folder)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, number: int) -> Passage:
        number = range(len(self))[number]
        return Passage(**json.loads(self._lines[self._offsets[number] : self._offsets[number + 1]]))

    def search(self, queries: Sequence[str], k: int = 3) -> list[list[Passage]]:
        """For each query, at most `k` passages, best first."""
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        queries = listed(queries, "queries")
        distinct = list(dict.fromkeys(queries))
        found = dict(zip(distinct, self._index.search(distinct, min(k, len(self))) if distinct else [], strict=True))
        return [[self[number] for number in found[query]] for query in queries]

    @cached_property
    def _index(self) -> Bm25Index | DenseIndex:
        from factlab.knowledge.indexes import INDEXES

        if digest(read_json(self.folder / _MANIFEST)) != self.identity:
            raise ValueError(f"{self.folder} has been rebuilt since it was opened; open it again")
        return INDEXES[self.settings.kind](self.folder / "index", self.settings)


def _saving(passages: Iterable[Passage], folder: Path) -> Iterator[str]:
    """Writes the passages as the index reads them, so that the corpus is never held in memory."""
    offsets = array("q", [0])
    with (folder / _PASSAGES).open("wb") as file:
        for passage in passages:
            offsets.append(offsets[-1] + file.write(json.dumps(vars(passage)).encode() + b"\n"))
            yield str(passage)
    if len(offsets) == 1:
        raise ValueError("the corpus has no passage with any text")
    np.save(folder / "offsets.npy", offsets)
