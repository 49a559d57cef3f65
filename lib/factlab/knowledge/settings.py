"""How a knowledge base is cut and searched."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt

from factlab.core.identity import digest, fingerprint
from factlab.core.settings import Settings

Hits = list[tuple[int, float]]  # passages' numbers and scores, best first


class SearchSettings(Settings):
    kind: Literal["bm25", "dense"] = "bm25"
    max_words: PositiveInt = 100  # in a passage
    title_boost: float = Field(default=1, ge=1)  # for BM25: multiplies the score where the query spells the title
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"  # for dense search, like all below
    query_prefix: str = ""
    passage_prefix: str = ""
    faiss_index: str = "Flat"  # exact; or a recipe for FAISS's index_factory, such as "IVF4096,SQ8"
    probes: PositiveInt = 64  # of an IVF index's lists, searched for each query

    @property
    def identity(self) -> dict[str, Any]:
        """Gives what an index depends on: these settings, and the files of a local encoder."""
        return dict(self) | self.encoder_files()

    def encoder_files(self) -> dict[str, str]:
        """Fingerprints a local encoder, with its modules' folders. There is nothing for a Hub id, or for BM25."""
        folder = Path(self.encoder).expanduser()
        if self.kind != "dense" or not folder.is_dir():
            return {}
        modules = sorted(part for part in folder.iterdir() if part.is_dir() and not part.name.startswith("."))
        return {"encoder_files": digest([fingerprint(part) for part in (folder, *modules)])}
