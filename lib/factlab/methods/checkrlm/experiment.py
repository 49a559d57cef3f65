"""CheckRLM's baselines, ablations and trained checkers, and the loop over them and the seeds."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd

from factlab.config.method import LongestRequest
from factlab.data.tasks import longest_text, main_set
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.methods.checkrlm.checker import (
    own_prompts,
    preference_pairs,
    reasoner,
    solver,
    starting_checker,
    untrained_checker,
)
from factlab.methods.checkrlm.evaluation import Setup, evaluate, hop_fates, repair_scores, test_sets
from factlab.methods.checkrlm.loop import METHODS
from factlab.report.timing import timed
from factlab.run import Run

HEADLINE = ("direct", "rag", "post_check", "checkrlm")
MIXES = {"dpo": ("recognition", "correction"), "dpo_recognition": ("recognition",), "dpo_correction": ("correction",)}
_BARE = {"recognise": "List the text's claims as JSON strings.", "correct": "Correct the text from the passages."}
ABLATIONS = (
    *(name for name in METHODS if name not in HEADLINE),
    *(f"checkrlm_{name}" for name in ("summary", "dense", "bare_recognise", "bare_correct", "before_dpo", *MIXES)),
)
_TIMED_BATCHES, _TIMED_TOGETHER = 8, 20
_TOKENS_PER_WORD = 1.5  # of passages


def setup_of(method: str, checker: Model) -> Setup:
    """Give the checker to the methods that have one."""
    return Setup(method, checker if method in ("post_check", "checkrlm", "checkrlm_gated") else None)


def variants(run: Run) -> dict[str, dict[str, Any]]:
    """Return the ablations that this profile can run, each as changes to its settings."""
    settings = run.profile.checkrlm
    found: dict[str, dict[str, Any]] = {"checkrlm_summary": {"checkrlm.loop.summary": True}}
    for task, sentence in _BARE.items():
        if getattr(run.profile.prompts, task).system and not settings.warm_start:
            found[f"checkrlm_bare_{task}"] = {f"prompts.{task}": {"system": sentence, "examples": []}}
    if settings.dense:
        found["checkrlm_dense"] = {"search": settings.dense.model_dump()}
    return found


def trained_checkers(run: Run, start: Model) -> dict[str, Model]:
    """Train the checker by DPO on both of its jobs, and in a full run on each alone, wherever there are pairs."""
    if not isinstance(start, Checkpoint):
        return {}
    pairs = preference_pairs(run, start)
    mixes = {
        name: [pair[1:] for pair in pairs if pair.task in MIXES[name]] for name in (MIXES if run.full else ["dpo"])
    }
    return {name: run.dpo(start, rows, run.profile.checkrlm.dpo) for name, rows in mixes.items() if rows}


def question_times(run: Run, checker: Model) -> pd.DataFrame:
    """Time every method on the same batches, with 20 questions in flight, as in the paper."""
    texts = [question.text for question in main_set(test_sets(run))][: (_TIMED_BATCHES + 1) * _TIMED_TOGETHER]
    size = max(min(_TIMED_TOGETHER, len(texts) // 3), 1)
    batches = [texts[at : at + size] for at in range(0, len(texts), size)]

    def measure() -> list[dict[str, Any]]:
        return timed({name: partial(solver(run, checker).answer, method=name) for name in METHODS}, batches)[0]

    inputs = [batches, checker, reasoner(run), run.profile.checkrlm.loop, run.kb, own_prompts(run)]
    times = run.store.value("checkrlm-times", 1, inputs, measure)
    return run.scores("", "question-time", times, run.name_of(run.profile.checkrlm.reasoner))


def run_experiment(run: Run) -> dict[str, pd.DataFrame]:
    """Compare the four headline methods on every seed. The first seed adds DPO, and in a full run all the rest."""
    scores, fates = [], []
    for each in run.replicates():
        checker = starting_checker(each)
        scores.append(evaluate(each, {name: setup_of(name, checker) for name in (METHODS if each.full else HEADLINE)}))
        fates.append(hop_fates(each, checker))
    start = starting_checker(run)
    for name, changes in variants(run).items() if run.full else ():
        scores.append(evaluate(run.changed(changes), {name: Setup("checkrlm", start)}))
    pupil = start if isinstance(start, Checkpoint) else run.profile.checkrlm.dpo_checker or start
    trained = trained_checkers(run, pupil)
    if trained and pupil != start:
        trained = {"before_dpo": pupil, **trained}
    scores += [evaluate(run, {f"checkrlm_{name}": Setup("checkrlm", checker)}) for name, checker in trained.items()]
    untaught = {"untrained": untrained_checker(run)} if run.full and start != untrained_checker(run) else {}
    return {
        "checkrlm": pd.concat(scores),
        "checkrlm_hops": pd.concat(fates),
        "checker_repairs": repair_scores(run, {**untaught, "start": start, **trained}),
        "checkrlm_times": question_times(run, start) if run.full else pd.DataFrame(),
    }


def longest_requests(run: Run) -> Iterator[LongestRequest]:
    settings, prompts = run.profile.checkrlm, run.profile.prompts
    loop, question = settings.loop, longest_text(run.tasks.multi_hop())
    evidence = round(_TOKENS_PER_WORD * min(loop.evidence_words, 2 * loop.k * run.profile.search.max_words))
    written = loop.reasoning.max_tokens + loop.answer_tokens
    yield LongestRequest(
        settings.reasoner, prompts.rag.messages(question=question, passages=""), written + evidence // 2
    )
    yield LongestRequest(settings.checker, prompts.correct.messages(passages="", text=""), evidence)
