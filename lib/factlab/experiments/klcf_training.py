"""KLCF, its ablations and its trained baselines, each as a few changes to one recipe."""

import random
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, cast

from factlab.core.sentences import split_sentences
from factlab.core.store import fingerprint
from factlab.engines.models import Checkpoint
from factlab.experiments import klcf_offline as offline
from factlab.experiments.jobs import Job
from factlab.experiments.run import Run
from factlab.judges.panel import Judges
from factlab.methods.klcf import KLCFReward
from factlab.methods.klcf_baselines import IntuitorReward, RetrievalReward, preference_pair
from factlab.methods.klcf_offline import TruthfulnessModel
from factlab.methods.long_answers import KLCFSettings
from factlab.methods.reward import Reward
from factlab.world.lessons import PONDER, THINK_ANSWER


@dataclass(frozen=True)
class Recipe:
    start: Literal["base", "sft"] = "base"
    trainer: Literal["none", "grpo", "dpo"] = "grpo"
    reward: Literal["klcf", "p_true", "factscore", "claim_count", "veriscore", "intuitor"] = "klcf"
    changes: dict[str, Any] = field(default_factory=dict)  # to the profile's reward settings

    def settings(self, run: Run) -> KLCFSettings:
        return run.profile.klcf.reward.model_copy(update=self.changes)


def _mix(recall: float, precision: float, truth: float) -> dict[str, float]:
    return {"recall_weight": recall, "precision_weight": precision, "truth_weight": truth}


HEADLINE = {"base": Recipe(trainer="none"), "klcf": Recipe()}
RECIPES = HEADLINE | {
    "checklist_only": Recipe(changes=_mix(1 / 3, 2 / 3, 0)),
    "equal_weights": Recipe(changes=_mix(1 / 3, 1 / 3, 1 / 3)),
    "more_recall": Recipe(changes=_mix(0.4, 0.2, 0.4)),
    "no_recall": Recipe(changes=_mix(0, 1 / 3, 2 / 3)),
    "truth_only": Recipe(changes=_mix(0, 0, 1)),
    "uncovered_truth": Recipe(changes={"uncovered_only": True}),
    "grpo_factscore": Recipe(reward="factscore"),
    "p_true": Recipe(reward="p_true", changes=_mix(0, 0, 1)),
    "plain_base": Recipe(trainer="none", changes={"thinking": False}),
    "plain_klcf": Recipe(changes={"thinking": False}),
    "sft": Recipe("sft", "none"),
    "sft_klcf": Recipe("sft"),
    "sft_grpo_factscore": Recipe("sft", reward="factscore"),
    "sft_claim_count": Recipe("sft", reward="claim_count"),
    "sft_intuitor": Recipe("sft", reward="intuitor"),
    "sft_dpo_factscore": Recipe("sft", "dpo", "factscore"),
    "sft_dpo_klc": Recipe("sft", "dpo"),
}
SFT_SENTENCES = 3


def sft_model(run: Run) -> Checkpoint:
    """The base model, trained on answers made of sentences from the best passages for each training query."""
    experiment, rng, examples = run.profile.klcf, random.Random(run.profile.seed), []
    asked = offline.queries(run, "train")
    for query, found in zip(asked, run.kb.search([query.topic or query.text for query in asked], 3), strict=True):
        own = sorted((passage for passage in found if passage.title == found[0].title), key=lambda passage: passage.id)
        if sentences := [sentence for passage in own for sentence in split_sentences(passage.text)]:
            kept = sorted(rng.sample(range(len(sentences)), min(SFT_SENTENCES, len(sentences))))
            reply = " ".join(sentences[at] for at in kept)
            if experiment.reward.thinking:
                reply = THINK_ANSWER.format(PONDER.format(query.topic or "this"), reply)
            examples.append((offline.prompt_for(run, query, experiment.reward.thinking), reply))
    return run.train("klcf-sft", 2, Job(start=run.base_model, settings=experiment.sft, rows=examples))


def training_rows(run: Run, thinking: bool) -> list[dict[str, Any]]:
    """Every method trains on the same queries: those with a checklist."""
    pairs = zip(offline.queries(run, "train"), offline.checklists(run), strict=True)
    return [
        {
            "prompt": offline.prompt_for(run, query, thinking),
            "question": query.text,
            "topic": query.topic,
            "checklist": items,
        }
        for query, items in pairs
        if items
    ]


def reward_of(run: Run, method: str, judges: Judges | None = None) -> Reward:
    recipe = _recipe(method)
    settings, tokenizer, judges = recipe.settings(run), run.tokenizer, judges or run.judges
    if recipe.reward == "intuitor":
        return IntuitorReward(judges, tokenizer)
    if recipe.reward == "klcf" or recipe.reward == "p_true":
        truthfulness = TruthfulnessModel(run.engine(_assessor(run, recipe)), run.profile.prompts.true_or_false)
        return KLCFReward(judges, truthfulness, tokenizer, settings)
    return RetrievalReward(judges, run.kb, tokenizer, settings, recipe.reward, run.profile.klcf.full_answer)


def _recipe(method: str) -> Recipe:
    """By a method's name, or by that of a reward alone."""
    return RECIPES.get(method) or Recipe(reward=cast(Any, method))


def _assessor(run: Run, recipe: Recipe) -> Checkpoint:
    return offline.truthfulness_model(run) if recipe.reward == "klcf" else run.base_model


def reward_inputs(run: Run, method: str) -> list[Any]:
    """All that the reward depends on."""
    recipe = _recipe(method)
    settings, prompt = recipe.settings(run), run.profile.prompts.true_or_false
    preference = settings.preference_model and fingerprint(settings.preference_model)
    return [
        recipe.reward,
        settings,
        preference,
        _assessor(run, recipe),
        prompt,
        [run.judges.extractor, run.judges.verifier],
        run.kb,
        run.profile.klcf.full_answer,
    ]


def trained_model(run: Run, method: str = "klcf") -> Checkpoint:
    recipe, experiment = RECIPES[method], run.profile.klcf
    start = sft_model(run) if recipe.start == "sft" else run.base_model
    if recipe.trainer == "none":
        return start
    rows, inputs = training_rows(run, recipe.settings(run).thinking), reward_inputs(run, method)
    if recipe.trainer == "grpo":
        job = Job(start=start, settings=experiment.training, rows=rows, reward=("klcf_training", method))
        return run.train("klcf", 2, job, inputs)
    listed = zip(offline.queries(run, "train"), offline.checklists(run), strict=True)
    replies = offline.sample(run, start, [query for query, items in listed if items])
    pairs = run.store.value(
        "klcf-pairs", 1, [rows, inputs, replies], lambda: _pairs(rows, replies, reward_of(run, method))
    )
    return run.train("klcf-dpo", 2, Job(start=start, settings=experiment.dpo, rows=pairs))


def _pairs(rows: list[dict[str, Any]], replies: list[list[str]], reward: Callable[..., Any]) -> list[Any]:
    pairs = []
    for row, some in zip(rows, replies, strict=True):
        if pair := preference_pair(some, reward(some, **{name: [value] * len(some) for name, value in row.items()})):
            pairs.append((row["prompt"], *pair))
    if not pairs:
        raise ValueError("every query's samples tie, so DPO has no pairs; raise klcf.samples")
    return pairs
