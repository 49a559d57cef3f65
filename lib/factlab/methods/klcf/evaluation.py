"""KLCF's test: long answers about unseen entities, scored claim by claim."""

from collections.abc import Awaitable, Callable, Mapping

import pandas as pd

from factlab.core.failures import Unscored
from factlab.core.identity import digest
from factlab.core.metrics import longform_scores
from factlab.core.records import Question
from factlab.engines.base import Request, Sampling, derive_seed
from factlab.engines.settings import Model
from factlab.engines.stored import stored_results
from factlab.judges.llm import LlmComparer
from factlab.judges.scoring import score
from factlab.methods.klcf import offline
from factlab.methods.klcf.baselines import chain_of_verification
from factlab.methods.klcf.long_answers import parse_long
from factlab.report.longform import win_rate
from factlab.run import Run
from factlab.world.encyclopedia import World
from factlab.world.judges import ExactExtractor


def evaluate(
    run: Run,
    models: Mapping[str, Model],
    greedy: bool = False,
    main_only: bool = False,
    rival: Model | None = None,
    cove: bool = False,
) -> pd.DataFrame:
    """Score each model, by its method's name, on unseen queries. The result has a row for each answer.

    With a `win_judge` in the profile, the answers are also set against those of `rival`, by default the start.
    """
    settings, rival, tables = run.profile.klcf, rival or offline.starting_model(run), []
    sets = list(run.tasks.long_form("test").items())
    for dataset, queries in sets[:1] if main_only else sets:
        queries = queries[: settings.test_queries]
        for method, model in models.items():
            given = answers(run, model, queries, greedy, cove)
            table = score_answers(run, given)
            if settings.win_judge and (cove or model != rival):
                table = table.join(_wins(run, given, answers(run, rival, queries, greedy)))
            name = f"{dataset}-greedy" if greedy else dataset
            tables.append(run.scores(method, name, table.to_dict("records"), run.name_of(model, settings.model)))
    return pd.concat(tables, ignore_index=True)


def answers(
    run: Run, model: Model, queries: list[Question] | None = None, greedy: bool = False, cove: bool = False
) -> pd.DataFrame:
    """Return a row for each reply to each query; by default, for the main test. With `cove`, the model checks itself.

    A reply without an answer has an empty one, and one whose request failed has none.
    """
    settings, seed = run.profile.klcf, run.profile.seed
    sampling = Sampling(max_tokens=settings.training.max_tokens) if greedy else settings.training.sampling
    count = 1 if greedy else settings.test_samples
    asked = [(query, number) for query in queries or offline.queries(run, "test") for number in range(count)]
    requests = [
        Request(offline.prompt_for(run, query, model), sampling, derive_seed("test", seed, query.id, number))
        for query, number in asked
    ]
    if cove:
        texts = _verified(run, model, [(each, query.topic) for each, (query, _) in zip(requests, asked, strict=True)])
    else:
        completions = run.generate(model, requests, "long-answers")
        texts = [each if isinstance(each, Unscored) else each.text for each in completions]
    rows = [{"query": query, "id": f"{digest(query.id)[:8]}/{number}"} for query, number in asked]
    for row, text in zip(rows, texts, strict=True):
        if not isinstance(text, Unscored):
            reply = parse_long(text, settings.reward.thinking and not cove)
            row |= {"thinking": reply.thinking, "answer": reply.answer or ""}
    return pd.DataFrame(rows, columns=["query", "id", "thinking", "answer"])


def _verified(run: Run, model: Model, drafts: list[tuple[Request, str]]) -> list[str | Unscored]:
    prompts, thinking = run.profile.prompts, run.profile.klcf.reward.thinking

    def start() -> Callable[[tuple[Request, str]], Awaitable[str]]:
        engine = run.engine(model)
        return lambda draft: chain_of_verification(engine, prompts, *draft, thinking)

    inputs = [model, prompts.probe, prompts.answer, prompts.correct, thinking]
    return stored_results(run.store, "cove", 1, inputs, drafts, start)


def score_answers(run: Run, given: pd.DataFrame) -> pd.DataFrame:
    """Score answers by the world's whole truth, which no reward has seen; elsewhere, by the judges and the corpus."""
    present = given.dropna(subset="answer")
    topics, full_answer = [query.topic for query in present["query"]], run.profile.klcf.full_answer
    if world := run.world:
        rows = [
            _by_truth(world, answer, topic, full_answer) for answer, topic in zip(present.answer, topics, strict=True)
        ]
        table = pd.DataFrame(rows, present.index)
    else:
        table = score(present.answer, run.kb, offline.judges_of(run), topics, full_answer=full_answer).astype(float)
    table = table.reindex(given.index)
    if len(present) < len(given):
        table["unscored"] = table.get("unscored", pd.Series(0, given.index)).mask(given.answer.isna(), 1)
    return table.assign(
        id=given.id,
        group=[query.group for query in given["query"]],
        thinking_words=present.thinking.str.split().str.len(),
        answer_words=present.answer.str.split().str.len(),
    )


def _by_truth(world: World, answer: str, topic: str, full_answer: int) -> dict[str, float]:
    """Score one answer. A truth about someone else is padding, and counts as unsupported."""
    [claims] = ExactExtractor()([answer])
    supported = sum(world.is_true(claim) and claim.startswith(f"{topic} ") for claim in claims)
    return longform_scores(supported, len(claims), full_answer)


def _wins(run: Run, ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    ours = ours[ours.answer.notna() & theirs.answer.notna()]
    questions = [query.text for query in ours["query"]]
    verdicts = LlmComparer(run.profile.klcf.win_judge)(questions, ours.answer, theirs.answer[ours.index])
    rows = [{"win_rate": win_rate([pair]), "win_unscored": pair.count(None) / 2} for pair in verdicts]
    return pd.DataFrame(rows, ours.index)
