"""A folder of passages with an index over them."""

from __future__ import annotations

import json
import mmap
import shutil
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, cached_property
from importlib import import_module
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from factlab.core.files import Damaged, read_json, replacing, write_json
from factlab.core.identity import digest, file_hash, seal
from factlab.core.progress import progress
from factlab.core.records import Passage, plain_title, title_of_file
from factlab.core.settings import listed
from factlab.core.words import words
from factlab.knowledge.passages import split_passages
from factlab.knowledge.settings import Hits, SearchSettings

FORMAT = 2  # format 1 had no files in its passages, and other terms for BM25
SHARD = 20_000  # passages
_RESCORED = 100  # passages, for a title boost
_MANIFEST, _PASSAGES = "knowledge.json", "passages.jsonl"
_INDEX_FILES = (
    *("data.csc.index.npy", "indices.csc.index.npy", "indptr.csc.index.npy", "vocab.index.json", "params.index.json"),
    *("vectors.faiss", "probe.npy"),
)


class KnowledgeBase:
    """Keeps its own copy of the passages, so a later change to their source cannot put the index out of step."""

    def __init__(self, folder: Path) -> None:
        if not (folder / _MANIFEST).is_file():
            raise FileNotFoundError(f"{folder} holds no knowledge base; make one with KnowledgeBase.build")
        manifest = _read_manifest(folder)
        self.folder, self.settings = folder.resolve(), SearchSettings(**manifest["settings"])
        self._manifest = manifest
        self.identity = digest({key: value for key, value in manifest.items() if key != "seals"})
        self.recall: float = manifest.get("recall", 1.0)  # of a compressed index, against exact search
        for name, sealed in manifest.get("seals", {}).items():
            if not (folder / name).is_file() or seal(folder / name) != sealed:
                raise Damaged(f"{folder / name} is damaged or missing; build the knowledge base again")
        with _reading(folder / _PASSAGES), (folder / _PASSAGES).open("rb") as file:
            self._lines = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        if file_hash(folder / _PASSAGES) != manifest["passages"]:
            raise Damaged(f"{folder / _PASSAGES} has changed since it was indexed; build the knowledge base again")
        with _reading(folder / "offsets.npy"):
            self._offsets = np.load(folder / "offsets.npy", mmap_mode="r")

    @classmethod
    def open(cls, folder: str | Path) -> KnowledgeBase:
        return cls(Path(folder).expanduser())

    @classmethod
    def build(
        cls, passages: Iterable[Passage], folder: str | Path, kind: str = "bm25", **options: Any
    ) -> KnowledgeBase:
        """`options` are those of `SearchSettings`. A knowledge base in `folder` is replaced once the new one is whole.

        An interrupted build keeps the shards that it has indexed, and the next one reuses those that are unchanged.
        """
        settings, folder = SearchSettings.model_validate({"kind": kind, **options}), Path(folder).expanduser().resolve()
        _require_own(folder)
        folder.mkdir(parents=True, exist_ok=True)
        draft = folder.with_name(f".{folder.name}.partial")
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            shutil.rmtree(draft / "index", ignore_errors=True)
            (draft / "index").mkdir(parents=True)
            parts = progress("indexing", split_passages(passages, settings.max_words), unit=" passages")
            shards = list(_shards(_saving(parts, draft), draft, settings))
            measured = _module(settings).merge(shards, draft / "index", settings)
            manifest = {"format": FORMAT, "settings": settings, "passages": file_hash(draft / _PASSAGES)}
            _move_in(draft, folder, manifest | measured | settings.encoder_files())
            shutil.rmtree(draft)
            return cls(folder)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __iter__(self) -> Iterator[Passage]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, number: int) -> Passage:
        number = range(len(self))[number]
        return Passage(**json.loads(self._lines[self._offsets[number] : self._offsets[number + 1]]))

    def search(self, queries: Sequence[str], k: int = 3, titles: Sequence[str] | None = None) -> list[list[Passage]]:
        """Finds at most `k` passages for each query, best first. Of several copies of a passage, one is given.

        With `titles`, it searches only the articles that have them.
        """
        if k < 1:
            raise ValueError(f"k must be at least 1, not {k}")
        queries = listed(queries, "queries")
        among = None if titles is None else np.array(self.places_of(titles), np.int64)
        is_boosted = self.settings.kind == "bm25" and self.settings.title_boost > 1
        read = cache(self.__getitem__)  # so that queries share the passages that they have in common
        found: dict[str, list[Passage]] = {}
        unfilled, depth = list(dict.fromkeys(queries)), max(k, _RESCORED) if is_boosted else k
        while unfilled:
            searched, unfilled = unfilled, []
            for query, hits in zip(searched, self._index.search(searched, min(depth, len(self)), among), strict=True):
                ranked = self._boosted(query, hits, read) if is_boosted else [read(number) for number, _ in hits]
                found[query] = list(islice(_without_copies(ranked), k))
                if len(found[query]) < k and len(hits) == depth:
                    unfilled.append(query)
            depth *= 4
        return [list(found[query]) for query in queries]

    def places_of(self, titles: Sequence[str]) -> list[int]:
        """Gives the number of each passage under any of these titles, whatever their case and punctuation."""
        return sorted({place for title in listed(titles, "titles") for place in self._places.get(_spelling(title), ())})

    @cached_property
    def _places(self) -> dict[str, array[int]]:
        places: dict[str, array[int]] = {}
        for title, numbers in groupby(range(len(self)), lambda number: self[number].title):
            places.setdefault(_spelling(title), array("q")).extend(numbers)
        return places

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
        if _read_manifest(self.folder) != self._manifest:
            raise ValueError(f"{self.folder} has been rebuilt since it was opened; open it again")
        with _reading(self.folder / "index"):
            return _module(self.settings).Index(self.folder / "index", self.settings, self._manifest["format"])


def _spelling(title: str) -> str:
    return " ".join(words(title))


def _without_copies(passages: Iterable[Passage]) -> Iterator[Passage]:
    """Copies have the same text and title. A title that is only a file's name does not count."""
    seen = set()
    for passage in passages:
        title = "" if passage.title == title_of_file(passage.file) else passage.title
        if (key := (title, "".join(passage.text.split()))) not in seen:
            seen.add(key)
            yield passage


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, EOFError, ValueError, LookupError, TypeError, RuntimeError) as error:
        raise Damaged(f"{path} is damaged or missing ({error}); build the knowledge base again") from None


def _read_manifest(folder: Path) -> dict[str, Any]:
    with suppress(Damaged):
        match manifest := read_json(folder / _MANIFEST):
            case {"format": int(later)} if later > FORMAT:
                raise ValueError(f"{folder} has format {later}, from a later factlab; upgrade to open it")
            case {"format": int(), "settings": {"kind": str()}, "passages": str() | None}:
                return manifest
    raise Damaged(f"{folder / _MANIFEST} is damaged, or is not factlab's; build the knowledge base in a new folder")


def _require_own(folder: Path) -> None:
    """Refuses a folder unless it is new, empty or a knowledge base. Hidden files do not count."""
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file; give the knowledge base a folder of its own")
    if any(folder.glob("[!.]*")):
        try:
            _read_manifest(folder)
        except (OSError, Damaged):
            raise FileExistsError(f"{folder} holds other files; give the knowledge base a folder of its own") from None


def _move_in(draft: Path, folder: Path, manifest: dict[str, Any]) -> None:
    """Puts a finished draft in the place of an older knowledge base, and leaves all other files alone."""
    names = ["offsets.npy", *(f"index/{file.name}" for file in sorted((draft / "index").iterdir()))]
    seals = {name: seal(draft / name) for name in names}
    write_json(folder / _MANIFEST, manifest | {"passages": None})  # so that a half-made move does not open
    (folder / "index").mkdir(exist_ok=True)
    for name in _INDEX_FILES:
        (folder / "index" / name).unlink(missing_ok=True)
    for name in (*names, _PASSAGES):
        (draft / name).replace(folder / name)
    write_json(folder / _MANIFEST, manifest | {"seals": seals})


def _module(settings: SearchSettings) -> Any:
    return import_module(f"factlab.knowledge.{settings.kind}")


def _shards(texts: Iterator[str], draft: Path, settings: SearchSettings) -> Iterator[Path]:
    """Each shard is named after its texts and their encoding, so a stale one is never met."""
    encoding = FORMAT, settings.kind, settings.encoder, settings.passage_prefix, settings.encoder_files()
    while some := list(islice(texts, SHARD)):
        path = draft / f"shard-{digest(some, encoding)}.npz"
        if not path.exists():
            with replacing(path) as scratch:
                np.savez(scratch, **_module(settings).shard(some, settings))
        yield path


def _saving(passages: Iterable[Passage], folder: Path) -> Iterator[str]:
    """Writes the passages as the index reads them, so that the corpus is never held in memory."""
    offsets = array("q", [0])
    with (folder / _PASSAGES).open("wb") as file:
        for passage in passages:
            fields = {name: value for name, value in vars(passage).items() if value or name != "file"}
            offsets.append(offsets[-1] + file.write(json.dumps(fields).encode() + b"\n"))
            yield str(passage)
    if len(offsets) == 1:
        raise ValueError("the corpus has no passage with any text")
    np.save(folder / "offsets.npy", offsets)
