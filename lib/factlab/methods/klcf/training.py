"""What KLCF and its baselines train on."""

import random
from collections.abc import Callable
from typing import Any

from factlab.core.prompts import Messages
from factlab.core.sentences import split_sentences
from factlab.engines.models import Checkpoint
from factlab.methods.examples import preference_pair
from factlab.methods.klcf import offline
from factlab.run import Run
from factlab.world.lessons import PONDER, THINK_ANSWER

SFT_SENTENCES = 3


def training_rows(run: Run, checklists: offline.Checklists | None = None) -> list[dict[str, Any]]:
    """Return a row for each query that has a checklist: its `prompt`, `question`, `topic` and `checklist`."""
    checklists = offline.checklists(run) if checklists is None else checklists
    return [
        {"prompt": offline.prompt_for(run, query), "question": query.text, "topic": query.topic, "checklist": items}
        for query in offline.queries(run, "train")
        if (items := checklists.get(query.id))
    ]


def sft_model(run: Run) -> Checkpoint:
    """Return the profile's distilled model, or else train the base model on sentences from each query's passages."""
    settings, rng, examples = run.profile.klcf, random.Random(run.profile.seed), []
    if settings.distilled:
        return settings.distilled
    asked = offline.queries(run, "train")
    for query, found in zip(asked, run.kb.search([query.topic or query.text for query in asked], 3), strict=True):
        own = sorted((passage for passage in found if passage.title == found[0].title), key=lambda passage: passage.id)
        if sentences := [sentence for passage in own for sentence in split_sentences(passage.text)]:
            kept = sorted(rng.sample(range(len(sentences)), min(SFT_SENTENCES, len(sentences))))
            reply = " ".join(sentences[at] for at in kept)
            if settings.reward.thinking:
                reply = THINK_ANSWER.format(PONDER.format(query.topic or "this"), reply)
            examples.append((offline.prompt_for(run, query), reply))
    return run.sft(offline.starting_model(run), examples, settings.sft)


def ranked_pairs(
    rows: list[dict[str, Any]], replies: list[list[str]], reward: Callable[..., Any]
) -> list[tuple[Messages, str, str]]:
    """Pair the best and the worst of each row's replies, as a reward ranks them."""
    pairs = []
    for row, some in zip(rows, replies, strict=True):
        columns = {name: [value] * len(some) for name, value in row.items()}
        if pair := preference_pair(some, reward(some, **columns)):
            pairs.append((row["prompt"], *pair))
    if not pairs:
        raise ValueError("every query's samples tie, so DPO has no pairs; raise klcf.samples")
    return pairs
