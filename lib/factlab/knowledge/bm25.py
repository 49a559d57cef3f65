"""BM25 search by bm25s. Its matrix is filled shard by shard on disk, so memory does not grow with the corpus."""

from pathlib import Path

import numpy as np
from bm25s import BM25
from scipy.sparse import csc_array

from factlab.knowledge.settings import Hits, SearchSettings
from factlab.knowledge.terms import format_1_terms_of, terms_of


class Index:
    def __init__(self, folder: Path, settings: SearchSettings, written_in: int) -> None:
        self._terms_of = format_1_terms_of if written_in == 1 else terms_of
        self._index = BM25.load(folder, mmap=True, allow_pickle=False, show_progress=False)
        self._index.scores = {
            name: np.asarray(part) if np.ndim(part) else part for name, part in self._index.scores.items()
        }

    def search(self, queries: list[str], k: int, among: np.ndarray | None = None) -> list[Hits]:
        return [self._best(terms, k, among) for terms in self._terms_of(queries)]

    def _best(self, terms: list[str], k: int, among: np.ndarray | None) -> Hits:
        """Finds nothing if no term occurs in the corpus. Ties go to the earlier passage."""
        if not (ids := self._index.get_tokens_ids(terms)):
            return []
        scores = self._index.get_scores_from_ids(ids)
        candidates = _highest(scores, k) if among is None else among
        best = candidates[np.argsort(-scores[candidates], kind="stable")[:k]]
        return list(zip(best.tolist(), scores[best].tolist(), strict=True))


def _highest(scores: np.ndarray, k: int) -> np.ndarray:
    """Gives a few passages, among which are the best `k`."""
    blocks = scores[: len(scores) // 256 * 256].reshape(-1, 256).max(axis=1)  # whose k-th best bounds the cut
    least = np.partition(blocks if len(blocks) >= k else scores, -k)[-k]
    return np.flatnonzero(scores >= least)


def shard(texts: list[str], settings: SearchSettings) -> dict[str, np.ndarray]:
    """Counts how often each passage has each of the shard's own terms."""
    vocabulary: dict[str, int] = {}
    ids = [[vocabulary.setdefault(term, len(vocabulary)) for term in terms or [""]] for terms in terms_of(texts)]
    lengths = np.array(list(map(len, ids)))
    places = np.repeat(np.arange(len(ids)), lengths), np.concatenate(ids)
    counts = csc_array((np.ones(lengths.sum(), np.float32), places))
    terms = np.frombuffer("\n".join(vocabulary).encode(), np.uint8)
    return {
        "terms": terms,
        "lengths": lengths,
        "counts": counts.data,
        "rows": counts.indices.astype(np.int32),
        "sizes": np.diff(counts.indptr),
    }


def merge(shards: list[Path], folder: Path, settings: SearchSettings) -> dict[str, float]:
    """Writes the matrix that bm25s itself would build: Lucene's BM25, with the statistics of the whole corpus."""
    index, vocabulary = BM25(), {"": 0}
    frequencies, passages, words = np.zeros(1, np.int64), 0, 0

    def columns(part: np.lib.npyio.NpzFile) -> np.ndarray:
        return np.array(
            [vocabulary.setdefault(term, len(vocabulary)) for term in part["terms"].tobytes().decode().split("\n")]
        )

    for part in map(np.load, shards):
        own = columns(part)
        frequencies = np.pad(frequencies, (0, len(vocabulary) - len(frequencies)))
        frequencies[own] += part["sizes"]
        passages, words = passages + len(part["lengths"]), words + part["lengths"].sum()
    rarity = np.log(1 + (passages - frequencies + 0.5) / (frequencies + 0.5)).astype(np.float32)
    starts = np.append(0, frequencies.cumsum())
    scratch = folder / "scores.draft", folder / "rows.draft"
    scores, rows = (
        np.memmap(path, kind, "w+", shape=starts[-1])
        for path, kind in zip(scratch, (np.float32, np.int32), strict=True)
    )
    filled, first = starts[:-1].copy(), 0
    for part in map(np.load, shards):
        own, sizes, counts, lengths, local = columns(part), part["sizes"], part["counts"], part["lengths"], part["rows"]
        places = np.repeat(filled[own] - (sizes.cumsum() - sizes), sizes) + np.arange(len(counts))
        damping = index.k1 * (1 - index.b + index.b * lengths / (words / passages))
        scores[places] = np.repeat(rarity[own], sizes) * (counts / (damping[local] + counts))
        rows[places] = first + local
        filled[own] += sizes
        first += len(lengths)
    index.scores = {"data": scores, "indices": rows, "indptr": starts, "num_docs": passages}
    index.vocab_dict, index.nonoccurrence_array = vocabulary, None
    index.save(folder, allow_pickle=False, show_progress=False)
    for path in scratch:
        path.unlink()
    return {}
