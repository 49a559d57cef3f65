"""CheckRLM's experiment: the same questions through every inference method."""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from factlab.core.records import Hop, Question
from factlab.core.words import content_words
from factlab.data.repairs import states
from factlab.data.tasks import Sets, main
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.experiments import checker
from factlab.experiments.records import generate_records
from factlab.experiments.run import Run
from factlab.experiments.tables import score_table, timed
from factlab.methods.checking import edit_size
from factlab.methods.checkrlm import METHODS
from factlab.methods.reasoning import Step, Trace
from factlab.report.answers import exact_match, token_f1

HEADLINE = ("direct", "rag", "post_check", "checkrlm")
_COUNTS = ("retrievals", "parse_failures", "rejections", "capped", "cut_off")
_TIMED_BATCHES, _TIMED_TOGETHER = 8, 20


def test_sets(run: Run) -> Sets:
    limits = run.profile.checkrlm
    sets = enumerate(run.tasks.multi_hop().items())
    return {
        name: questions[: limits.other_questions if at and limits.other_questions else limits.questions]
        for at, (name, questions) in sets
    }


def variants(run: Run) -> dict[str, dict[str, Any]]:
    """The ablations that this profile can run, each as changes to its settings."""
    prompts, experiment = run.profile.prompts, run.profile.checkrlm
    found: dict[str, dict[str, Any]] = {"checkrlm_summary": {"checkrlm.loop.summary": True}}
    for task in ("recognise", "correct"):  # cut down to one bare sentence
        prompt = getattr(prompts, task)
        if prompt.system and not experiment.warm_start:
            found[f"checkrlm_bare_{task}"] = {f"prompts.{task}": {"system": _BARE[task], "examples": []}}
    if experiment.dense:
        found["checkrlm_dense"] = {"search": experiment.dense.model_dump()}
    return found


_BARE = {"recognise": "List the text's claims as JSON strings.", "correct": "Correct the text from the passages."}


def methods(run: Run) -> list[str]:
    if not run.full:
        return list(HEADLINE)
    mixes = checker.MIXES if isinstance(checker.untrained(run), Checkpoint) else ()
    return [*METHODS, *variants(run), *(f"checkrlm_{mix}" for mix in mixes)]


def traces(run: Run, method: str, questions: list[Question], model: Model | None = None) -> list[Trace | None]:
    """Stored traces; None where a request failed. A `model` takes the place of both reasoner and checker."""
    mix, loop = method.removeprefix("checkrlm_"), "checkrlm" if method.startswith("checkrlm_") else method
    reasoner = model or run.profile.checkrlm.reasoner or run.base_model
    checking = model or (checker.checker_of(run, mix) if loop in ("checkrlm", "post_check") else reasoner)
    run = run.changed(variants(run).get(method, {}))
    inputs = [reasoner, checking, run.profile.checkrlm.loop, run.kb, run.profile.prompts, run.profile.seed]

    def start() -> Callable[[str], Awaitable[Trace]]:
        return partial(checker.solver(run, checking, reasoner).solve, method=loop, seed=run.profile.seed)

    records = generate_records(run.store, loop, 2, inputs, [question.text for question in questions], start)
    return [_trace(record) if record else None for record in records]


def _trace(record: dict[str, Any]) -> Trace:
    return replace(Trace(**record), steps=[Step(**step) for step in record["steps"]], counts=Counter(record["counts"]))


def trace_row(question: Question, trace: Trace | None, yes_no_rule: bool = False) -> dict[str, Any]:
    """A failed question scores 0, stays in the denominator, and is counted."""
    row: dict[str, Any] = {"id": question.id, "group": question.group}
    if trace is None:
        return row | {"em": 0.0, "f1": 0.0, "failed": 1}
    return row | {
        "em": exact_match(trace.answer, question.answers),
        "f1": token_f1(trace.answer, question.answers, yes_no_rule),
        "failed": 0,
        "generated_tokens": sum(trace.counts[f"{model}_completion_tokens"] for model in ("reasoner", "checker")),
        "prompt_tokens": sum(trace.counts[f"{model}_prompt_tokens"] for model in ("reasoner", "checker")),
        "edits": sum(step.accepted != step.original for step in trace.steps),
        "edit_words": sum(edit_size(step.original, step.accepted) for step in trace.steps),
        **{name: trace.counts[name] for name in _COUNTS},
    }


def hop_fate(hop: Hop, steps: list[Step]) -> tuple[str, int]:
    """What became of one gold fact, and at which check. A paragraph is about it if it names the fact's subject."""
    subject, _, value = hop
    name = content_words(subject)
    about = [(at, step) for at, step in enumerate(steps, 1) if 2 * len(name & content_words(step.original)) > len(name)]
    for at, step in about:
        before, after = (states(text.replace(subject, ""), value) for text in (step.original, step.accepted))
        if before or after:
            return "damaged" if not after else "right" if before else "fixed", at
    return ("missed", about[-1][0]) if about else ("not reached", 0)


def hops(run: Run, method: str, dataset: str, questions: list[Question]) -> pd.DataFrame:
    """A row for each gold fact behind each question. `fixed` is of those that the reasoner got wrong."""
    rows = [
        {"id": f"{question.id}/{number}", "group": question.group, "hop": number, "fate": fate, "check": at}
        | ({"fixed": int(fate == "fixed")} if fate in ("fixed", "missed") else {})
        | ({"damaged": int(fate == "damaged")} if fate in ("damaged", "right") else {})
        | ({"early": 1 if 2 * at <= len(trace.steps) + 1 else -1} if fate == "fixed" else {})
        for question, trace in zip(questions, traces(run, method, questions), strict=True)
        if trace
        for number, hop in enumerate(question.hops, 1)
        for fate, at in [hop_fate(hop, trace.steps)]
    ]
    return score_table(run, method, dataset, rows, _reasoner_name(run))


def times(run: Run) -> pd.DataFrame:
    """Seconds for each question, with 20 in flight, as in the paper. Each method's batches are the same."""
    texts = [question.text for question in main(test_sets(run))][: (_TIMED_BATCHES + 1) * _TIMED_TOGETHER]
    size = min(_TIMED_TOGETHER, len(texts) // 3)
    batches, start = [texts[at : at + size] for at in range(0, len(texts), size)], checker.starting_checker(run)

    def measure() -> list[dict[str, Any]]:
        return timed(
            {method: partial(checker.solver(run, start).answer, method=method) for method in METHODS}, batches
        )[0]

    inputs = [batches, start, run.base_model, run.profile.checkrlm, run.kb, run.profile.prompts]
    return score_table(
        run, "", "question-time", run.store.value("checkrlm-times", 1, inputs, measure), _reasoner_name(run)
    )


def _reasoner_name(run: Run) -> str:
    return reasoner.name if (reasoner := run.profile.checkrlm.reasoner) else ""


def tables(run: Run) -> dict[str, pd.DataFrame]:
    """Every seed's headline comparison. A full run adds the first seed's baselines, ablations and trained checkers."""
    results, fates = [], []
    for each in run.replicates():
        for name, questions in test_sets(each).items():
            for method in methods(each):
                rows = map(
                    partial(trace_row, yes_no_rule=name.startswith("hotpot")),
                    questions,
                    traces(each, method, questions),
                )
                results.append(score_table(each, method, name, rows, _reasoner_name(run)))
        fates.append(hops(each, "checkrlm", *next(iter(test_sets(each).items()))))
    mixes = [mix for mix in checker.MIXES if f"checkrlm_{mix}" in methods(run)]
    is_taught = checker.starting_checker(run) != checker.untrained(run)
    checkers = ["untrained"] * (run.full and is_taught) + ["start", *mixes]
    found = {
        "checkrlm": pd.concat(results),
        "checkrlm_hops": pd.concat(fates),
        "checker_repairs": pd.concat(checker.repairs(run, name) for name in checkers),
        "checkrlm_times": times(run) if run.full else pd.DataFrame(),
    }
    return {name: table for name, table in found.items() if not table.empty}
