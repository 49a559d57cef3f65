"""Reproduce and compare four ways to make a language model more factual."""

import os
import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # or TRL's trainers send a usage ping
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages for large tensors, which then cost fewer page faults
os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
warnings.filterwarnings("ignore", "IProgress not found")  # text bars serve as well as widgets

if TYPE_CHECKING:
    from factlab.core.records import Passage, Question
    from factlab.data.benchmarks import read_benchmark
    from factlab.data.corpora import read_corpus
    from factlab.data.readers import read_questions
    from factlab.experiments.run import Run
    from factlab.judges.scoring import audit, score
    from factlab.knowledge.base import KnowledgeBase
    from factlab.profiles.loading import load_judges, load_profile

# Imported on first use, so that reading a file does not wait for the rest of the kit.
_MODULES = {
    "KnowledgeBase": "knowledge.base",
    "Passage": "core.records",
    "Question": "core.records",
    "Run": "experiments.run",
    "audit": "judges.scoring",
    "load_judges": "profiles.loading",
    "load_profile": "profiles.loading",
    "read_benchmark": "data.benchmarks",
    "read_corpus": "data.corpora",
    "read_questions": "data.readers",
    "score": "judges.scoring",
}
__all__ = [
    "KnowledgeBase", "Passage", "Question", "Run", "audit", "load_judges", "load_profile",
    "read_benchmark", "read_corpus", "read_questions", "score",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'factlab' has no attribute {name!r}")
    return getattr(import_module(f"factlab.{_MODULES[name]}"), name)
