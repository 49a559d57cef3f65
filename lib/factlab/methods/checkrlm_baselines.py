"""The methods that CheckRLM is compared with. Each uses the reasoner alone, with CheckRLM's retriever and budgets."""

import asyncio
import math
from statistics import fmean

from factlab.core.records import show_passages
from factlab.core.settings import Messages
from factlab.engines.base import Completion
from factlab.methods.checking import repair
from factlab.methods.reasoning import BREAK, CLOSE, Attempt, paragraph_of
from factlab.methods.replies import boxed_answer

ACTION, SEARCH, SEARCHED = "Search:", "<search>", "</search>"


async def direct(attempt: Attempt) -> None:
    prompt = attempt.prompts.reason.messages(question=attempt.question)
    await attempt.conclude(prompt, await attempt.think(prompt))


async def rag(attempt: Attempt) -> None:
    passages = show_passages(attempt.find([attempt.question]))
    prompt = attempt.prompts.rag.messages(question=attempt.question, passages=passages)
    await attempt.conclude(prompt, await attempt.think(prompt))


async def react(attempt: Attempt) -> None:
    """Thoughts and searches in turn, until the model gives an answer."""
    chat, trace = attempt.prompts.react.messages(question=attempt.question), attempt.trace
    for _ in range(attempt.settings.max_checks):
        turn = (await attempt.write(chat, None)).text.rpartition(CLOSE)[2].strip()
        thought, acts, query = turn.partition(ACTION)
        if not acts or "\\boxed" in thought:
            trace.thinking, trace.answer = (trace.thinking + thought).strip(), boxed_answer(CLOSE + thought)
            return
        query = query.strip().partition("\n")[0]
        step = attempt.step(f"{thought}{ACTION} {query}", [query])
        trace.thinking += step.original + BREAK
        seen = attempt.prompts.observation.messages(passages="\n".join(step.evidence))
        chat = [*chat, {"role": "assistant", "content": step.original}, seen[-1]]
        if not attempt.tokens_left():
            break
    else:
        trace.counts["capped"] += 1
    await attempt.conclude(attempt.prompts.reason.messages(question=attempt.question), trace.thinking)


async def search_o1(attempt: Attempt) -> None:
    """The reasoner searches when it likes. A separate call condenses the passages, and that goes into the chain."""
    prompt, chain = attempt.prompts.search.messages(question=attempt.question), ""
    for _ in range(attempt.settings.max_checks):
        text = (await attempt.write(prompt, chain, SEARCHED, CLOSE)).text
        chain += text
        if SEARCH not in text or not attempt.tokens_left():
            break
        step = attempt.step(text, [text.rpartition(SEARCH)[2].strip()])
        asked = attempt.prompts.digest.messages(passages="\n".join(step.evidence), query=step.claims[0])
        digest = (await attempt.ask("digest", asked, "reasoner")).text.rpartition(CLOSE)[2].strip()
        result = f"{SEARCHED}<result>{digest}</result>"
        step.accepted, chain = text + result, chain + result
    else:
        attempt.trace.counts["capped"] += 1
    await attempt.conclude(prompt, chain)


async def rat(attempt: Attempt) -> None:
    """Draft the whole chain. Then for each step, search with all up to it, and revise that much."""
    prompt, revised = attempt.prompts.reason.messages(question=attempt.question), ""
    drafts = [part for part in (await attempt.think(prompt)).split(BREAK) if part.strip()]
    cap = attempt.settings.max_checks
    attempt.trace.counts["capped"] += len(drafts) > cap
    for draft in drafts[:cap]:
        step = attempt.step(revised + draft, [f"{attempt.question} {revised}{draft}"])
        await repair(attempt, step, "reasoner")
        revised = step.accepted + BREAK
    await attempt.conclude(prompt, revised + BREAK.join(drafts[cap:]))


async def flare(attempt: Attempt) -> None:
    """Draft the next step. If the model is unsure of any token, search with the rest, and write the step again."""

    async def next_step(prompt: Messages, chain: str) -> tuple[str, bool]:
        draft = await attempt.write(prompt, chain, BREAK, keep=False)
        if not draft.logprobs:
            raise ValueError("FLARE needs log-probabilities, which this server does not give")
        text, least = paragraph_of(draft)[0], math.log(attempt.settings.flare_threshold)
        if not text or min(draft.logprobs) >= least:
            return paragraph_of(attempt.keep(draft))
        sure = [token for token, logprob in zip(draft.token_ids, draft.logprobs, strict=True) if logprob >= least]
        step = attempt.step(text, [attempt.reasoner.decode(sure).partition(CLOSE)[0].strip()])
        again = await _written_from(attempt, "\n".join(step.evidence), chain)
        step.accepted = paragraph_of(again)[0]
        return paragraph_of(attempt.keep(again))

    await attempt.step_by_step(next_step)


async def self_rag_imitation(attempt: Attempt) -> None:
    """Write the next step once for each passage, and keep the likeliest that its passage supports.

    Self-RAG trains a model to emit control tokens. Here it always retrieves, and a prompt stands in for the critic.
    """

    async def scored(passage: str, chain: str) -> tuple[float, Completion]:
        written = await _written_from(attempt, passage, chain)
        asked = attempt.prompts.critique.messages(passages=passage, claim=paragraph_of(written)[0])
        critique = await attempt.ask("critique", asked, "reasoner", ("True", "False"))
        support = critique.odds.get("True", float(critique.text == "True"))
        return support + math.exp(fmean(written.logprobs or [0])), written

    async def next_step(_: Messages, chain: str) -> tuple[str, bool]:
        step = attempt.step("", [chain.rstrip().rpartition(BREAK)[2] or attempt.question], attempt.question)
        candidates = await asyncio.gather(*(scored(passage, chain) for passage in step.evidence or [""]))
        best = max(candidates, key=lambda candidate: candidate[0])[1]
        step.original = step.accepted = paragraph_of(best)[0]
        return paragraph_of(attempt.keep(best))

    await attempt.step_by_step(next_step)


async def _written_from(attempt: Attempt, passages: str, chain: str) -> Completion:
    prompt = attempt.prompts.rag.messages(question=attempt.question, passages=passages)
    return await attempt.write(prompt, chain, BREAK, keep=False)
