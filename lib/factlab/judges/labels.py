"""Public sets that people labelled, against which the judges are measured.

Every reader gives a table with an `id`, a `group` (the claim, question or person), the group's `part`, the `item` that
a judge takes, and the `human` label. Judges are tuned on the `fit` part and measured on the `report` part.
"""

import hashlib
import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple

import pandas as pd

from factlab.judges.base import Answered, Check

Task = Literal["verify", "grade", "extract", "flag"]
Part = Literal["fit", "report"]

_EVOUNA_SYSTEMS = ("fid", "gpt35", "chatgpt", "gpt4", "newbing")
_FACTSCORE_SYSTEMS = ("ChatGPT", "InstructGPT", "PerplexityAI")
_STANCES = {"completely-support": "supported", "refute": "refuted"}


class Labelled(NamedTuple):
    id: str
    group: str
    item: Any
    human: Any


class LabelledSet(NamedTuple):
    task: Task
    read: Callable[[Path], Iterable[Labelled]]


def read_labels(data: Path | str, dataset: str, part: Part | None = None, limit: int | None = None) -> pd.DataFrame:
    """Read a set, or a part of it. `limit` keeps the first rows by hashed group, which is a random sample."""
    if dataset not in DATASETS:
        raise ValueError(f"unknown labelled set {dataset!r}; choose from {', '.join(DATASETS)}")
    table = pd.DataFrame(DATASETS[dataset].read(Path(data)), columns=list(Labelled._fields))
    table["group"] = table["group"].map(_digest)
    table["part"] = ["report" if int(group, 16) % 2 else "fit" for group in table["group"]]
    if part:
        table = table[table["part"] == part]
    return table.sort_values("group", kind="stable").iloc[:limit].reset_index(drop=True)


def _digest(group: str) -> str:
    """Assign a part from the text alone, so that a question in two sets is in the same part of both."""
    return hashlib.blake2b(" ".join(group.lower().split()).encode(), digest_size=6).hexdigest()


def _json_lines(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def _factcheck_bench(data: Path) -> Iterable[Labelled]:
    """Read rows of a claim and one passage. Partial support counts as unknown."""
    for index, row in enumerate(_json_lines(data / "factcheck_bench/subtask3_claim_evidence_stance.jsonl")):
        check = Check(row["claim"], (row["evidence"],))
        yield Labelled(str(index), row["claim"], check, _STANCES.get(row["stance"], "unknown"))


def _wice(data: Path) -> Iterable[Labelled]:
    """Read rows of a claim and all its oracle chunks. WiCE has no label for refuted."""
    claims: dict[str, list[dict[str, Any]]] = {}
    for row in _json_lines(data / "wice/oracle_chunks_claim_test.jsonl"):
        claims.setdefault(row["meta"]["id"], []).append(row)
    for name, rows in claims.items():
        check = Check(rows[0]["claim"], tuple(" ".join(row["evidence"]) for row in rows))
        supported = any(row["label"] == "supported" for row in rows)
        yield Labelled(name, check.claim, check, "supported" if supported else "unknown")


def _evouna(path: Path) -> Iterable[Labelled]:
    for index, row in enumerate(json.loads(path.read_text(encoding="utf-8"))):
        for system in () if row["improper"] else _EVOUNA_SYSTEMS:
            reply, accepted = row[f"answer_{system}"], row[f"judge_{system}"]
            if isinstance(reply, str) and isinstance(accepted, bool):
                attempt = Answered(row["question"], tuple(row["golden_answer"].split("/")), reply)
                yield Labelled(f"{index}-{system}", row["question"], attempt, "correct" if accepted else "incorrect")


def _nq301(data: Path) -> Iterable[Labelled]:
    gold = {row["question"]: tuple(row["answer"]) for row in _json_lines(data / "nq_open/NQ-open.dev.jsonl")}
    table = pd.read_csv(data / "nq301/NQ301_human.tsv", sep="\t", dtype=str, keep_default_na=False)
    for index, (question, reply, accepted) in enumerate(table[["Question", "Model answer", "Acceptable?"]].to_numpy()):
        attempt = Answered(question, gold[question], reply)
        yield Labelled(str(index), question, attempt, "correct" if accepted == "Yes" else "incorrect")


def _factscore(data: Path) -> Iterable[Labelled]:
    """Read rows of a biography and its atomic facts, true or not. Replies with no facts marked are left out."""
    for system in _FACTSCORE_SYSTEMS:
        for index, row in enumerate(_json_lines(data / f"factscore/{system}.jsonl")):
            sentences = row["annotations"] or ()
            if facts := [fact["text"] for sentence in sentences for fact in sentence["human-atomic-facts"] or ()]:
                yield Labelled(f"{index}-{system}", row["topic"], row["output"], AtomicFacts(row["topic"], facts))


def _ragtruth(path: Path) -> Iterable[Labelled]:
    """Read rows of a chat model's answer with its source, and the spans that people marked as unsupported."""
    for row in _json_lines(path):
        source = row["source"] if isinstance(row["source"], dict) else {"question": "", "passages": row["source"]}
        passages = tuple(text.strip() for text in re.split(r"(?m)^passage \d+:", source["passages"]) if text.strip())
        for each in row["responses"]:
            spans = [(label["start"], label["end"]) for label in each["labels"]]
            answer = Sourced(source["question"], passages, each["response"])
            yield Labelled(f"{row['source_id']}-{each['model']}", str(row["source_id"]), answer, spans)


class Sourced(NamedTuple):
    question: str
    passages: tuple[str, ...]
    answer: str


class AtomicFacts(NamedTuple):
    person: str
    facts: list[str]


DATASETS = {
    "factcheck_bench": LabelledSet("verify", _factcheck_bench),
    "wice": LabelledSet("verify", _wice),
    "evouna_nq": LabelledSet("grade", lambda data: _evouna(data / "evouna/NQ.json")),
    "evouna_tq": LabelledSet("grade", lambda data: _evouna(data / "evouna/TQ.json")),
    "nq301": LabelledSet("grade", _nq301),
    "factscore": LabelledSet("extract", _factscore),
    "ragtruth_qa": LabelledSet("flag", lambda data: _ragtruth(data / "ragtruth/ragtruth_qa.jsonl")),
    "ragtruth_summary": LabelledSet("flag", lambda data: _ragtruth(data / "ragtruth/ragtruth_summary.jsonl")),
}
