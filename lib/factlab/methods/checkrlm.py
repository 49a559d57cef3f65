"""CheckRLM: check each paragraph of reasoning against a corpus, and repair it before the model goes on."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from pydantic import PositiveInt

from factlab.data.records import Passage, Question, show_passages
from factlab.engines.base import Completion, Engine, Request, Sampling, derive_seed
from factlab.engines.loop import wait_all
from factlab.judges.parsing import first_string_list
from factlab.knowledge.base import KnowledgeBase
from factlab.methods.replies import boxed_answer
from factlab.profiles.prompts import Prompts
from factlab.settings import Messages, Settings, listed

Method = Literal["direct", "rag", "post_check", "checkrlm"]
OPEN, CLOSE, BREAK = "<think>\n", "</think>", "\n\n"


class CheckRLMSettings(Settings):
    k: PositiveInt = 3  # passages for each query
    max_checks: PositiveInt = 10
    on_cap: Literal["close", "continue"] = "close"  # at the cap, end the thinking or let it finish unchecked
    evidence_words: PositiveInt = 8000  # beyond this, the lowest-ranked passages are left out
    reasoning: Sampling = Sampling(max_tokens=1024)  # its limit covers the whole thinking, in every method
    answer_tokens: PositiveInt = 64
    checking: Sampling = Sampling(max_tokens=1024)


@dataclass
class Step:
    original: str
    accepted: str
    claims: list[str] = field(default_factory=list)
    passages: list[str] = field(default_factory=list)  # their ids


@dataclass
class Trace:
    question: str
    seed: int
    steps: list[Step] = field(default_factory=list)
    thinking: str = ""
    answer: str = ""
    counts: Counter[str] = field(default_factory=Counter)  # calls, tokens, parse failures, rejections, caps


class CheckRLM:
    """The in-reasoning check, and the three methods that the paper sets beside it."""

    def __init__(
        self,
        reasoner: Engine,
        checker: Engine,
        kb: KnowledgeBase,
        prompts: Prompts,
        settings: CheckRLMSettings | None = None,
    ) -> None:
        self.reasoner, self.checker, self.kb, self.prompts = reasoner, checker, kb, prompts
        self.settings = settings or CheckRLMSettings()

    def answer(self, questions: Sequence[Question | str], method: Method = "checkrlm", seed: int = 0) -> list[Trace]:
        """Work on all of the questions at once."""
        texts = [each if isinstance(each, str) else each.text for each in listed(questions, "questions")]
        return wait_all(self.solve(text, method, seed) for text in texts)

    async def solve(self, question: str, method: Method = "checkrlm", seed: int = 0) -> Trace:
        trace, searches = Trace(question, seed), _Searches(self.kb, self.settings)
        if method == "rag":
            prompt = self.prompts.rag.messages(question=question, passages=show_passages(searches.find([question])))
        else:
            prompt = self.prompts.reason.messages(question=question)
        if method == "checkrlm":
            trace.thinking = await self._think_with_checks(prompt, trace, searches)
        elif method in ("direct", "rag", "post_check"):
            trace.thinking = await self._think(prompt, "", trace)
        else:
            raise ValueError(f"unknown method {method!r}; choose direct, rag, post_check or checkrlm")
        if method == "post_check" and trace.thinking:
            trace.thinking = await self._check(trace.thinking, trace, searches, always_correct=True)
        ending = await self._reason(prompt, f"{trace.thinking}\n{CLOSE}", self.settings.answer_tokens, (), trace)
        trace.answer = boxed_answer(CLOSE + ending.text)
        trace.counts["retrievals"] = len(searches.found)
        return trace

    async def _think_with_checks(self, prompt: Messages, trace: Trace, searches: "_Searches") -> str:
        chain = ""
        for _ in range(self.settings.max_checks):
            written = await self._reason(prompt, chain, self._tokens_left(trace), (BREAK,), trace)
            unit, closed, _ = written.text.partition(CLOSE)
            if unit.strip():
                chain += await self._check(unit.strip("\n"), trace, searches) + BREAK
            if closed or written.finish != "stop" or not unit.strip() or not self._tokens_left(trace):
                return chain.rstrip("\n")
        trace.counts["capped"] += 1
        return await self._think(prompt, chain, trace) if self.settings.on_cap == "continue" else chain.rstrip("\n")

    async def _check(self, unit: str, trace: Trace, searches: "_Searches", always_correct: bool = False) -> str:
        """Recognise the unit's claims, retrieve for each and for the question, and correct the unit."""
        step = Step(unit, unit)
        trace.steps.append(step)
        listing = await self._ask(
            "recognition", self.prompts.recognise.messages(question=trace.question, text=unit), trace
        )
        claims = first_string_list(listing.text)
        trace.counts["parse_failures"] += claims is None
        step.claims = claims or []
        if step.claims or always_correct:
            passages = searches.find([*step.claims, trace.question])
            step.passages = [passage.id for passage in passages]
            prompt = self.prompts.correct.messages(passages=show_passages(passages), text=unit)
            edit = await self._ask("correction", prompt, trace)
            if edit.text.strip() and edit.finish != "length" and "think>" not in edit.text:
                step.accepted = edit.text.strip("\n")
            else:
                trace.counts["rejections"] += 1
        return step.accepted

    async def _think(self, prompt: Messages, chain: str, trace: Trace) -> str:
        rest = await self._reason(prompt, chain, self._tokens_left(trace), (CLOSE,), trace)
        return (chain + rest.text).strip("\n")

    def _tokens_left(self, trace: Trace) -> int:
        return max(self.settings.reasoning.max_tokens - trace.counts["reasoner_completion_tokens"], 0)

    async def _reason(
        self, prompt: Messages, chain: str, tokens: int, stop: tuple[str, ...], trace: Trace
    ) -> Completion:
        sampling = self.settings.reasoning.model_copy(update={"max_tokens": tokens})
        seed = derive_seed(trace.seed, trace.question, chain)
        completion = await self.reasoner.generate(Request(prompt, sampling, seed, OPEN + chain, stop))
        trace.counts["cut_off"] += bool(stop) and completion.finish == "length"
        return _counted(completion, "reasoner", trace)

    async def _ask(self, task: str, prompt: Messages, trace: Trace) -> Completion:
        trace.counts[f"{task}_calls"] += 1
        seed = derive_seed(trace.seed, json.dumps(prompt))
        return _counted(await self.checker.generate(Request(prompt, self.settings.checking, seed)), "checker", trace)


def _counted(completion: Completion, model: str, trace: Trace) -> Completion:
    trace.counts[f"{model}_calls"] += 1
    trace.counts[f"{model}_prompt_tokens"] += completion.prompt_tokens
    trace.counts[f"{model}_completion_tokens"] += completion.completion_tokens
    return completion


class _Searches:
    """One question's searches, each made once."""

    def __init__(self, kb: KnowledgeBase, settings: CheckRLMSettings) -> None:
        self.kb, self.settings = kb, settings
        self.found: dict[str, list[Passage]] = {}

    def find(self, queries: list[str]) -> list[Passage]:
        """The union of the queries' passages, in order of first appearance."""
        new = [query for query in queries if query not in self.found]
        self.found.update(zip(new, self.kb.search(new, self.settings.k), strict=True))
        ranked = [(rank, passage) for query in queries for rank, passage in enumerate(self.found[query])]
        kept: set[Passage] = set()
        words = 0
        for passage in dict.fromkeys(passage for _, passage in sorted(ranked, key=lambda pair: pair[0])):
            words += len(str(passage).split())
            if not kept or words <= self.settings.evidence_words:
                kept.add(passage)
        return list(dict.fromkeys(passage for _, passage in ranked if passage in kept))
