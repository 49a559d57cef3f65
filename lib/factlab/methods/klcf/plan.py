"""KLCF's stages, for a run's plan."""

from collections import Counter
from collections.abc import Iterator

from factlab.methods.klcf.experiment import HEADLINE, RECIPES
from factlab.methods.klcf.offline import judge_settings
from factlab.planning.stages import (
    CLAIM,
    QUESTION,
    Generation,
    Reading,
    Stage,
    Training,
    Work,
    auditing,
    claims_in,
    extracting,
    judging,
    sources,
    usual,
)
from factlab.run import Run


def stages(run: Run) -> Iterator[Stage]:
    yield from _offline(run)
    yield from (stage._replace(not_in="06_klcf_offline") for stage in _online(run))


def _offline(run: Run) -> Iterator[Stage]:
    settings, seeds = run.profile.klcf, len(run.replicates())
    samples, limit = (settings.train_queries + settings.test_queries) * settings.samples, settings.training.max_tokens
    work = [Generation(settings.model, samples, QUESTION, limit), *_audits(run, samples)]
    paraphrases = judging(judge_settings(run).verifier, settings.train_queries * _checklist(run) ** 2 / 2, 2 * CLAIM)
    yield Stage("checklists", [*work, *paraphrases], sources(run, "long_form_train", "long_form_test"), seeds)
    yield Stage("truthfulness model", [Training(settings.model, settings.truthfulness, 2 * CLAIM, 2)], times=seeds)


def _online(run: Run) -> Iterator[Stage]:
    settings, seeds = run.profile.klcf, len(run.replicates())
    model, training, limit = settings.model, settings.training, settings.training.max_tokens
    recipes = [RECIPES[name] for name in (*(RECIPES if run.full else HEADLINE), *HEADLINE * (seeds - 1))]
    rewards = Counter(recipe.reward for recipe in recipes if recipe.trainer == "grpo")
    policy, rollouts = Training(model, training, QUESTION, limit), training.steps * training.rows
    with_checklists, reward = rewards["klcf"] + rewards["p_true"], reward_work(run, rollouts, limit)
    yield Stage("GRPO", [policy._replace(is_shown=True), *reward], times=with_checklists - run.full)
    if run.full:
        yield Stage("GRPO without thinking", [policy._replace(model=settings.plain_model or model), *reward])
        distilled = settings.distilled or model
        if not settings.distilled:
            yield Stage("SFT baseline", [Training(model, settings.sft, QUESTION, QUESTION)])
        searching = [policy._replace(model=distilled), *_audits(run, rollouts), *_preference(run, rollouts, limit)]
        yield Stage("GRPO baselines", searching, times=rewards.total() - with_checklists)
        yield Stage("preference pairs", reward_work(run, settings.train_queries * settings.samples, limit))
        yield Stage("DPO baselines", [Training(distilled, settings.dpo, QUESTION, limit)], times=2)
    tested = len(recipes) + seeds * len(HEADLINE)  # the headline methods are also tested greedily
    yield Stage("tests", long_answers(run, tested * (len(sources(run, "long_form_test")) or 1)))


def reward_work(run: Run, replies: float, limit: float) -> list[Work]:
    judges = judge_settings(run)
    return [
        *extracting(judges, replies, _answer(run, limit)),
        *judging(judges.verifier, replies * _checklist(run), usual(_answer(run, limit))),
        Generation(run.profile.klcf.model, replies * claims_in(_answer(run, limit)), 2 * CLAIM, 1),  # truthfulness
        *_preference(run, replies, limit),
    ]


def long_answers(run: Run, tests: float) -> list[Work]:
    settings = run.profile.klcf
    replies, limit = tests * settings.test_queries * settings.test_samples, settings.training.max_tokens
    wins = judging(settings.win_judge, 2 * replies, _answer(run, limit))
    return [Generation(settings.model, replies, QUESTION, limit), *_audits(run, replies), *wins]


def _audits(run: Run, replies: float) -> list[Work]:
    limit = _answer(run, run.profile.klcf.training.max_tokens)
    return auditing(judge_settings(run), run.profile.search, replies, limit)


def _preference(run: Run, replies: float, limit: float) -> list[Work]:
    name = run.profile.klcf.reward.preference_model
    return [Reading(name, replies, QUESTION + usual(_answer(run, limit)))] if name else []


def _answer(run: Run, limit: float) -> float:
    """Return the most tokens of a reply that are its answer, which alone is judged."""
    return min(limit, run.profile.klcf.reward.longest_answer)


def _checklist(run: Run) -> float:
    """Return the items in a checklist, if half of the samples' claims are supported."""
    settings = run.profile.klcf
    return min(settings.longest_checklist, settings.samples * claims_in(_answer(run, settings.training.max_tokens)) / 2)
