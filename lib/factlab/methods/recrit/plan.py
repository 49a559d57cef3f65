"""ReCrit's stages, for a run's plan."""

from collections.abc import Iterator

from factlab.methods.recrit.experiment import VARIANTS
from factlab.planning.stages import QUESTION, Generation, Stage, Training, Work, grading, sources, usual
from factlab.run import Run

_OTHER_ATTITUDES = 3  # opposing, supportive and greedy


def stages(run: Run) -> Iterator[Stage]:
    settings, seeds = run.profile.recrit, len(run.replicates())
    model, training, data = settings.model, settings.training, sources(run, "closed_train")
    if settings.warm_start:
        yield Stage("warm start", [Training(model, settings.warm_start, QUESTION, QUESTION)], data, seeds)

    turns = len(settings.reward.turn_weights)
    variants = len(VARIANTS) if run.profile.world else len(VARIANTS) - 1  # only the world has two options
    trained = variants + 2 * (seeds - 1) if run.full else 1
    grades = grading(run.profile.judges, turns * training.steps * training.rows)
    policy = Training(model, training, QUESTION, turns * training.max_tokens, is_shown=True)
    yield Stage("GRPO", [policy, *grades], data, trained)
    if run.full:
        yield Stage("SFT baseline", [Training(model, settings.sft, QUESTION + training.max_tokens, QUESTION)])

    tests = sources(run, "closed_test")
    models, headline = (trained + seeds + 1, 3 * seeds) if run.full else (2, 2)
    count = models * (len(tests) or 1) + (headline * _OTHER_ATTITUDES if settings.every_attitude else 0)
    yield Stage("tests", dialogues(run, count), tests)


def dialogues(run: Run, tests: float) -> list[Work]:
    settings = run.profile.recrit
    count, limit = tests * settings.questions * settings.samples, settings.training.max_tokens
    turns = [Generation(settings.model, count, prompt, limit) for prompt in (QUESTION, QUESTION + usual(limit))]
    return [*turns, *grading(run.profile.judges, 2 * count)]
