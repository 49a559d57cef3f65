"""A folder of passages with an index over them."""

from __future__ import annotations

import json
import mmap
import shutil
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from factlab.core.progress import progress
from factlab.core.records import Passage, plain_title
from factlab.core.settings import listed
from factlab.core.store import digest, file_hash, read_json, read_manifest, replacing, write_json
from factlab.core.words import words
from factlab.knowledge.passages import split_passages
from factlab.knowledge.settings import Hits, SearchSettings

FORMAT = 1
SHARD = 20_000  # passages
_RESCORED = 100  # passages, for a title boost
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
        self.recall: float = manifest.get("recall", 1.0)  # of a compressed index, against exact search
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
        """`options` are those of `SearchSettings`. One already in `folder` is replaced, once the new one is whole.

        An interrupted build keeps the shards that it has indexed, and the next one reuses those that are unchanged.
        """
        settings, folder = SearchSettings.model_validate({"kind": kind, **options}), Path(folder).expanduser().resolve()
        if folder.exists() and any(folder.iterdir()) and not (folder / _MANIFEST).exists():
            raise FileExistsError(f"{folder} holds other files; give the knowledge base a folder of its own")
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder.with_name(f".{folder.name}.partial")
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            shutil.rmtree(draft / "index", ignore_errors=True)
            (draft / "index").mkdir(parents=True)
            parts = progress("indexing", split_passages(passages, settings.max_words), unit=" passages")
            shards = list(_shards(_saving(parts, draft), draft, settings))
            measured = _module(settings).merge(shards, draft / "index", settings)
            manifest = {"format": FORMAT, "settings": settings, "passages": file_hash(draft / _PASSAGES), **measured}
            write_json(draft / _MANIFEST, manifest)
            write_json(folder / _MANIFEST, {**manifest, "passages": None})  # so a half-made swap does not open
            shutil.rmtree(folder / "index", ignore_errors=True)
            for name in ("index", "offsets.npy", _PASSAGES, _MANIFEST):
                (draft / name).replace(folder / name)
            shutil.rmtree(draft)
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
        is_boosted = self.settings.kind == "bm25" and self.settings.title_boost > 1
        hits = self._index.search(distinct, min(max(k, _RESCORED * is_boosted), len(self))) if distinct else []
        read = cache(self.__getitem__)  # so that queries share the passages that they have in common
        found = {
            query: self._boosted(query, some, read)[:k] if is_boosted else [read(number) for number, _ in some]
            for query, some in zip(distinct, hits, strict=True)
        }
        return [list(found[query]) for query in queries]

    def _boosted(self, query: str, hits: Hits, read: Callable[[int], Passage]) -> list[Passage]:
        """A wrong name in a claim draws every passage that mentions it. This keeps each named article in view.

        Its passages are boosted once, and again for being its best or its opening, which has the plain facts.
        """
        said, passages = f" {' '.join(words(query))} ", {number: read(number) for number, _ in hits}
        best = {passage.title: number for number, passage in reversed(passages.items()) if passage.title}
        named = {title for title in best if f" {' '.join(words(plain_title(title)))} " in said}

        def boosts(number: int) -> int:
            if (title := passages[number].title) not in named:
                return 0
            return 1 + (number == best[title]) + (number == 0 or read(number - 1).title != title)

        ranked = sorted(hits, key=lambda hit: -hit[1] * self.settings.title_boost ** boosts(hit[0]))
        return [passages[number] for number, _ in ranked]

    @cached_property
    def _index(self) -> Any:
        if digest(read_json(self.folder / _MANIFEST)) != self.identity:
            raise ValueError(f"{self.folder} has been rebuilt since it was opened; open it again")
        return _module(self.settings).Index(self.folder / "index", self.settings)


def _module(settings: SearchSettings) -> Any:
    return import_module(f"factlab.knowledge.{settings.kind}")


def _shards(texts: Iterator[str], draft: Path, settings: SearchSettings) -> Iterator[Path]:
    """Each is named after its texts and its encoding, so a stale one is never met."""
    while some := list(islice(texts, SHARD)):
        path = draft / f"shard-{digest(some, settings.kind, settings.encoder, settings.passage_prefix)}.npz"
        if not path.exists():
            with replacing(path) as scratch:
                np.savez(scratch, **_module(settings).shard(some, settings))
        yield path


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
