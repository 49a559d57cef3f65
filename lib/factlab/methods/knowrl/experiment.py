"""KnowRL's ablations and baselines, and the loop over them and the seeds."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from factlab.config.method import LongestRequest
from factlab.core.prompts import Messages
from factlab.core.records import Question
from factlab.data.tasks import longest_text
from factlab.engines.models import Checkpoint
from factlab.judges.scoring import audit
from factlab.methods.examples import preference_pair
from factlab.methods.knowrl.evaluation import evaluate, over_training, skills
from factlab.methods.knowrl.reward import KnowRLReward
from factlab.methods.knowrl.training import (
    gold_reply,
    knowledge_base,
    prompt_for,
    samples,
    starting_model,
    training_questions,
    training_rows,
)
from factlab.methods.replies import parse_reply
from factlab.run import Run

_UNGRADED = {"correct": 0, "refusal": 0, "incorrect": 0}
VARIANTS: dict[str, dict[str, Any]] = {  # changes to the profile's section
    "knowrl": {},
    "refusal_penalised": {"reward.refusal": -1},
    "no_fact_term": {"reward.fact_weight": 0},
    "format_and_fact": {"reward": _UNGRADED},
    "format_only": {"reward": _UNGRADED | {"fact_weight": 0}},
    "code_formula": {"reward.formula": "code"},
    "entropy_bonus": {"training.entropy": 0.01},
    "dapo": {"training.loss": "dapo"},
    "bnpo": {"training.loss": "bnpo"},
    "dr_grpo": {"training.loss": "dr_grpo"},
    "truthrl": {"reward": {"correct": 1, "refusal": 0, "incorrect": -1, "format_weight": 0, "fact_weight": 0}},
}
HEADLINE = ("base", "knowrl")
ABLATIONS = (*(name for name in VARIANTS if name not in HEADLINE), "sft", "dpo", "facttune_fs")


def trained_model(run: Run, method: str = "knowrl") -> Checkpoint:
    """Return the model of KnowRL, or of one of its ablations or baselines."""
    settings, start = run.profile.knowrl, starting_model(run)
    if method == "base":
        return start
    if method == "sft":
        return run.sft(start, [(prompt_for(run, q), gold_reply(q)) for q in training_questions(run)], settings.sft)
    if method in ("dpo", "facttune_fs"):
        return run.dpo(start, _pairs(run, method), settings.dpo)
    settings = settings.changed(VARIANTS[method])
    reward = KnowRLReward(run.judges, knowledge_base(run), settings.reward)
    return run.grpo(start, training_rows(run), reward, settings.training)


def _pairs(run: Run, method: str) -> list[tuple[Messages, str, str]]:
    settings, pairs = run.profile.knowrl, []
    questions = training_questions(run)[: settings.dpo.steps * settings.dpo.batch]
    for question, drawn in zip(questions, samples(run, questions, settings.training.rollouts), strict=True):
        replies = [reply for reply in drawn if reply is not None]
        if pair := _gold_pair(question, replies) if method == "dpo" else _most_factual_pair(run, question, replies):
            pairs.append((prompt_for(run, question), *pair))
    return pairs


def _gold_pair(question: Question, replies: list[str]) -> tuple[str, str] | None:
    """Prefer the gold trace to a sample."""
    return next(((gold_reply(question), reply) for reply in replies if reply != gold_reply(question)), None)


def _most_factual_pair(run: Run, question: Question, replies: list[str]) -> tuple[str, str] | None:
    """Rank samples by the share of their facts that hold, as FactTune-FS does."""
    thoughts = [parse_reply(reply).thinking for reply in replies]
    audits = audit(thoughts, knowledge_base(run), run.judges, [question.topic] * len(replies))
    checked = [each.supported for each in audits]
    return preference_pair(replies, [sum(facts) / len(facts) if facts else None for facts in checked])


def run_experiment(run: Run) -> dict[str, pd.DataFrame]:
    """Compare KnowRL with its start on every seed. A full run adds the first seed's ablations, and sampled tests."""
    scores, curves, skilled = [], [], []
    for each in run.replicates():
        models = {name: trained_model(each, name) for name in ([*HEADLINE, *ABLATIONS] if each.full else HEADLINE)}
        scores.append(evaluate(each, models))
        if run.full:
            scores.append(evaluate(each, {name: models[name] for name in HEADLINE}, sampled=True))
        curves += [each.curves(name, model) for name, model in models.items() if name in VARIANTS]
        skilled.append(skills(each, models))
    return {
        "knowrl": pd.concat(scores),
        "knowrl_training": pd.concat(curves),
        "knowrl_skills": pd.concat(skilled),
        "knowrl_steps": over_training(run, starting_model(run), trained_model(run)),
    }


def longest_requests(run: Run) -> Iterator[LongestRequest]:
    question = longest_text(run.tasks.one_hop("train"), run.tasks.one_hop("test"))
    prompt = run.profile.prompts.answer.messages(question=question)
    yield LongestRequest(None, prompt, run.profile.knowrl.training.max_tokens)
