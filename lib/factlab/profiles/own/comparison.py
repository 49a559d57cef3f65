"""Every method on the same questions of a user's, for the same grader."""

import json
import logging
from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

import pandas as pd

from factlab.core.files import write_text
from factlab.core.records import Question
from factlab.data.tasks import main_set
from factlab.engines.models import Checkpoint
from factlab.methods import checkrlm, knowrl
from factlab.methods.checkrlm.experiment import HEADLINE, setup_of
from factlab.methods.knowrl.training import grade_answers, guesses
from factlab.report.export import write_csv
from factlab.report.grades import grade_scores
from factlab.report.report import Report
from factlab.report.summary import summarise
from factlab.run import Run

RATES = ["correct", "incorrect", "refusal"]
FAILURES = ["no_answer", "unchecked", "unscored"]
KNOWS_TOO_FEW, KNOWS_NEARLY_ALL = 0.15, 0.85  # of the training questions
_log = logging.getLogger(__name__)


def test_questions(run: Run) -> list[Question]:
    """Return the questions that every method answers: as many as both methods' settings allow."""
    return main_set(checkrlm.test_sets(run))[: run.profile.knowrl.questions]


def trained_model(run: Run) -> Checkpoint:
    """Train KnowRL, with a warning first if the model knows too few of the answers, or too many, to learn much."""
    known = fmean(grade == "correct" for _, _, grade in guesses(run))
    found = f"The model answers {known:.0%} of the training questions correctly"
    if known < KNOWS_TOO_FEW:
        cure = "Use a larger model, or rely on RAG or CheckRLM."
        _log.warning("%s. KnowRL adds no knowledge, so it can learn little here but to decline. %s", found, cure)
    elif known > KNOWS_NEARLY_ALL:
        _log.warning("%s, so KnowRL has few errors to learn from, and may change little.", found)
    return knowrl.trained_model(run)


def compare(run: Run, trained: Checkpoint) -> Report:
    """Record the table `comparison`, and write `comparison.csv` and `traces.jsonl`."""
    [dataset], questions = checkrlm.test_sets(run), test_questions(run)
    checker = checkrlm.starting_checker(run)
    work = {method: _reasoned(run, setup_of(method, checker), questions) for method in HEADLINE}
    for method, model in {"base": knowrl.starting_model(run), "knowrl": trained}.items():
        replies = knowrl.replies(run, model, questions).to_numpy()
        work[method] = [{"grade": grade, "question": question.text, "reply": text} for question, text, grade in replies]

    scores = pd.concat(run.scores(method, dataset, map(_scores, questions, work[method])) for method in work)
    lines = [
        json.dumps({"method": method, "id": question.id, **item})
        for method, items in work.items()
        for question, item in zip(questions, items, strict=True)
    ]
    with run.results.on_top() as folder:
        report = run.record({"comparison": scores})
        write_csv(summarise(scores), folder / "comparison.csv")
        write_text(folder / "traces.jsonl", "\n".join([*lines, ""]))
    return report


def overview(report: Report) -> pd.DataFrame:
    """Show each method's rates with their intervals, and the number of questions with each kind of failure."""
    rates = report.table("comparison", RATES)
    failures = report.tables["comparison"].groupby(rates.index.names)[FAILURES].sum().astype(int)
    return rates[[*RATES, "n"]].join(failures)


def _reasoned(run: Run, setup: checkrlm.Setup, questions: Sequence[Question]) -> list[dict[str, Any]]:
    traces = checkrlm.traces(run, setup, list(questions))
    grades = grade_answers(run, questions, [trace.answer if trace else None for trace in traces])
    return [
        {"grade": grade} | (asdict(trace) | {"counts": trace.counts} if trace else {})
        for grade, trace in zip(grades, traces, strict=True)
    ]


def _scores(question: Question, item: dict[str, Any]) -> dict[str, Any]:
    """Score one item. `no_answer` also counts as incorrect, and `unchecked` means that a claim list was unreadable."""
    rates = grade_scores(item["grade"])
    failures = {
        "no_answer": int(item["grade"] == "no_answer"),
        "unchecked": int(bool(item.get("counts", {}).get("parse_failures"))),
        "unscored": rates["unscored"],
    }
    return {"id": question.id, "group": question.group, **{name: rates[name] for name in RATES}, **failures}
