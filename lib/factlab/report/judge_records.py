"""Runs a judge over a labelled set, and keeps one record for each row. Records hold none of the set's text."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from factlab.core.failures import Unscored
from factlab.core.progress import progress
from factlab.core.words import normalise
from factlab.judges.base import Answered, Grade, Judge
from factlab.judges.extractor import SentenceExtractor, SentenceExtractorSettings
from factlab.judges.labels import DATASETS, Part, Task, read_labels
from factlab.judges.nli import KNOWRL_RULE, NliVerifier
from factlab.judges.rules import RuleGrader, RuleGraderSettings
from factlab.report.fact_matching import match_facts
from factlab.report.flagging import Everything, UnseenWords

_CHUNK = 256
_FLAGS = ("clean", "flagged")


class ContainmentGrader:
    """The usual baseline: a reply is correct if it contains a gold answer, once both are normalised."""

    identity = "containment 1"

    def __call__(self, items: Sequence[Answered]) -> list[Grade]:
        return [
            "correct"
            if any(gold and gold in normalise(item.reply) for gold in map(normalise, item.gold))
            else "incorrect"
            for item in items
        ]


def reference_judges(data: Path | str, dataset: str) -> dict[str, Judge[Any, Any]]:
    """Return the judges to set beside one's own on a set, by name. The first is the baseline."""
    task = DATASETS[dataset].task
    if task == "flag":
        return {"unseen-words": UnseenWords(read_labels(data, dataset, "fit")), "flag-everything": Everything()}
    bart = KNOWRL_RULE.model_copy(update={"model": "facebook/bart-large-mnli", "threshold": 0.5})
    by_task: dict[Task, dict[str, Judge[Any, Any]]] = {
        "verify": {"bart-large-mnli": NliVerifier(bart), "knowrl-rule": NliVerifier(KNOWRL_RULE)},
        "grade": {"containment": ContainmentGrader(), "rules": RuleGrader(RuleGraderSettings())},
        "extract": {"sentences": SentenceExtractor(SentenceExtractorSettings())},
    }
    return by_task[task]


def judge_records(
    name: str, judge: Judge[Any, Any], data: Path | str, dataset: str, limit: int | None = None, part: Part = "report"
) -> list[dict[str, Any]]:
    """JSON-able records. A smaller `limit` gives the first rows of a larger one, so any two judges can be paired.

    `seconds` is the mean time for a row, after a first call that loads the judge's models.
    """
    rows = read_labels(data, dataset, part, limit)
    task, items = DATASETS[dataset].task, list(rows["item"])
    order = sorted(range(len(items)), key=lambda row: len(str(items[row])))
    judge(items[:8])
    results: dict[int, Any] = {}
    start = time.perf_counter()
    for at in progress(f"{name} on {dataset}", range(0, len(order), _CHUNK)):
        chunk = order[at : at + _CHUNK]
        results.update(zip(chunk, judge([items[row] for row in chunk]), strict=True))
    shared = {"judge": name, "task": task, "dataset": dataset, "seconds": (time.perf_counter() - start) / len(items)}
    return [
        {**shared, "id": row_id, "group": group, **_outcome(task, human, results[row])}
        for row, (row_id, group, human) in enumerate(zip(rows["id"], rows["group"], rows["human"], strict=True))
    ]


def _outcome(task: str, human: Any, result: Any) -> dict[str, Any]:
    if isinstance(result, Unscored):
        return {"unscored": True, "cause": result.cause}
    if task == "extract":
        return {"unscored": False, **match_facts(result, human.facts, human.person)}
    if task == "flag":
        counts = {name: getattr(result, name) for name in ("claims", "unsupported", "refuted")}
        return {"unscored": False, "human": _FLAGS[bool(human)], "output": _FLAGS[result.flagged], **counts}
    if task == "verify":
        return {"unscored": False, "human": human, "output": result.label, "support": round(result.support, 4)}
    return {"unscored": False, "human": human, "output": result}
