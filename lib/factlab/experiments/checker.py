"""CheckRLM's checker: its warm start, its preference pairs and DPO, and a test of its repairs alone."""

from collections.abc import Awaitable, Callable
from itertools import islice
from typing import Any

import pandas as pd

from factlab.core.store import digest
from factlab.data.repairs import TAUGHT, Repair
from factlab.data.tasks import main
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.experiments.jobs import Job
from factlab.experiments.records import generate_records
from factlab.experiments.run import Run
from factlab.experiments.tables import score_table
from factlab.judges.llm import LlmRanker, LlmSettings
from factlab.methods.checker_lessons import CheckerLessons
from factlab.methods.checker_preferences import judges_ranker, llm_ranker, preference_pairs
from factlab.methods.checking import edit_size
from factlab.methods.checkrlm import CheckRLM

UNTAUGHT_CLAIMS = 100  # of each kind, at most
MIXES = {"dpo": ("recognition", "correction"), "dpo_recognition": ("recognition",), "dpo_correction": ("correction",)}


def untrained(run: Run) -> Model:
    return run.profile.checkrlm.checker or run.base_model


def starting_checker(run: Run) -> Model:
    """Taught from the corpus, if the profile asks and it is not on a server. The tests' articles are held out."""
    settings, start = run.profile.checkrlm.warm_start, untrained(run)
    if not settings or not isinstance(start, Checkpoint):
        return start

    def train() -> Checkpoint:
        lessons = CheckerLessons(run.kb, run.profile.prompts, set(run.tasks.tested_titles()), run.profile.seed)
        capped = settings.model_copy(update={"steps": min(settings.steps, len(lessons.passages))})
        rows = list(islice(lessons, capped.steps * capped.batch))
        return run.train("checker-warm-start", 1, Job(start=start, settings=capped, rows=rows))

    return run.remember("starting checker", train)


def solver(run: Run, checker: Model, reasoner: Model | None = None) -> CheckRLM:
    reasoner = reasoner or run.profile.checkrlm.reasoner
    return CheckRLM(run.engine(reasoner), run.engine(checker), run.kb, run.profile.prompts, run.profile.checkrlm.loop)


def pairs(run: Run) -> list[list[Any]]:
    """Each is a task, a prompt, the chosen reply and the rejected one. With LLM judges, their model annotates."""
    experiment, start = run.profile.checkrlm, starting_checker(run)
    judges = (LlmSettings(model=judge.model) for _, judge in run.profile.judges if isinstance(judge, LlmSettings))
    annotator = experiment.annotator or next(judges, None)
    questions = [question.text for question in main(run.tasks.multi_hop("train"))[: experiment.preference_questions]]

    def begin() -> Callable[[str], Awaitable[Any]]:
        loop, rank = solver(run, start), llm_ranker(LlmRanker(annotator)) if annotator else judges_ranker(run.judges)
        return lambda question: preference_pairs(loop.attempt(question, run.profile.seed), rank, experiment.grid)

    models = [experiment.reasoner or run.base_model, start, annotator or run.judges]
    inputs = [models, experiment.loop, experiment.grid, run.kb, run.profile.prompts, run.profile.seed]
    return [
        pair
        for some in generate_records(run.store, "checker-pairs", 1, inputs, questions, begin)
        for pair in some or ()
    ]


def checker_of(run: Run, name: str) -> Model:
    """`untrained`, `start`, or one of the mixes of DPO. A mix with no pairs leaves the checker as it is."""
    if name not in MIXES:
        return untrained(run) if name == "untrained" else starting_checker(run)
    if not isinstance(start := starting_checker(run), Checkpoint):
        raise ValueError("a checker on a server cannot be trained; give checkrlm.checker a Hub id or a folder")
    rows = [pair[1:] for pair in pairs(run) if pair[0] in MIXES[name]]
    return (
        run.train("checker-dpo", 1, Job(start=start, settings=run.profile.checkrlm.dpo, rows=rows)) if rows else start
    )


def revisions(run: Run, checker: Model, claims: list[str]) -> list[str | None]:
    """Each claim, once it has been searched for and corrected."""

    def begin() -> Callable[[str], Awaitable[Any]]:
        return solver(run, checker, checker).revise

    inputs = [checker, run.profile.checkrlm.loop, run.kb, run.profile.prompts.correct]
    return [trace and trace["answer"] for trace in generate_records(run.store, "revisions", 1, inputs, claims, begin)]


def test_claims(run: Run) -> list[Repair]:
    every, most = run.remember("repairs", run.tasks.repairs), run.profile.checkrlm.repairs
    kinds = {claim.kind: most if claim.kind in TAUGHT else min(most, UNTAUGHT_CLAIMS) for claim in every}
    return [claim for kind, count in kinds.items() for claim in islice((c for c in every if c.kind == kind), count)]


def repairs(run: Run, name: str) -> pd.DataFrame:
    """A data set for each kind of claim."""
    claims = test_claims(run)
    revised = revisions(run, checker_of(run, name), [claim.text for claim in claims]) if claims else []
    rows = [_row(claim, after or claim.text) for claim, after in zip(claims, revised, strict=True)]
    return score_table(run, name, "", rows, untrained(run).name if run.profile.checkrlm.checker else "")


def _row(claim: Repair, after: str) -> dict[str, Any]:
    """A right claim counts as altered if even one character changes."""
    outcome = {"altered": int(after != claim.text)} if claim.is_right else {"fixed": int(claim.is_met_by(after))}
    labels = {"dataset": claim.kind, "id": digest(claim)[:8], "group": digest(claim.subject)[:8]}
    return labels | outcome | {"edit_words": edit_size(claim.text, after)}
