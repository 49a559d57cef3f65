"""How a knowledge base is cut and searched."""

from typing import Literal

from pydantic import PositiveInt

from factlab.settings import Settings


class SearchSettings(Settings):
    kind: Literal["bm25", "dense"] = "bm25"
    max_words: PositiveInt = 100  # in a passage
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"  # for dense search, like the two prefixes
    query_prefix: str = ""
    passage_prefix: str = ""
