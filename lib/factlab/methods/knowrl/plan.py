"""KnowRL's stages, for a run's plan."""

from collections.abc import Iterator

from factlab.methods.knowrl.evaluation import SAMPLED_RUNS
from factlab.methods.knowrl.experiment import ABLATIONS, HEADLINE, VARIANTS
from factlab.planning.stages import QUESTION, Generation, Stage, Training, Work, auditing, grading, indexing, sources
from factlab.run import Run


def stages(run: Run) -> Iterator[Stage]:
    settings, seeds = run.profile.knowrl, len(run.replicates())
    training, data = settings.training, sources(run, "one_hop_train")
    if settings.search:
        yield indexing(run, settings.search, whole=False)._replace(name="index its articles")
    if settings.warm_start:
        yield Stage("warm start", [Training(None, settings.warm_start, QUESTION, QUESTION)], data, seeds)

    reward = reward_work(run, training.steps * training.rows, training.max_tokens)
    grpo = [Training(None, training, QUESTION, training.max_tokens, is_shown=True), *reward]
    yield Stage("GRPO", grpo, data, seeds + (len(VARIANTS) - 1 if run.full else 0))
    if run.full:
        samples = settings.dpo.steps * settings.dpo.batch * training.rollouts
        pairs = auditing(run.profile.judges, settings.search or run.profile.search, samples, training.max_tokens)
        yield Stage("SFT baseline", [Training(None, settings.sft, QUESTION, QUESTION)])
        yield Stage("preference pairs", [Generation(None, samples, QUESTION, training.max_tokens), *pairs])
        yield Stage("DPO baselines", [Training(None, settings.dpo, QUESTION, training.max_tokens)], times=2)

    tests, skills = sources(run, "one_hop_test", "one_hop_others"), sources(run, "skills")
    models = seeds * len(HEADLINE) + (len(ABLATIONS) if run.full else 0)
    kept = training.steps // training.keep_every if training.keep_every else 0
    sampled = seeds * len(HEADLINE) * SAMPLED_RUNS if run.full else 0
    yield Stage("tests", answering(run, models * (len(tests) or 1) + kept + sampled), tests)
    other_skills = answering(run, models * (len(skills) or 1), settings.skill_tokens)
    yield Stage("other skills", other_skills, skills or sources(run, "multi_hop"))


def reward_work(run: Run, replies: float, limit: float) -> list[Work]:
    settings, judges = run.profile.knowrl, run.profile.judges
    facts = auditing(judges, settings.search or run.profile.search, replies, limit, settings.reward.passages)
    return [*grading(judges, replies), *facts]


def answering(run: Run, tests: float, limit: int | None = None) -> list[Work]:
    settings = run.profile.knowrl
    replies = tests * settings.questions
    writing = Generation(None, replies, QUESTION, limit or settings.decoding.max_tokens)
    return [writing, *grading(run.profile.judges, replies)]
