"""Reproduce and compare four ways to make a language model more factual."""

import os
import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # or TRL's trainers send a usage ping
os.environ.setdefault("VLLM_NO_USAGE_STATS", "1")  # and so does vLLM
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # huge pages for large tensors, which then cost fewer page faults
os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
warnings.filterwarnings("ignore", "IProgress not found")  # text bars serve as well as widgets

if TYPE_CHECKING:
    from factlab.archive import compare_results, list_results, open_results
    from factlab.auditing.report import write_report
    from factlab.config.loading import load_judges, load_profile
    from factlab.config.method import Method
    from factlab.core.records import Passage, Question
    from factlab.core.settings import Settings
    from factlab.data.benchmarks import read_benchmark
    from factlab.data.corpora import read_corpus
    from factlab.data.readers import read_questions
    from factlab.judges.scoring import audit, score
    from factlab.knowledge.base import KnowledgeBase
    from factlab.run import Run
    from factlab.runner import plan
    from factlab.sweeps import sweep

# Imported on first use, so that reading a file does not wait for the rest of the kit.
_MODULES = {
    "KnowledgeBase": "knowledge.base",
    "Method": "config.method",
    "Passage": "core.records",
    "Question": "core.records",
    "Run": "run",
    "Settings": "core.settings",
    "audit": "judges.scoring",
    "compare_results": "archive",
    "list_results": "archive",
    "load_judges": "config.loading",
    "load_profile": "config.loading",
    "open_results": "archive",
    "plan": "runner",
    "read_benchmark": "data.benchmarks",
    "read_corpus": "data.corpora",
    "read_questions": "data.readers",
    "score": "judges.scoring",
    "sweep": "sweeps",
    "write_report": "auditing.report",
}
__all__ = [
    "KnowledgeBase", "Method", "Passage", "Question", "Run", "Settings", "audit", "compare_results", "list_results",
    "load_judges", "load_profile", "open_results", "plan", "read_benchmark", "read_corpus", "read_questions", "score",
    "sweep", "write_report",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'factlab' has no attribute {name!r}")
    return getattr(import_module(f"factlab.{_MODULES[name]}"), name)
