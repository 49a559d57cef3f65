"""Preference pairs for CheckRLM's checker: sample its replies as the loop runs, rank them, and pair best with worst."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from factlab.core.prompts import Messages
from factlab.core.words import content_words
from factlab.engines.base import EngineError, Request, derive_seed
from factlab.judges.llm import LlmRanker
from factlab.judges.panel import Judges
from factlab.judges.parsing import first_string_list
from factlab.methods.checkrlm.checking import edit_size
from factlab.methods.checkrlm.reasoning import BREAK, Inquiry, paragraph_of
from factlab.methods.checkrlm.settings import GRID

Task = Literal["recognition", "correction"]
UNITS = 3  # checked for each question


@dataclass(frozen=True)
class Candidates:
    task: Task
    prompt: Messages
    unit: str
    evidence: list[str]
    replies: list[str]


# The places of the best reply and the worst, which may be the same. None if no reply is acceptable.
Ranker = Callable[[Candidates], Awaitable[tuple[int, int] | None]]


async def pairs_of(
    inquiry: Inquiry, rank: Ranker, grid: tuple[tuple[float, float], ...] = GRID
) -> list[tuple[Task, Messages, str, str]]:
    """Return one question's pairs. The best correction goes into the chain, so later paragraphs build on it."""
    pairs, prompts = [], inquiry.prompts

    async def best(task: Task, prompt: Messages, unit: str, evidence: list[str]) -> str | None:
        replies = await _sampled(inquiry, prompt, grid)
        ranks = (
            (0, 0) if len(replies) == 1 else replies and await rank(Candidates(task, prompt, unit, evidence, replies))
        )
        if ranks and ranks[0] != ranks[1]:
            pairs.append((task, prompt, replies[ranks[0]], replies[ranks[1]]))
        return replies[ranks[0]] if ranks else None

    chain = ""
    for _ in range(UNITS):
        unit, is_last = paragraph_of(
            await inquiry.write(prompts.reason.messages(question=inquiry.question), chain, BREAK)
        )
        listing = unit and await best(
            "recognition", prompts.recognise.messages(question=inquiry.question, text=unit), unit, []
        )
        accepted = listing and unit
        if listing and (claims := first_string_list(listing)):
            evidence = inquiry.step(unit, claims, inquiry.question).evidence
            prompt = prompts.correct.messages(passages="\n".join(evidence), text=unit)
            accepted = await best("correction", prompt, unit, evidence)
        if not accepted or is_last or not inquiry.tokens_left():
            break
        chain += accepted.strip("\n") + BREAK
    return pairs


async def _sampled(inquiry: Inquiry, prompt: Messages, grid: tuple[tuple[float, float], ...]) -> list[str]:
    """Return the distinct replies that ended by themselves. Each has a seed of its own."""
    requests = [
        Request(
            prompt,
            inquiry.settings.checking.changed(temperature=temperature, top_p=top_p),
            derive_seed(inquiry.trace.seed, prompt, number),
            thinking=False,
        )
        for number, (temperature, top_p) in enumerate(grid)
    ]
    completions = await asyncio.gather(*map(inquiry.checker.generate, requests))
    return list(dict.fromkeys(each.text for each in completions if each.finish == "end"))


def llm_ranker(annotator: LlmRanker) -> Ranker:
    """Rank by an LLM's choice, as the paper does."""
    return lambda candidates: annotator.rank(candidates.prompt, candidates.replies)


def judges_ranker(judges: Judges) -> Ranker:
    """Rank with no annotator: lists by their match with the extractor's, and corrections by the verifier."""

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
    """Score repairs: first by keeping the number of claims, then by support, and then by the least edit."""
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
