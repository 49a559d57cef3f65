"""KLCF's ablations and baselines, each a few changes to one recipe, and the loop over them and the seeds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import pandas as pd

from factlab.config.method import LongestRequest
from factlab.core.code import code_digest
from factlab.data.tasks import longest_text
from factlab.engines.models import Checkpoint
from factlab.judges.panel import Judges
from factlab.methods.klcf import offline
from factlab.methods.klcf.baselines import IntuitorReward, RetrievalReward
from factlab.methods.klcf.evaluation import evaluate
from factlab.methods.klcf.reward import KLCFReward
from factlab.methods.klcf.training import ranked_pairs, sft_model, training_rows
from factlab.methods.klcf.truthfulness import TruthfulnessModel
from factlab.methods.reward import Reward
from factlab.report.timing import timed
from factlab.run import Run

RewardName = Literal["klcf", "p_true", "factscore", "claim_count", "veriscore", "intuitor"]
_TIMED: tuple[RewardName, ...] = ("klcf", "factscore", "veriscore")
TIMED_TOGETHER = 4


@dataclass(frozen=True)
class Recipe:
    start: Literal["base", "plain_base", "sft"] = "base"  # the recipe of the model that it starts from
    trainer: Literal["none", "grpo", "dpo"] = "grpo"
    reward: RewardName = "klcf"
    changes: dict[str, Any] = field(default_factory=dict)  # to the profile's reward settings

    def applied(self, run: Run) -> Run:
        """Return the run under this recipe's reward settings, and with its start if that is another model."""
        settings = run.profile.klcf
        other = {"sft": settings.distilled, "plain_base": settings.plain_model}.get(self.start)
        start = {"klcf.model": other, "prompts.long_answer_few_shot": None} if other else {}
        return run.changed({"klcf.reward": self.changes, **start})


def _mix(recall: float, precision: float, truth: float) -> dict[str, float]:
    return {"recall_weight": recall, "precision_weight": precision, "truth_weight": truth}


RECIPES = {
    "base": Recipe(trainer="none"),
    "klcf": Recipe(),
    "checklist_only": Recipe(changes=_mix(1 / 3, 2 / 3, 0)),
    "equal_weights": Recipe(changes=_mix(1 / 3, 1 / 3, 1 / 3)),
    "more_recall": Recipe(changes=_mix(0.4, 0.2, 0.4)),
    "no_recall": Recipe(changes=_mix(0, 1 / 3, 2 / 3)),
    "truth_only": Recipe(changes=_mix(0, 0, 1)),
    "uncovered_truth": Recipe(changes={"uncovered_only": True}),
    "grpo_factscore": Recipe(reward="factscore"),
    "p_true": Recipe(reward="p_true", changes=_mix(0, 0, 1)),
    "plain_base": Recipe("plain_base", "none", changes={"thinking": False}),
    "plain_klcf": Recipe("plain_base", changes={"thinking": False}),
    "sft": Recipe("sft", "none"),
    "sft_klcf": Recipe("sft"),
    "sft_grpo_factscore": Recipe("sft", reward="factscore"),
    "sft_claim_count": Recipe("sft", reward="claim_count"),
    "sft_intuitor": Recipe("sft", reward="intuitor"),
    "sft_dpo_factscore": Recipe("sft", "dpo", "factscore"),
    "sft_dpo_klc": Recipe("sft", "dpo"),
}
HEADLINE = ("base", "klcf")
ABLATIONS = (*(name for name in RECIPES if name not in HEADLINE), "cove")


def reward_of(run: Run, recipe: Recipe, judges: Judges | None = None) -> Reward:
    """Build a recipe's reward. Every recipe shares the run's one truthfulness model."""
    settings, start = recipe.applied(run).profile.klcf, offline.starting_model(run)
    judges = judges or offline.judges_of(run)
    if recipe.reward == "intuitor":
        return IntuitorReward(judges)
    if recipe.reward == "klcf" or recipe.reward == "p_true":
        assessor = offline.truthfulness_model(run) if recipe.reward == "klcf" else start
        truthfulness = TruthfulnessModel(run.engine(assessor), run.profile.prompts.true_or_false)
        return KLCFReward(judges, truthfulness, start.tokenizer(), settings.reward)
    return RetrievalReward(judges, run.kb, start.tokenizer(), settings.reward, recipe.reward, settings.full_answer)


def trained_model(run: Run, method: str = "klcf") -> Checkpoint:
    """Return the model of KLCF, or of one of its ablations or baselines. All train on the same queries."""
    recipe, settings = RECIPES[method], run.profile.klcf
    start = sft_model(run) if recipe.start == "sft" else offline.starting_model(recipe.applied(run))
    if recipe.trainer == "none":
        return start
    checklists, reward = offline.checklists(run), reward_of(run, recipe)
    rows = training_rows(recipe.applied(run), checklists)
    if recipe.trainer == "grpo":
        return run.grpo(start, rows, reward, settings.training)
    replies = offline.sample(run, start, [query for query in offline.queries(run, "train") if checklists[query.id]])
    inputs = [rows, replies, code_digest(reward)]
    return run.dpo(
        start, run.store.value("klcf-pairs", 2, inputs, lambda: ranked_pairs(rows, replies, reward)), settings.dpo
    )


def time_rewards(run: Run) -> list[dict[str, Any]]:
    """Time KLCF's reward and two that retrieve, on the same batches of the base model's samples, with no cache."""
    settings, rows, asked = run.profile.klcf, training_rows(run), offline.queries(run, "train")
    drawn = offline.sample(run, offline.starting_model(run), asked)
    replies = {query.text: some for query, some in zip(asked, drawn, strict=True)}
    pairs = [(number, row, reply) for row in rows for number, reply in enumerate(replies[row["question"]])]
    pairs = sorted(pairs, key=lambda pair: pair[0])[: settings.timed_answers + TIMED_TOGETHER]
    batches = [pairs[at : at + TIMED_TOGETHER] for at in range(0, len(pairs), TIMED_TOGETHER)]

    def score(reward: Reward, batch: list[tuple[int, dict[str, Any], str]]) -> None:
        columns: dict[str, Any] = {name: [row[name] for _, row, _ in batch] for name in rows[0]}
        reward([reply for _, _, reply in batch], **columns)

    return timed({name: partial(score, reward) for name, reward in _timed_rewards(run).items()}, batches)[0]


def reward_times(run: Run) -> pd.DataFrame:
    """Return those times, as they were first measured."""
    inputs = [training_rows(run), offline.starting_model(run), run.profile.klcf, code_digest(_timed_rewards(run))]
    times = run.store.value("reward-times", 3, inputs, lambda: time_rewards(run))
    return run.scores("", "reward-time", times, offline.model_name(run))


def _timed_rewards(run: Run) -> dict[str, Reward]:
    return {name: reward_of(run, Recipe(reward=name), offline.judge_settings(run).load(None)) for name in _TIMED}


def run_experiment(run: Run) -> dict[str, pd.DataFrame]:
    """Compare KLCF with its start on every seed, sampled and greedy. A full run adds the first seed's other methods."""
    lists, truthfulness, scores, curves = [], [], [], []
    for each in run.replicates():
        lists.append(offline.checklist_table(each, offline.labelled_claims(each, "train"), offline.checklists(each)))
        truthfulness.append(offline.truthfulness_table(each, offline.truthfulness_model(each)))
        models = {name: trained_model(each, name) for name in (RECIPES if each.full else HEADLINE)}
        for name, model in models.items():
            recipe = RECIPES[name]
            scores.append(evaluate(recipe.applied(each), {name: model}, rival=models[recipe.start]))
            if recipe.trainer == "grpo":
                curves.append(each.curves(name, model, offline.model_name(recipe.applied(each))))
        if each.full:
            scores.append(evaluate(each, {"cove": models["base"]}, cove=True))
        scores.append(evaluate(each, {name: models[name] for name in HEADLINE}, greedy=True))
    parts = {"checklists": lists, "truthfulness": truthfulness, "klcf": scores, "klcf_training": curves}
    return {name: pd.concat(tables) for name, tables in parts.items()} | {"reward_times": reward_times(run)}


def longest_requests(run: Run) -> Iterator[LongestRequest]:
    question = longest_text(run.tasks.long_form("train"), run.tasks.long_form("test"))
    prompt = run.profile.prompts.long_answer.messages(question=question)
    yield LongestRequest(run.profile.klcf.model, prompt, run.profile.klcf.training.max_tokens)
