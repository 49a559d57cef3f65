"""What CheckRLM and its baselines share: one question's calls to the models and the retriever, and its trace."""

import json
from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field, PositiveInt

from factlab.core.records import Passage
from factlab.core.settings import Messages, Settings
from factlab.engines.base import Completion, Engine, Request, Sampling, derive_seed
from factlab.knowledge.base import KnowledgeBase
from factlab.methods.replies import boxed_answer
from factlab.profiles.prompts import Prompts
from factlab.report.trace_view import trace_html

OPEN, CLOSE, BREAK = "<think>\n", "</think>", "\n\n"


class CheckRLMSettings(Settings):
    k: PositiveInt = 3  # passages for each query
    max_checks: PositiveInt = 10  # also the most steps or searches of a baseline
    on_cap: Literal["close", "continue"] = "close"  # at the cap, end the thinking or let it finish unchecked
    evidence_words: PositiveInt = 8000  # beyond this, the lowest-ranked passages are left out
    reasoning: Sampling = Sampling(max_tokens=1024)  # its limit covers the whole thinking, in every method
    answer_tokens: PositiveInt = 64
    checking: Sampling = Sampling(max_tokens=1024)
    cautious: bool = False  # drops an edit if the passage that gives its new words has the old ones too
    summary: bool = False  # the ablation that adds a digest of the passages to each paragraph
    flare_threshold: float = Field(default=0.2, gt=0, le=1)  # FLARE searches if a token is less likely than this


@dataclass
class Step:
    original: str
    accepted: str
    claims: list[str] = field(default_factory=list)  # or a baseline's queries
    passages: list[str] = field(default_factory=list)  # their ids
    evidence: list[str] = field(default_factory=list)  # and their texts


@dataclass
class Trace:
    """In a notebook it shows each paragraph's claims, evidence and edit."""

    question: str
    seed: int
    steps: list[Step] = field(default_factory=list)
    thinking: str = ""
    answer: str = ""
    counts: Counter[str] = field(default_factory=Counter)  # calls, tokens, parse failures, rejections, caps

    def _repr_html_(self) -> str:
        return trace_html(self)


@dataclass
class Attempt:
    reasoner: Engine
    checker: Engine
    kb: KnowledgeBase
    prompts: Prompts
    settings: CheckRLMSettings
    trace: Trace
    found: dict[str, list[Passage]] = field(default_factory=dict)  # each search is made once

    @property
    def question(self) -> str:
        return self.trace.question

    def tokens_left(self) -> int:
        return max(self.settings.reasoning.max_tokens - self.trace.counts["thinking_tokens"], 0)

    async def write(self, prompt: Messages, chain: str | None, *stop: str, keep: bool = True) -> Completion:
        """The reasoner goes on from its `chain` of thinking; with None, it just replies. A draft is not kept."""
        completion = await self._reason(prompt, chain, max(self.tokens_left(), 1), stop)
        return self.keep(completion) if keep else completion

    def keep(self, completion: Completion) -> Completion:
        self.trace.counts["thinking_tokens"] += completion.completion_tokens
        self.trace.counts["cut_off"] += completion.finish == "length"
        return completion

    async def think(self, prompt: Messages, chain: str = "") -> str:
        return (chain + (await self.write(prompt, chain, CLOSE)).text).strip("\n")

    async def step_by_step(self, next_paragraph: Callable[[Messages, str], Awaitable[tuple[str, bool]]]) -> None:
        """`next_paragraph` gets the prompt and the chain so far, and also says whether the thinking ends there."""
        prompt, chain = self.prompts.reason.messages(question=self.question), ""
        for _ in range(self.settings.max_checks):
            unit, is_last = await next_paragraph(prompt, chain)
            chain += unit and unit + BREAK
            if is_last or not self.tokens_left():
                break
        else:
            self.trace.counts["capped"] += 1
            if self.settings.on_cap == "continue":
                chain = await self.think(prompt, chain)
        await self.conclude(prompt, chain)

    async def conclude(self, prompt: Messages, thinking: str) -> None:
        self.trace.thinking = thinking.strip("\n")
        ending = await self._reason(prompt, f"{self.trace.thinking}\n{CLOSE}", self.settings.answer_tokens, ())
        self.trace.answer = boxed_answer(CLOSE + ending.text)

    async def ask(self, task: str, prompt: Messages, by: str = "checker", choices: tuple[str, ...] = ()) -> Completion:
        self.trace.counts[f"{task}_calls"] += 1
        request = Request(
            prompt, self.settings.checking, derive_seed(self.trace.seed, json.dumps(prompt)), choices=choices
        )
        return await self._counted(by, request)

    def step(self, text: str, queries: list[str], *more: str) -> Step:
        """A new step of the trace, with the passages for its queries and for `more`."""
        passages = self.find([*queries, *more])
        self.trace.steps.append(Step(text, text, queries, [p.id for p in passages], list(map(str, passages))))
        return self.trace.steps[-1]

    def find(self, queries: list[str]) -> list[Passage]:
        """The union of the queries' passages, in order of first appearance."""
        new = [query for query in queries if query not in self.found]
        self.found.update(zip(new, self.kb.search(new, self.settings.k), strict=True))
        self.trace.counts["retrievals"] = len(self.found)
        ranked = [(rank, passage) for query in queries for rank, passage in enumerate(self.found[query])]
        kept: set[Passage] = set()
        words = 0
        for passage in dict.fromkeys(passage for _, passage in sorted(ranked, key=lambda pair: pair[0])):
            words += len(str(passage).split())
            if not kept or words <= self.settings.evidence_words:
                kept.add(passage)
        return list(dict.fromkeys(passage for _, passage in ranked if passage in kept))

    async def _reason(self, prompt: Messages, chain: str | None, tokens: int, stop: tuple[str, ...]) -> Completion:
        sampling = self.settings.reasoning.model_copy(update={"max_tokens": tokens})
        seed, prefill = derive_seed(self.trace.seed, self.question, chain), "" if chain is None else OPEN + chain
        return await self._counted("reasoner", Request(prompt, sampling, seed, prefill, stop, continued=bool(stop)))

    async def _counted(self, model: str, request: Request) -> Completion:
        completion = await getattr(self, model).generate(request)
        counts = {
            "calls": 1,
            "prompt_tokens": completion.prompt_tokens,
            "completion_tokens": completion.completion_tokens,
        }
        self.trace.counts.update({f"{model}_{name}": count for name, count in counts.items()})
        return completion


def paragraph_of(written: Completion) -> tuple[str, bool]:
    """Of text that was stopped at a blank line: its paragraph, and whether the thinking ends with it."""
    unit, closed, _ = written.text.partition(CLOSE)
    return unit.strip("\n") if unit.strip() else "", bool(closed) or written.finish != "stop" or not unit.strip()
