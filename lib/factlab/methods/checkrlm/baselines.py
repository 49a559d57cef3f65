"""The methods that CheckRLM is compared with. Each uses the reasoner alone, with CheckRLM's retriever and budgets."""

import asyncio
import math
from statistics import fmean

from factlab.core.prompts import Messages
from factlab.core.records import show_passages
from factlab.engines.base import Completion
from factlab.methods.checkrlm.checking import repair
from factlab.methods.checkrlm.reasoning import BREAK, CLOSE, Inquiry, paragraph_of
from factlab.methods.replies import boxed_answer

ACTION, SEARCH, SEARCHED = "Search:", "<search>", "</search>"


async def direct(inquiry: Inquiry) -> None:
    prompt = inquiry.prompts.reason.messages(question=inquiry.question)
    await inquiry.conclude(prompt, await inquiry.think(prompt))


async def rag(inquiry: Inquiry) -> None:
    passages = show_passages(inquiry.find([inquiry.question]))
    prompt = inquiry.prompts.rag.messages(question=inquiry.question, passages=passages)
    await inquiry.conclude(prompt, await inquiry.think(prompt))


async def react(inquiry: Inquiry) -> None:
    """Thoughts and searches in turn, until the model gives an answer."""
    chat, trace = inquiry.prompts.react.messages(question=inquiry.question), inquiry.trace
    for _ in range(inquiry.settings.max_checks):
        turn = (await inquiry.write(chat, None)).text.rpartition(CLOSE)[2].strip()
        thought, acts, query = turn.partition(ACTION)
        if not acts or "\\boxed" in thought:
            trace.thinking, trace.answer = (trace.thinking + thought).strip(), boxed_answer(CLOSE + thought)
            return
        query = query.strip().partition("\n")[0]
        step = inquiry.step(f"{thought}{ACTION} {query}", [query])
        trace.thinking += step.original + BREAK
        seen = inquiry.prompts.observation.messages(passages="\n".join(step.evidence))
        chat = [*chat, {"role": "assistant", "content": step.original}, seen[-1]]
        if not inquiry.tokens_left():
            break
    else:
        trace.counts["capped"] += 1
    await inquiry.conclude(inquiry.prompts.reason.messages(question=inquiry.question), trace.thinking)


async def search_o1(inquiry: Inquiry) -> None:
    """Let the reasoner search when it likes. A separate call condenses the passages into the chain."""
    prompt, chain = inquiry.prompts.search.messages(question=inquiry.question), ""
    for _ in range(inquiry.settings.max_checks):
        text = (await inquiry.write(prompt, chain, SEARCHED, CLOSE)).text
        chain += text
        if SEARCH not in text or not inquiry.tokens_left():
            break
        step = inquiry.step(text, [text.rpartition(SEARCH)[2].strip()])
        asked = inquiry.prompts.digest.messages(passages="\n".join(step.evidence), query=step.claims[0])
        digest = (await inquiry.ask("digest", asked, "reasoner")).text.rpartition(CLOSE)[2].strip()
        result = f"{SEARCHED}<result>{digest}</result>"
        step.accepted, chain = text + result, chain + result
    else:
        inquiry.trace.counts["capped"] += 1
    await inquiry.conclude(prompt, chain)


async def rat(inquiry: Inquiry) -> None:
    """Draft the whole chain. Then for each step, search with all up to it, and revise that much."""
    prompt, revised = inquiry.prompts.reason.messages(question=inquiry.question), ""
    drafts = [part for part in (await inquiry.think(prompt)).split(BREAK) if part.strip()]
    cap = inquiry.settings.max_checks
    inquiry.trace.counts["capped"] += len(drafts) > cap
    for draft in drafts[:cap]:
        step = inquiry.step(revised + draft, [f"{inquiry.question} {revised}{draft}"])
        await repair(inquiry, step, "reasoner")
        revised = step.accepted + BREAK
    await inquiry.conclude(prompt, revised + BREAK.join(drafts[cap:]))


async def flare(inquiry: Inquiry) -> None:
    """Draft the next step. If the model is unsure of any token, search with the rest, and write the step again."""

    async def next_step(prompt: Messages, chain: str) -> tuple[str, bool]:
        draft = await inquiry.write(prompt, chain, BREAK, keep=False)
        if not draft.logprobs:
            raise ValueError("FLARE needs log-probabilities, which this server does not give")
        text, least = paragraph_of(draft)[0], math.log(inquiry.settings.flare_threshold)
        if not text or min(draft.logprobs) >= least:
            return paragraph_of(inquiry.keep(draft))
        sure = [token for token, logprob in zip(draft.token_ids, draft.logprobs, strict=True) if logprob >= least]
        step = inquiry.step(text, [inquiry.reasoner.decode(sure).partition(CLOSE)[0].strip()])
        again = await _written_from(inquiry, "\n".join(step.evidence), chain)
        step.accepted = paragraph_of(again)[0]
        return paragraph_of(inquiry.keep(again))

    await inquiry.step_by_step(next_step)


async def self_rag_imitation(inquiry: Inquiry) -> None:
    """Write the next step once for each passage, and keep the likeliest that its passage supports.

    Self-RAG trains a model to emit control tokens. Here it always retrieves, and a prompt stands in for the critic.
    """

    async def scored(passage: str, chain: str) -> tuple[float, Completion]:
        written = await _written_from(inquiry, passage, chain)
        asked = inquiry.prompts.critique.messages(passages=passage, claim=paragraph_of(written)[0])
        critique = await inquiry.ask("critique", asked, "reasoner", choices=("True", "False"))
        support = critique.odds.get("True", float(critique.text == "True"))
        return support + math.exp(fmean(written.logprobs or [0])), written

    async def next_step(_: Messages, chain: str) -> tuple[str, bool]:
        step = inquiry.step("", [chain.rstrip().rpartition(BREAK)[2] or inquiry.question], inquiry.question)
        candidates = await asyncio.gather(*(scored(passage, chain) for passage in step.evidence or [""]))
        best = max(candidates, key=lambda candidate: candidate[0])[1]
        step.original = step.accepted = paragraph_of(best)[0]
        return paragraph_of(inquiry.keep(best))

    await inquiry.step_by_step(next_step)


async def _written_from(inquiry: Inquiry, passages: str, chain: str) -> Completion:
    prompt = inquiry.prompts.rag.messages(question=inquiry.question, passages=passages)
    return await inquiry.write(prompt, chain, BREAK, keep=False)
