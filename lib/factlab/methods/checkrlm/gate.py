"""Our own gated check, which is not in the paper: a verifier decides what is corrected, and which edits are kept."""

import asyncio
from itertools import groupby

from factlab.core.failures import Unscored
from factlab.engines.base import EngineError
from factlab.judges.base import Check, Verdict
from factlab.judges.claims import Part, read_answer, with_context
from factlab.judges.llm import LlmVerifier
from factlab.judges.panel import Judges
from factlab.methods.checkrlm.checking import correction, is_usable
from factlab.methods.checkrlm.reasoning import Inquiry


async def gated_check(inquiry: Inquiry, unit: str) -> str:
    """Correct each sentence that its passages do not support, and keep an edit only if they support that."""
    sentences = _stating(unit)
    step = inquiry.step(unit, [])
    found = [inquiry.find([sentence.claim, inquiry.question]) for sentence in sentences]
    step.claims = [sentence.statement for sentence in sentences]
    step.cite(passage for passages in found for passage in passages)

    evidence = {sentence: list(map(str, passages)) for sentence, passages in zip(sentences, found, strict=True)}
    supported = await _supported(inquiry, {sentence: sentence.statement for sentence in sentences}, evidence)
    doubted = [sentence for sentence in sentences if sentence not in supported and evidence[sentence]]
    replies = await asyncio.gather(*(correction(inquiry, each.statement, evidence[each]) for each in doubted))
    changed = {
        sentence: reply for sentence, reply in zip(doubted, replies, strict=True) if reply.text != sentence.statement
    }
    edits = {each: reply.text.strip() for each, reply in changed.items() if is_usable(each.statement, reply)}
    kept = await _supported(inquiry, edits, evidence)

    inquiry.trace.counts["rejections"] += len(changed) - len(kept)
    for sentence in reversed(kept):
        step.accepted = step.accepted[: sentence.start] + edits[sentence] + step.accepted[sentence.end :]
    return step.accepted


def _stating(unit: str) -> list[Part]:
    """Return the sentences that state something, each whole."""
    parts = [part for part in read_answer(unit) if part.statement]
    runs = (list(run) for _, run in groupby(parts, lambda part: part.claim))
    return [run[0]._replace(end=run[-1].end) for run in runs]


async def _supported(inquiry: Inquiry, wordings: dict[Part, str], evidence: dict[Part, list[str]]) -> list[Part]:
    """Return the sentences whose given wording the verifier supports."""
    claims = [with_context(wording, sentence.context) for sentence, wording in wordings.items()]
    verdicts = await _verdicts(inquiry.judges.support_only(), claims, [evidence[sentence] for sentence in wordings])
    return [sentence for sentence, verdict in zip(wordings, verdicts, strict=True) if verdict.label == "supported"]


async def _verdicts(judges: Judges, claims: list[str], evidence: list[list[str]]) -> list[Verdict]:
    """Verify claims. An LLM shares the reasoner's event loop, so it is awaited, and its failure fails the question."""
    if not isinstance(judges.verifier, LlmVerifier):
        return judges.verify(claims, evidence)
    found = await asyncio.gather(*map(judges.verifier.verify, map(Check, claims, map(tuple, evidence))))
    if failed := next((each for each in found if isinstance(each, Unscored)), None):
        raise EngineError(failed.cause)
    return [each for each in found if isinstance(each, Verdict)]
