"""CheckRLM's loop, and the solver that runs it or a baseline."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from factlab.config.loading import load_judges
from factlab.core.prompts import Messages
from factlab.core.records import Question
from factlab.core.settings import listed
from factlab.engines.base import Engine
from factlab.engines.loop import wait_all
from factlab.engines.settings import Model
from factlab.judges.panel import Judges
from factlab.knowledge.base import KnowledgeBase
from factlab.methods.checkrlm import baselines
from factlab.methods.checkrlm.checking import check, repair
from factlab.methods.checkrlm.defaults import default_prompts, default_settings, is_small, model_of
from factlab.methods.checkrlm.gate import gated_check
from factlab.methods.checkrlm.reasoning import BREAK, Inquiry, paragraph_of
from factlab.methods.checkrlm.settings import CheckRLMPrompts, CheckRLMSettings
from factlab.methods.checkrlm.shipped import SHIPPED
from factlab.methods.checkrlm.trace import Trace, require_readable


async def in_reasoning(inquiry: Inquiry, check: Callable[[Inquiry, str], Awaitable[str]] = check) -> None:
    """Write a paragraph, check it, and go on from the checked paragraph."""

    async def checked(prompt: Messages, chain: str) -> tuple[str, bool]:
        unit, is_last = paragraph_of(await inquiry.write(prompt, chain, BREAK))
        return unit and await check(inquiry, unit), is_last

    await inquiry.step_by_step(checked)


async def gated(inquiry: Inquiry) -> None:
    """The same loop, with our gated check in place of the paper's."""
    await in_reasoning(inquiry, gated_check)


async def post_check(inquiry: Inquiry) -> None:
    """Write the whole chain, and check it once."""
    prompt = inquiry.prompts.reason.messages(question=inquiry.question)
    thinking = await inquiry.think(prompt)
    await inquiry.conclude(prompt, thinking and await check(inquiry, thinking, always_correct=True))


Loop = Callable[[Inquiry], Awaitable[None]]
METHODS: dict[str, Loop] = {
    "direct": baselines.direct,
    "rag": baselines.rag,
    "post_check": post_check,
    "checkrlm": in_reasoning,
    "checkrlm_gated": gated,
    "react": baselines.react,
    "flare": baselines.flare,
    "rat": baselines.rat,
    "search_o1": baselines.search_o1,
    "self_rag_imitation": baselines.self_rag_imitation,
}


class CheckRLM:
    """A model is an engine, a Hub id, a folder or a server's settings, and the checker may be "shipped".

    By default the reasoner checks itself, unless it is too small to. `judges` serve the gated form.
    """

    def __init__(
        self,
        reasoner: Any,
        checker: Any = None,
        kb: KnowledgeBase | None = None,
        prompts: CheckRLMPrompts | None = None,
        settings: CheckRLMSettings | None = None,
        judges: Judges | None = None,
    ) -> None:
        from factlab.engines.pool import serve_together

        if kb is None:
            raise TypeError("CheckRLM needs a knowledge base, as in CheckRLM(model, kb=KnowledgeBase.open('kb/'))")
        reasoner = model_of(reasoner)
        if checker is None:
            checker = SHIPPED if prompts is None and is_small(reasoner) else reasoner
        checker = model_of(checker)
        self.reasoner = _engine(reasoner)
        self.checker = self.reasoner if checker is reasoner else _engine(checker)
        serve_together(self.reasoner, self.checker)
        self.kb, self.prompts = kb, prompts or default_prompts(reasoner, checker)
        self.settings, self.judges = settings or default_settings(checker), judges or load_judges()

    def answer(
        self, questions: Sequence[Question | str], method: str | Loop = "checkrlm", seed: int = 0
    ) -> list[Trace]:
        """Work on all of the questions at once."""
        texts = [each if isinstance(each, str) else each.text for each in listed(questions, "questions")]
        traces = wait_all(self.solve(text, method, seed) for text in texts)
        require_readable(traces)
        return traces

    async def solve(self, question: str, method: str | Loop = "checkrlm", seed: int = 0) -> Trace:
        """Work on one question, by a method's name or by a loop of your own."""
        if isinstance(method, str) and method not in METHODS:
            raise ValueError(f"unknown method {method!r}; choose one of {', '.join(METHODS)}")
        loop, inquiry = METHODS[method] if isinstance(method, str) else method, self.inquiry(question, seed)
        await loop(inquiry)
        return inquiry.trace

    async def revise(self, claim: str, seed: int = 0) -> Trace:
        """Search for one finished statement, and repair it. The result is the trace's `answer`."""
        inquiry = self.inquiry(claim, seed)
        await repair(inquiry, step := inquiry.step(claim, [claim]))
        inquiry.trace.answer = step.accepted
        return inquiry.trace

    def inquiry(self, question: str, seed: int = 0) -> Inquiry:
        trace = Trace(question, seed)
        return Inquiry(self.reasoner, self.checker, self.kb, self.prompts, self.settings, self.judges, trace)


def _engine(model: Engine | Model) -> Engine:
    return model if isinstance(model, Engine) else model.engine()
