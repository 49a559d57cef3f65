"""Training the checker that comes with the kit, on Wikipedia's paragraphs in the multi-hop benchmarks.

python -m factlab.methods.checkrlm.rebuild DATA OUT
"""

import argparse
from pathlib import Path
from typing import Any

from factlab.core.paths import home
from factlab.engines.models import Checkpoint
from factlab.methods.checkrlm.checker import starting_checker
from factlab.methods.checkrlm.shipped import SHIPPED
from factlab.run import Run
from factlab.training.export import require_empty, save_small

RECIPE: dict[str, Any] = {
    "benchmarks.corpus": ["2wiki-train", "2wiki-corpus", "hotpotqa"],
    "benchmarks.multi_hop": ["2wiki-ircot", "hotpotqa-ircot", "musique"],  # no lesson has one of their articles
    "benchmarks.one_hop_test": "2wiki",  # nor one of these
    "search": {"max_words": 60, "title_boost": 2},
    "checkrlm.checker": SHIPPED.path,
    "checkrlm.warm_start": {"steps": 600, "batch": 16, "learning_rate": 1.5e-3, "lora_rank": 16, "shuffle": False},
}


def rebuild(data: Path, out: Path, changes: dict[str, Any] | None = None) -> None:
    """Train the adapter, and save it in `out`, a new or empty folder. An interrupted training resumes."""
    require_empty(out)
    trained = starting_checker(Run("small", RECIPE | (changes or {}), data, home() / "runs" / "shipped-checker"))
    assert isinstance(trained, Checkpoint)
    save_small(Path(trained.adapters[-1]), out)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the checker that comes with the kit.")
    parser.add_argument("data", type=Path, help="the folder that holds 2wikimultihopqa/, hotpotqa/ and musique/")
    parser.add_argument("out", type=Path, help="a new folder for the adapter")
    given = parser.parse_args()
    rebuild(given.data, given.out)


if __name__ == "__main__":
    main()
