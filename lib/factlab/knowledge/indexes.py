"""The two kinds of index. Each maps queries to passage numbers, best first."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import Stemmer
from bm25s import BM25
from bm25s.stopwords import STOPWORDS_EN
from bm25s.tokenization import Tokenized

from factlab.knowledge.passages import IDEOGRAPHS
from factlab.knowledge.settings import SearchSettings

_TERM = re.compile(rf"[{IDEOGRAPHS}]|[^\W_{IDEOGRAPHS}]+")
_ACCENT = re.compile("[\u0300-\u036f]")
_STOPWORDS = frozenset(STOPWORDS_EN)
_PROBE = "An index answers only to the encoder that built it."


def _terms(texts: Iterable[str]) -> Iterator[list[str]]:
    stemmer = Stemmer.Stemmer("english")  # not safe to share between threads
    for text in texts:
        words = _TERM.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold())
        yield stemmer.stemWords([word for word in words if word not in _STOPWORDS] or words)


class Bm25Index:
    def __init__(self, folder: Path, settings: SearchSettings) -> None:
        self._index = BM25.load(folder, mmap=True, allow_pickle=False, show_progress=False)

    @staticmethod
    def write(texts: Iterable[str], folder: Path, settings: SearchSettings) -> None:
        vocabulary: dict[str, int] = {"": 0}
        ids = [[vocabulary.setdefault(term, len(vocabulary)) for term in terms] or [0] for terms in _terms(texts)]
        index = BM25()
        index.index(Tokenized(ids, vocabulary), show_progress=False)
        index.save(folder, allow_pickle=False, show_progress=False)

    def search(self, queries: list[str], k: int) -> list[list[int]]:
        return [self._best(terms, k) for terms in _terms(queries)]

    def _best(self, terms: list[str], k: int) -> list[int]:
        """Nothing, if no term occurs in the corpus. Ties go to the earlier passage."""
        if not (ids := self._index.get_tokens_ids(terms)):
            return []
        scores = self._index.get_scores_from_ids(ids)
        candidates = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
        return candidates[np.argsort(-scores[candidates], kind="stable")[:k]].tolist()


@cache
def _encoder(name: str) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(name, trust_remote_code=False, model_kwargs={"use_safetensors": True})


def _embed(texts: list[str], settings: SearchSettings) -> np.ndarray:
    return _encoder(settings.encoder).encode(texts, normalize_embeddings=True, show_progress_bar=False)


class DenseIndex:
    """Exact cosine search."""

    def __init__(self, folder: Path, settings: SearchSettings) -> None:
        import faiss

        self._settings, self._index = settings, faiss.read_index(str(folder / "vectors.faiss"))
        then, now = np.load(folder / "probe.npy"), _embed([_PROBE], settings)
        if then.shape != now.shape or not np.allclose(then, now, atol=5e-3):
            raise ValueError(f"{settings.encoder} has changed since it built {folder}; build the index again")

    @staticmethod
    def write(texts: Iterable[str], folder: Path, settings: SearchSettings) -> None:
        import faiss

        probe = _embed([_PROBE], settings)
        index, remaining = faiss.IndexFlatIP(probe.shape[1]), iter(texts)
        while batch := list(islice(remaining, 1024)):
            index.add(_embed([settings.passage_prefix + text for text in batch], settings))
        faiss.write_index(index, str(folder / "vectors.faiss"))
        np.save(folder / "probe.npy", probe)

    def search(self, queries: list[str], k: int) -> list[list[int]]:
        vectors = _embed([self._settings.query_prefix + query for query in queries], self._settings)
        return [[number for number in row if number >= 0] for row in self._index.search(vectors, k)[1].tolist()]


INDEXES: dict[str, type[Bm25Index | DenseIndex]] = {"bm25": Bm25Index, "dense": DenseIndex}
