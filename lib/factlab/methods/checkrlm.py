"""CheckRLM: check each paragraph of reasoning against a corpus, and repair it before the model goes on."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from pydantic import TypeAdapter

from factlab.core.records import Question
from factlab.core.settings import Messages, listed
from factlab.engines.base import Engine
from factlab.engines.loop import wait_all
from factlab.engines.settings import Model
from factlab.knowledge.base import KnowledgeBase
from factlab.methods import checkrlm_baselines as baselines
from factlab.methods.checking import check, repair
from factlab.methods.reasoning import BREAK, Attempt, CheckRLMSettings, Trace, paragraph_of
from factlab.profiles.prompts import Prompts

__all__ = ["METHODS", "CheckRLM", "CheckRLMSettings"]


async def in_reasoning(attempt: Attempt) -> None:
    async def checked(prompt: Messages, chain: str) -> tuple[str, bool]:
        unit, is_last = paragraph_of(await attempt.write(prompt, chain, BREAK))
        return unit and await check(attempt, unit), is_last

    await attempt.step_by_step(checked)


async def post_check(attempt: Attempt) -> None:
    prompt = attempt.prompts.reason.messages(question=attempt.question)
    thinking = await attempt.think(prompt)
    await attempt.conclude(prompt, thinking and await check(attempt, thinking, always_correct=True))


METHODS: dict[str, Callable[[Attempt], Awaitable[None]]] = {
    "direct": baselines.direct,
    "rag": baselines.rag,
    "post_check": post_check,
    "checkrlm": in_reasoning,
    "react": baselines.react,
    "flare": baselines.flare,
    "rat": baselines.rat,
    "search_o1": baselines.search_o1,
    "self_rag_imitation": baselines.self_rag_imitation,
}


class CheckRLM:
    """A model is an engine, a Hub id, a folder or a server's settings. By default the reasoner checks itself."""

    def __init__(
        self,
        reasoner: Any,
        checker: Any = None,
        kb: KnowledgeBase | None = None,
        prompts: Prompts | None = None,
        settings: CheckRLMSettings | None = None,
    ) -> None:
        from factlab.profiles.loading import load_profile

        if kb is None:
            raise TypeError("CheckRLM needs a knowledge base, as in CheckRLM(model, kb=KnowledgeBase.open('kb/'))")
        self.reasoner = _engine(reasoner)
        self.checker = self.reasoner if checker is None else _engine(checker)
        self.kb, self.prompts = kb, prompts or load_profile("paper").prompts
        self.settings = settings or CheckRLMSettings()

    def answer(self, questions: Sequence[Question | str], method: str = "checkrlm", seed: int = 0) -> list[Trace]:
        """Work on all of the questions at once."""
        texts = [each if isinstance(each, str) else each.text for each in listed(questions, "questions")]
        return wait_all(self.solve(text, method, seed) for text in texts)

    async def solve(self, question: str, method: str = "checkrlm", seed: int = 0) -> Trace:
        if method not in METHODS:
            raise ValueError(f"unknown method {method!r}; choose one of {', '.join(METHODS)}")
        await METHODS[method](attempt := self.attempt(question, seed))
        return attempt.trace

    async def revise(self, claim: str, seed: int = 0) -> Trace:
        """Search for one finished statement, and repair it. The result is the trace's `answer`."""
        attempt = self.attempt(claim, seed)
        await repair(attempt, step := attempt.step(claim, [claim]))
        attempt.trace.answer = step.accepted
        return attempt.trace

    def attempt(self, question: str, seed: int = 0) -> Attempt:
        return Attempt(self.reasoner, self.checker, self.kb, self.prompts, self.settings, Trace(question, seed))


def _engine(model: Any) -> Engine:
    return model if isinstance(model, Engine) else TypeAdapter(Model).validate_python(model).engine()
