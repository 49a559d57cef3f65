"""CheckRLM's experiment: the same questions through four inference methods."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, get_args

import pandas as pd

from factlab.data.records import Question
from factlab.experiments.records import generate_records
from factlab.experiments.run import Run
from factlab.experiments.tables import score_table
from factlab.methods.checkrlm import CheckRLM, Method, Step, Trace
from factlab.report.answers import exact_match, token_f1

_COUNTS = ("retrievals", "parse_failures", "rejections", "capped", "cut_off")


def solver(run: Run) -> CheckRLM:
    experiment = run.profile.checkrlm
    reasoner, checker = run.engine(experiment.reasoner), run.engine(experiment.checker)
    return CheckRLM(reasoner, checker, run.kb, run.profile.prompts, experiment.loop)


def test_sets(run: Run) -> dict[str, list[Question]]:
    return {name: questions[: run.profile.checkrlm.questions] for name, questions in run.tasks.multi_hop().items()}


def traces(run: Run, method: Method, questions: list[Question]) -> list[Trace | None]:
    """Stored traces; None where a request failed."""
    experiment, prompts = run.profile.checkrlm, run.profile.prompts
    inputs = [
        [experiment.reasoner or run.base_model, experiment.checker or run.base_model, experiment.loop, run.kb],
        [prompts.reason, prompts.rag, prompts.recognise, prompts.correct, run.profile.seed],
    ]

    def start() -> Callable[[str], Awaitable[Trace]]:
        solve = solver(run).solve
        return lambda question: solve(question, method, run.profile.seed)

    records = generate_records(run.store, method, 1, inputs, [question.text for question in questions], start)
    return [_trace(record) if record else None for record in records]


def _trace(record: dict[str, Any]) -> Trace:
    return replace(Trace(**record), steps=[Step(**step) for step in record["steps"]], counts=Counter(record["counts"]))


def _scores(question: Question, trace: Trace | None) -> dict[str, Any]:
    """A failed question scores 0, stays in the denominator, and is counted."""
    row: dict[str, Any] = {"id": question.id, "group": question.group}
    if trace is None:
        return row | {"em": 0.0, "f1": 0.0, "failed": 1}
    return row | {
        "em": exact_match(trace.answer, question.answers),
        "f1": token_f1(trace.answer, question.answers),
        "failed": 0,
        "generated_tokens": sum(trace.counts[f"{model}_completion_tokens"] for model in ("reasoner", "checker")),
        "prompt_tokens": sum(trace.counts[f"{model}_prompt_tokens"] for model in ("reasoner", "checker")),
        "edits": sum(step.accepted != step.original for step in trace.steps),
        **{name: trace.counts[name] for name in _COUNTS},
    }


def tables(run: Run) -> dict[str, pd.DataFrame]:
    reasoner = run.profile.checkrlm.reasoner
    results = [
        score_table(
            each,
            method,
            name,
            map(_scores, questions, traces(each, method, questions)),
            reasoner.name if reasoner else "",
        )
        for each in run.replicates()
        for name, questions in test_sets(each).items()
        for method in get_args(Method)
    ]
    return {"checkrlm": pd.concat(results)}
