"""CheckRLM's tests: the same questions through every inference method, and the checker alone on single claims."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from factlab.core.code import code_digest
from factlab.core.failures import Unscored
from factlab.core.identity import digest
from factlab.core.records import Hop, Question
from factlab.core.words import content_words
from factlab.data.tasks import Sets
from factlab.engines.settings import Model
from factlab.engines.stored import stored_results
from factlab.methods.checkrlm.checker import own_prompts, reasoner, solver
from factlab.methods.checkrlm.checking import edit_size
from factlab.methods.checkrlm.loop import METHODS, Loop
from factlab.methods.checkrlm.repairs import TAUGHT, Repair, article_repairs, states, world_repairs
from factlab.methods.checkrlm.trace import Step, Trace, require_readable
from factlab.report.answers import exact_match, token_f1
from factlab.run import Run

UNTAUGHT_CLAIMS = 100  # of each kind, at most
_COUNTS = ("retrievals", "parse_failures", "rejections", "capped", "cut_off")


class Setup(NamedTuple):
    """One way of answering."""

    method: str | Loop  # a name in `loop.METHODS`, or a function like those
    checker: Model | None = None  # by default, the reasoner
    reasoner: Model | None = None  # by default, the profile's


def test_sets(run: Run) -> Sets:
    """Return the test questions, as many of each set as the profile says."""
    settings = run.profile.checkrlm
    (first, questions), *others = run.tasks.multi_hop().items()
    limit = settings.other_questions or settings.questions
    return {first: questions[: settings.questions]} | {name: some[:limit] for name, some in others}


def traces(run: Run, setup: Setup, questions: list[Question]) -> list[Trace | None]:
    """Return the stored trace of each question, or None where a request failed."""
    reasoning = setup.reasoner or reasoner(run)
    checker, seed = setup.checker or reasoning, run.profile.seed

    def start() -> Callable[[str], Awaitable[Trace]]:
        return partial(solver(run, checker, reasoning).solve, method=setup.method, seed=seed)

    code = code_digest(METHODS.get(setup.method, setup.method) if isinstance(setup.method, str) else setup.method)
    inputs = [code, reasoning, checker, run.profile.checkrlm.loop, run.kb, own_prompts(run), seed]
    if setup.method == "checkrlm_gated" or not isinstance(setup.method, str):  # a user's loop may ask the judges too
        inputs.append(run.judges)
    records = stored_results(run.store, "traces", 1, inputs, [question.text for question in questions], start)
    found = [None if isinstance(record, Unscored) else Trace.from_record(record) for record in records]
    require_readable([trace for trace in found if trace])
    return found


def evaluate(run: Run, setups: Mapping[str, Setup], main_only: bool = False) -> pd.DataFrame:
    """Score each setup, by its name, on unseen questions. The result has a row for each question."""
    sets, tables = list(test_sets(run).items()), []
    for dataset, questions in sets[:1] if main_only else sets:
        for name, setup in setups.items():
            score = partial(trace_row, yes_no_rule=dataset.startswith("hotpot"))
            rows = map(score, questions, traces(run, setup, questions))
            tables.append(run.scores(name, dataset, rows, run.name_of(setup.reasoner, run.profile.checkrlm.reasoner)))
    return pd.concat(tables, ignore_index=True)


def trace_row(question: Question, trace: Trace | None, yes_no_rule: bool = False) -> dict[str, Any]:
    """Score one trace. A question whose request failed has no score, and is counted as `failed`."""
    row: dict[str, Any] = {"id": question.id, "group": question.group}
    if trace is None:
        return row | {"failed": 1}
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


def hop_fates(run: Run, checker: Model) -> pd.DataFrame:
    """Give a row for each gold fact behind each question of the main test. `fixed` is of those that were wrong."""
    dataset, questions = next(iter(test_sets(run).items()))
    rows = []
    for question, trace in zip(questions, traces(run, Setup("checkrlm", checker), questions), strict=True):
        for number, hop in enumerate(question.hops if trace else (), 1):
            assert trace
            fate, at = hop_fate(hop, trace.steps)
            row = {"id": f"{question.id}/{number}", "group": question.group, "hop": number, "fate": fate, "check": at}
            if fate in ("fixed", "missed"):
                row["fixed"] = int(fate == "fixed")
            if fate in ("damaged", "right"):
                row["damaged"] = int(fate == "damaged")
            if fate == "fixed":
                row["early"] = 1 if 2 * at <= len(trace.steps) + 1 else -1
            rows.append(row)
    return run.scores("checkrlm", dataset, rows, run.name_of(run.profile.checkrlm.reasoner))


def hop_fate(hop: Hop, steps: list[Step]) -> tuple[str, int]:
    """Tell what became of one gold fact, and at which check. A paragraph is about it if it names its subject."""
    subject, _, value = hop
    name = content_words(subject)
    about = [(at, step) for at, step in enumerate(steps, 1) if 2 * len(name & content_words(step.original)) > len(name)]
    for at, step in about:
        before, after = (states(text.replace(subject, ""), value) for text in (step.original, step.accepted))
        if before or after:
            return "damaged" if not after else "right" if before else "fixed", at
    return ("missed", about[-1][0]) if about else ("not reached", 0)


def revisions(run: Run, checker: Model, claims: list[str]) -> list[str | None]:
    """Return each claim once it has been searched for and corrected, or None where a request failed."""
    inputs = [checker, run.profile.checkrlm.loop, run.kb, run.profile.prompts.correct]
    found = stored_results(run.store, "revisions", 1, inputs, claims, lambda: solver(run, checker, checker).revise)
    return [None if isinstance(trace, Unscored) else trace["answer"] for trace in found]


def repair_scores(run: Run, checkers: Mapping[str, Model]) -> pd.DataFrame:
    """Test each checker alone, on right and wrong claims. Each kind of claim is a data set."""
    if not (claims := _test_claims(run)):
        return pd.DataFrame()
    tables = []
    for name, checker in checkers.items():
        rows = map(_repair_row, claims, revisions(run, checker, [claim.text for claim in claims]))
        tables.append(run.scores(name, "", rows, run.name_of(checker, run.profile.checkrlm.checker)))
    return pd.concat(tables, ignore_index=True)


def _test_claims(run: Run) -> list[Repair]:
    if not (facts := run.tasks.tested_facts()):
        return []
    every = world_repairs(facts) if run.world else article_repairs(facts, run.kb)
    most, kinds = run.profile.checkrlm.repairs, dict.fromkeys(claim.kind for claim in every)
    limits = {kind: most if kind in TAUGHT else min(most, UNTAUGHT_CLAIMS) for kind in kinds}
    return [claim for kind, limit in limits.items() for claim in [c for c in every if c.kind == kind][:limit]]


def _repair_row(claim: Repair, after: str | None) -> dict[str, Any]:
    """Score one repair. A right claim counts as altered if even one character changes."""
    labels = {"dataset": claim.kind, "id": digest(claim)[:8], "group": digest(claim.subject)[:8]}
    if after is None:
        return labels | {"failed": 1}
    outcome = {"altered": int(after != claim.text)} if claim.is_right else {"fixed": int(claim.is_met_by(after))}
    return labels | outcome | {"edit_words": edit_size(claim.text, after)}
