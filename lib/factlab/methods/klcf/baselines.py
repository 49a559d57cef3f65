"""The methods that KLCF is compared with. P(True) is `KLCFReward` with an untrained truthfulness model alone."""

import asyncio
import math
from typing import Any, Literal

from factlab.core.metrics import longform_scores
from factlab.core.prompts import Messages
from factlab.core.records import Passage, show_passages
from factlab.core.sentences import split_sentences
from factlab.engines.base import Completion, Engine, Request, Sampling
from factlab.engines.chat import asks_for_thinking
from factlab.judges.panel import Judges
from factlab.judges.scoring import audit
from factlab.knowledge.base import KnowledgeBase
from factlab.methods.klcf.long_answers import KLCFSettings, LongAnswerReward, parse_long
from factlab.methods.replies import parse_reply
from factlab.methods.reward import Reward, Terms

Formula = Literal["factscore", "claim_count", "veriscore"]


class RetrievalReward(LongAnswerReward):
    """A fact term from searching for every claim of every rollout, and verifying it."""

    def __init__(
        self,
        judges: Judges,
        kb: KnowledgeBase,
        tokenizer: Any,
        settings: KLCFSettings,
        formula: Formula,
        full_answer: int,
    ) -> None:
        super().__init__(judges, tokenizer, settings)
        self.kb, self.formula, self.full_answer = kb, formula, full_answer

    def fact_terms(self, answers: list[str], /, **columns: Any) -> list[Terms]:
        passages = 10 if self.formula == "veriscore" else 5
        audits = audit(answers, self.kb, self.judges.support_only(), columns.get("topic"), passages)
        return [self._terms(each.supported) for each in audits]

    def _terms(self, supported: list[bool] | None) -> Terms:
        if supported is None:
            return {"claims": None, "fact": None}
        scores = longform_scores(sum(supported), len(supported), self.full_answer)
        fact = {
            "factscore": scores["precision"],
            "claim_count": (scores["precision"] + scores[f"recall@{self.full_answer}"]) / 2,
            "veriscore": scores[f"f1@{self.full_answer}"],
        }[self.formula]
        return {"claims": len(supported), "fact": fact}


def self_certainty(logits: Any) -> float:
    """Return the mean, over a reply's tokens, of KL(uniform || the next-token distribution)."""
    return -logits.float().log_softmax(-1).mean().item() - math.log(logits.shape[-1])


def with_certainty(prompts: list[Any], trainer: Any) -> dict[str, Any]:
    """Sample one reply to each prompt, and add the policy's `certainty` of it as a column for the reward."""
    import torch

    from factlab.training.rollouts import one_turn

    batch, policy = one_turn(prompts, trainer), trainer.model
    rollouts = list(zip(map(tuple, batch["prompt_ids"]), map(tuple, batch["completion_ids"]), strict=True))
    certainty = {}
    with torch.no_grad():
        for context, ids in dict.fromkeys(rollouts):
            tokens = torch.tensor([context + ids[:-1]], device=trainer.accelerator.device)
            certainty[context, ids] = self_certainty(policy(tokens, logits_to_keep=len(ids)).logits)
    return batch | {"certainty": [certainty[rollout] for rollout in rollouts]}


class IntuitorReward(Reward):
    """The policy's own certainty, and nothing else."""

    rollouts = staticmethod(with_certainty)

    def terms(self, replies: list[str], **columns: Any) -> list[Terms]:
        return [{"total": certainty} for certainty in columns["certainty"]]


async def chain_of_verification(engine: Engine, prompts: Any, draft: Request, topic: str, thinking: bool) -> str:
    """CoVe: draft, ask a question about each sentence, answer it without the draft, and rewrite it to agree."""
    careful = Sampling(max_tokens=draft.sampling.max_tokens)

    async def ask(prompt: Messages) -> Completion:
        return await engine.generate(Request(prompt, careful, thinking=asks_for_thinking(prompt)))

    async def test(sentence: str) -> Passage:
        question = await ask(prompts.probe.messages(claim=sentence))
        return Passage(
            "", topic, parse_reply((await ask(prompts.answer.messages(question=question.text))).text).thinking
        )

    sentences = split_sentences(parse_long((await engine.generate(draft)).text, thinking).answer or "")
    findings = show_passages(await asyncio.gather(*map(test, sentences)))
    edits = await asyncio.gather(*(ask(prompts.correct.messages(passages=findings, text=text)) for text in sentences))
    # One sentence is asked for and one is kept, since a small model drops or adds some in a longer text.
    return " ".join(sentence for edit in edits for sentence in split_sentences(edit.text)[:1])
