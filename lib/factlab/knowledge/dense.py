"""Cosine search in FAISS: exact, or compressed with a measured recall."""

from collections.abc import Callable
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import faiss
import numpy as np

from factlab.knowledge.settings import Hits, SearchSettings

_PROBE = "An index answers only to the encoder that built it."
_TRAINING_VECTORS = 1 << 18
_RECALL_QUERIES, _RECALL_AT = 200, 10


@lru_cache(maxsize=2)
def _loaded(name: str, encoder_files: str = "") -> Any:
    """`encoder_files` is part of the cache's key, so that a folder with new weights is loaded again."""
    from sentence_transformers import SentenceTransformer

    from factlab.core.hardware import device, loading_real_weights

    with loading_real_weights():
        return SentenceTransformer(
            name, device=device(), trust_remote_code=False, model_kwargs={"use_safetensors": True}
        )


def _embedder(settings: SearchSettings) -> Callable[[list[str]], np.ndarray]:
    files = settings.encoder_files()
    encoder = _loaded(str(Path(settings.encoder).expanduser()) if files else settings.encoder, **files)
    return lambda texts: encoder.encode(texts, normalize_embeddings=True, show_progress_bar=False)


class Index:
    def __init__(self, folder: Path, settings: SearchSettings, written_in: int) -> None:
        self._settings, self._folder = settings, folder
        self._index = _probing(faiss.read_index(str(folder / "vectors.faiss")), settings)
        self._probe = np.load(folder / "probe.npy")

    @cached_property
    def _embed(self) -> Callable[[list[str]], np.ndarray]:
        embed = _embedder(self._settings)
        if not _is_like(self._probe, embed([_PROBE])):
            raise ValueError(f"{self._settings.encoder} has changed since it built {self._folder}; build it again")
        return embed

    def search(self, queries: list[str], k: int, among: np.ndarray | None = None) -> list[Hits]:
        vectors = self._embed([self._settings.query_prefix + query for query in queries])
        limits = None if among is None else _only(among, self._index)
        scores, numbers = (part.tolist() for part in self._index.search(vectors, k, params=limits))
        return [[hit for hit in zip(*row, strict=True) if hit[0] >= 0] for row in zip(numbers, scores, strict=True)]


def _only(numbers: np.ndarray, index: Any) -> Any:
    """Limits a search to these passages. They may be in any of an IVF index's lists, so all are searched."""
    selector = faiss.IDSelectorBatch(numbers)
    if lists := faiss.try_extract_index_ivf(index):
        return faiss.SearchParametersIVF(sel=selector, nprobe=lists.nlist)  # type: ignore[call-arg]
    return faiss.SearchParameters(sel=selector)  # type: ignore[call-arg]


def _probing(index: Any, settings: SearchSettings) -> Any:
    if lists := faiss.try_extract_index_ivf(index):
        lists.nprobe = settings.probes
    return index


def shard(texts: list[str], settings: SearchSettings) -> dict[str, np.ndarray]:
    embed = _embedder(settings)
    return {"vectors": embed([settings.passage_prefix + text for text in texts]), "probe": embed([_PROBE])}


def merge(shards: list[Path], folder: Path, settings: SearchSettings) -> dict[str, float]:
    probe = _embedder(settings)([_PROBE])
    if stale := [path for path in shards if not _is_like(np.load(path)["probe"], probe)]:
        for path in stale:
            path.unlink()
        raise ValueError(f"{settings.encoder} changed while the index was being built; build it again")
    try:
        index = _probing(
            faiss.index_factory(probe.shape[1], settings.faiss_index, faiss.METRIC_INNER_PRODUCT), settings
        )
        if not index.is_trained:
            index.train(_sample(shards, _TRAINING_VECTORS))
    except RuntimeError as error:
        raise ValueError(
            f"FAISS cannot build {settings.faiss_index!r} on this corpus: {str(error).rpartition(': ')[2]}"
        ) from None
    for path in shards:
        index.add(np.load(path)["vectors"])
    faiss.write_index(index, str(folder / "vectors.faiss"))
    np.save(folder / "probe.npy", probe)
    return {} if settings.faiss_index == "Flat" else {"recall": _recall(index, shards)}


def _is_like(then: np.ndarray, now: np.ndarray) -> bool:
    return then.shape == now.shape and np.allclose(then, now, atol=5e-3)


def _sample(shards: list[Path], count: int) -> np.ndarray:
    rng, each = np.random.default_rng(0), -(-count // len(shards))
    return np.concatenate([rng.permutation(np.load(path)["vectors"])[:each] for path in shards])


def _recall(index: Any, shards: list[Path]) -> float:
    """Measures the share of a passage's ten nearest others, by exact search, that the index finds."""
    queries, first = _sample(shards, _RECALL_QUERIES), 0
    exact = faiss.ResultHeap(len(queries), k := min(_RECALL_AT + 1, index.ntotal), keep_max=True)
    for path in shards:
        vectors = np.load(path)["vectors"]
        scores, numbers = faiss.knn(queries, vectors, k, faiss.METRIC_INNER_PRODUCT)
        exact.add_result(scores, numbers + first)
        first += len(vectors)
    exact.finalize()
    pairs = zip(exact.I[:, 1:], index.search(queries, k)[1], strict=True)
    return float(np.mean([np.isin(wanted, found) for wanted, found in pairs]))
