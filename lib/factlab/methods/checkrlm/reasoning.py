"""What CheckRLM and its baselines share: one question's calls to the models and the retriever."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from typing import Any

from factlab.core.prompts import Messages
from factlab.core.records import Passage
from factlab.engines.base import Completion, Engine, Request, derive_seed
from factlab.engines.chat import END_THINK, THINK
from factlab.judges.final_answer import boxes
from factlab.judges.panel import Judges
from factlab.knowledge.base import KnowledgeBase
from factlab.methods.checkrlm.settings import CheckRLMPrompts, CheckRLMSettings
from factlab.methods.checkrlm.trace import Step, Trace

OPEN, CLOSE, BREAK = f"{THINK}\n", END_THINK, "\n\n"
_BOX = "\\boxed{"


@dataclass
class Inquiry:
    """One question in progress. Each call is counted in its trace."""

    reasoner: Engine
    checker: Engine
    kb: KnowledgeBase
    prompts: CheckRLMPrompts
    settings: CheckRLMSettings
    judges: Judges
    trace: Trace
    found: dict[str, list[Passage]] = field(default_factory=dict)  # each search is made once

    @property
    def question(self) -> str:
        return self.trace.question

    def tokens_left(self) -> int:
        return max(self.settings.reasoning.max_tokens - self.trace.counts["thinking_tokens"], 0)

    async def write(self, prompt: Messages, chain: str | None, *stop: str, keep: bool = True) -> Completion:
        """Have the reasoner go on from its `chain` of thinking, or with None just reply. A draft is not kept."""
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
        """Close the thinking and open the answer's box, so that a model which would ramble on gives an answer."""
        self.trace.thinking = thinking.strip("\n")
        chain = f"{self.trace.thinking}\n{CLOSE}{BREAK}{_BOX}"
        ending = await self._reason(prompt, chain, self.settings.answer_tokens, ())
        contents = (box.content.partition("\n")[0].strip() for box in boxes(_BOX + ending.text))
        self.trace.answer = next(filter(None, contents), "")

    async def ask(self, task: str, prompt: Messages, by: str = "checker", **form: Any) -> Completion:
        """Ask one of the models for a reply with no thinking. `form` may hold it to `choices` or to a `schema`."""
        self.trace.counts[f"{task}_calls"] += 1
        seed = derive_seed(self.trace.seed, json.dumps(prompt))
        return await self._counted(by, Request(prompt, self.settings.checking, seed, thinking=False, **form))

    def step(self, text: str, queries: list[str], *more: str) -> Step:
        """Add a step to the trace, with the passages for its queries and for `more`."""
        step = Step(text, text, queries)
        step.cite(self.find([*queries, *more]))
        self.trace.steps.append(step)
        return step

    def find(self, queries: list[str]) -> list[Passage]:
        """Return the union of the queries' passages, in order of first appearance."""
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
        sampling = self.settings.reasoning.changed(max_tokens=tokens)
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
    """Return the paragraph of a text that was stopped at a blank line, and whether the thinking ends with it."""
    unit, closed, _ = written.text.partition(CLOSE)
    return unit.strip("\n") if unit.strip() else "", bool(closed) or written.finish != "stop" or not unit.strip()
