"""KLCF's experiment: every method's long answers about unseen entities, scored, and the cost of each reward."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import pandas as pd

from factlab.core.metrics import longform_scores
from factlab.core.records import Question
from factlab.core.store import digest
from factlab.engines.base import Request, Sampling, derive_seed
from factlab.engines.models import Checkpoint
from factlab.experiments import klcf_offline as offline
from factlab.experiments.klcf_training import (
    HEADLINE,
    RECIPES,
    reward_inputs,
    reward_of,
    trained_model,
    training_rows,
)
from factlab.experiments.records import generate_records
from factlab.experiments.run import Run
from factlab.experiments.tables import score_table, timed, training_table
from factlab.judges.llm import LlmComparer
from factlab.judges.scoring import score
from factlab.methods.klcf_baselines import chain_of_verification
from factlab.methods.long_answers import parse_long
from factlab.methods.reward import Reward
from factlab.report.longform import win_rate
from factlab.world.encyclopedia import World
from factlab.world.judges import ExactExtractor

TIMED, TIMED_TOGETHER = ("klcf", "factscore", "veriscore"), 4


def answers(
    run: Run, method: str, queries: list[Question], greedy: bool = False, model: Checkpoint | None = None
) -> pd.DataFrame:
    """A row for each of a method's replies to each query. A reply without an answer has an empty one."""
    experiment, recipe = run.profile.klcf, RECIPES["base" if model or method == "cove" else method]
    thinking = recipe.settings(run).thinking
    sampling = Sampling(max_tokens=experiment.training.max_tokens) if greedy else experiment.training.sampling
    asked = [(query, number) for query in queries for number in range(1 if greedy else experiment.test_samples)]
    requests = [
        Request(
            offline.prompt_for(run, query, thinking), sampling, derive_seed("test", run.profile.seed, query.id, number)
        )
        for query, number in asked
    ]
    if method == "cove":
        drafts = [(request, query.topic) for request, (query, _) in zip(requests, asked, strict=True)]
        replies = [parse_long(text, False) for text in _cove(run, drafts, thinking)]
    else:
        completions = run.generate("long-answers", model or trained_model(run, method), requests)
        replies = [parse_long(completion.text if completion else "", thinking) for completion in completions]
    return pd.DataFrame(
        {
            "query": query,
            "id": f"{digest(query.id)[:8]}/{number}",
            "thinking": reply.thinking,
            "answer": reply.answer or "",
        }
        for (query, number), reply in zip(asked, replies, strict=True)
    )


def _cove(run: Run, drafts: list[tuple[Request, str]], thinking: bool) -> list[str]:
    prompts = run.profile.prompts

    def start() -> Callable[[tuple[Request, str]], Awaitable[str]]:
        engine = run.engine()
        return lambda draft: chain_of_verification(engine, prompts, *draft, thinking)

    return [
        text or ""
        for text in generate_records(run.store, "cove", 1, [run.base_model, prompts, thinking], drafts, start)
    ]


def scored(run: Run, given: pd.DataFrame) -> pd.DataFrame:
    """On the world, by its whole truth, which no reward has seen. Elsewhere, by the judges and the knowledge base."""
    topics, full_answer = [query.topic for query in given["query"]], run.profile.klcf.full_answer
    if world := run.world:
        table = pd.DataFrame([_by_truth(world, *pair, full_answer) for pair in zip(given.answer, topics, strict=True)])
    else:
        table = score(given.answer, run.kb, run.judges, topics, full_answer=full_answer).astype(float)
    return table.assign(
        id=given.id,
        group=[query.group for query in given["query"]],
        thinking_words=given.thinking.str.split().str.len(),
        answer_words=given.answer.str.split().str.len(),
    )


def scores(
    run: Run, method: str, dataset: str, queries: list[Question], greedy: bool = False, model: Checkpoint | None = None
) -> pd.DataFrame:
    """With a `model`, `method` is only its name in the table."""
    experiment, given = run.profile.klcf, answers(run, method, queries, greedy, model)
    table = scored(run, given)
    if experiment.win_judge and method not in ("base", "sft"):
        theirs = answers(run, "sft" if method.startswith("sft") else "base", queries, greedy).answer
        verdicts = LlmComparer(experiment.win_judge)([query.text for query in given["query"]], given.answer, theirs)
        table["win_rate"] = [win_rate([pair]) for pair in verdicts]
        table["win_unscored"] = [pair.count(None) / 2 for pair in verdicts]
    return score_table(run, method, dataset + "-greedy" * greedy, table.to_dict("records"))


def _by_truth(world: World, answer: str, topic: str, full_answer: int) -> dict[str, float]:
    """A truth about someone else is padding, and counts as unsupported."""
    [claims] = ExactExtractor()([answer])
    supported = sum(world.is_true(claim) and claim.startswith(f"{topic} ") for claim in claims)
    return longform_scores(supported, len(claims), full_answer)


def time_rewards(run: Run) -> list[dict[str, Any]]:
    """Seconds that each reward takes over the same batches of the base model's samples, with no cache."""
    rows = training_rows(run, run.profile.klcf.reward.thinking)
    asked = offline.queries(run, "train")
    replies = dict(zip((query.text for query in asked), offline.sample(run, run.base_model, asked), strict=True))
    pairs = [(row, replies[row["question"]][n]) for n in range(run.profile.klcf.samples) for row in rows]
    pairs = pairs[: run.profile.klcf.timed_answers + TIMED_TOGETHER]
    batches = [pairs[at : at + TIMED_TOGETHER] for at in range(0, len(pairs), TIMED_TOGETHER)]

    def reward(method: Reward, batch: list[tuple[dict[str, Any], str]]) -> None:
        columns: dict[str, Any] = {name: [row[name] for row, _ in batch] for name in rows[0]}
        method([reply for _, reply in batch], **columns)

    rewards = {name: partial(reward, reward_of(run, name, run.profile.judges.load(None))) for name in TIMED}
    return timed(rewards, batches)[0]


def reward_times(run: Run) -> pd.DataFrame:
    inputs = [training_rows(run, True), run.base_model, run.profile.klcf, [reward_inputs(run, name) for name in TIMED]]
    return score_table(run, "", "reward-time", run.store.value("reward-times", 2, inputs, lambda: time_rewards(run)))


def tables(run: Run) -> dict[str, pd.DataFrame]:
    """Every seed's headline comparison, sampled and greedy, and in a full run the first seed's other methods."""
    run, results, curves = run.of("klcf"), [], []
    for each in run.replicates():
        methods = [*RECIPES, "cove"] if each.full else list(HEADLINE)
        for dataset, queries in each.tasks.long_form("test").items():
            queries = queries[: each.profile.klcf.test_queries]
            results += [scores(each, method, dataset, queries) for method in methods]
            results += [scores(each, method, dataset, queries, greedy=True) for method in HEADLINE]
        trained = [method for method in methods if method in RECIPES and RECIPES[method].trainer == "grpo"]
        curves += [training_table(each, method, trained_model(each, method)) for method in trained]
    return {"klcf": pd.concat(results), "klcf_training": pd.concat(curves), "reward_times": reward_times(run)}
