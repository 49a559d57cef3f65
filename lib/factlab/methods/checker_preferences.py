"""Preference pairs for CheckRLM's checker: sample its replies as the loop runs, rank them, and pair best with worst."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from itertools import product
from typing import Literal

from factlab.core.settings import Messages
from factlab.core.words import content_words
from factlab.engines.base import EngineError, Request, derive_seed
from factlab.judges.llm import LlmRanker
from factlab.judges.panel import Judges
from factlab.judges.parsing import first_string_list
from factlab.methods.checking import edit_size
from factlab.methods.reasoning import BREAK, Attempt, paragraph_of

Task = Literal["recognition", "correction"]
UNITS = 3  # checked for each question
GRID = tuple(product((0.1, 0.5, 0.9), (0.1, 0.5, 0.9)))  # the paper's temperatures and values of top_p


@dataclass(frozen=True)
class Candidates:
    task: Task
    prompt: Messages
    unit: str
    evidence: list[str]
    replies: list[str]


# The places of the best reply and the worst, which may be the same. None if no reply is acceptable.
Ranker = Callable[[Candidates], Awaitable[tuple[int, int] | None]]


async def preference_pairs(
    attempt: Attempt, rank: Ranker, grid: tuple[tuple[float, float], ...] = GRID
) -> list[tuple[Task, Messages, str, str]]:
    """The best correction goes into the chain, so later paragraphs are written without the error in view."""
    pairs, prompts = [], attempt.prompts

    async def best(task: Task, prompt: Messages, unit: str, evidence: list[str]) -> str | None:
        replies = await _sampled(attempt, prompt, grid)
        ranks = (
            (0, 0) if len(replies) == 1 else replies and await rank(Candidates(task, prompt, unit, evidence, replies))
        )
        if ranks and ranks[0] != ranks[1]:
            pairs.append((task, prompt, replies[ranks[0]], replies[ranks[1]]))
        return replies[ranks[0]] if ranks else None

    chain = ""
    for _ in range(UNITS):
        unit, is_last = paragraph_of(
            await attempt.write(prompts.reason.messages(question=attempt.question), chain, BREAK)
        )
        listing = unit and await best(
            "recognition", prompts.recognise.messages(question=attempt.question, text=unit), unit, []
        )
        accepted = listing and unit
        if listing and (claims := first_string_list(listing)):
            evidence = attempt.step(unit, claims, attempt.question).evidence
            prompt = prompts.correct.messages(passages="\n".join(evidence), text=unit)
            accepted = await best("correction", prompt, unit, evidence)
        if not accepted or is_last or not attempt.tokens_left():
            break
        chain += accepted.strip("\n") + BREAK
    return pairs


async def _sampled(attempt: Attempt, prompt: Messages, grid: tuple[tuple[float, float], ...]) -> list[str]:
    """The distinct replies that ended by themselves. Each has a seed of its own."""
    requests = [
        Request(
            prompt,
            attempt.settings.checking.model_copy(update={"temperature": temperature, "top_p": top_p}),
            derive_seed(attempt.trace.seed, prompt, number),
        )
        for number, (temperature, top_p) in enumerate(grid)
    ]
    completions = await asyncio.gather(*map(attempt.checker.generate, requests))
    return list(dict.fromkeys(each.text for each in completions if each.finish == "end"))


def llm_ranker(annotator: LlmRanker) -> Ranker:
    """As in the paper."""
    return lambda candidates: annotator.rank(candidates.prompt, candidates.replies)


def judges_ranker(judges: Judges) -> Ranker:
    """With no annotator: lists by their match with the extractor's, and corrections by the verifier."""

    async def rank(candidates: Candidates) -> tuple[int, int] | None:
        score = _listing_scores if candidates.task == "recognition" else _correction_scores
        if not (scores := score(judges, candidates)):
            raise EngineError("a judge failed to rank the checker's replies")
        return scores.index(max(scores)), scores.index(min(scores))

    return rank


def _listing_scores(judges: Judges, candidates: Candidates) -> list[tuple[float, ...]]:
    [claims] = judges.extract([candidates.unit])
    wanted = content_words(" ".join(claims or ()))

    def overlap(listed: list[str] | None) -> float:
        given = content_words(" ".join(listed or ()))
        return -1 if listed is None else len(given & wanted) / len(given | wanted) if given | wanted else 1

    return [] if claims is None else [(overlap(first_string_list(reply)),) for reply in candidates.replies]


def _correction_scores(judges: Judges, candidates: Candidates) -> list[tuple[float, ...]]:
    """A repair must be supported, and may neither drop claims nor add them. Failing that, the least edit is best."""
    original, *extracted = judges.extract([candidates.unit, *candidates.replies])
    claims = [claim for some in (original, *extracted) for claim in some or ()]
    labels = dict(
        zip(claims, (v.label for v in judges.verify(claims, [candidates.evidence] * len(claims))), strict=True)
    )
    if original is None or None in extracted or None in labels.values():
        return []
    scores: list[tuple[float, ...]] = []
    for reply, some in zip(candidates.replies, extracted, strict=True):
        own = [labels[claim] for claim in some or ()]
        size = edit_size(candidates.unit, reply)
        on_topic = len(own) == len(original) and size <= 0.6 * max(len(reply.split()), 1)
        scores.append((on_topic, own.count("supported"), -size))
    return scores
