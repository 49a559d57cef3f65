"""CheckRLM's stages, for a run's plan."""

from collections.abc import Iterator

from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model, Server
from factlab.judges.llm import LlmSettings
from factlab.methods.checkrlm.checker import warm_start
from factlab.methods.checkrlm.defaults import model_of
from factlab.methods.checkrlm.experiment import HEADLINE, MIXES, variants
from factlab.methods.checkrlm.lessons import REPAIRS_PER_SEARCH
from factlab.methods.checkrlm.loop import METHODS
from factlab.methods.checkrlm.preferences import UNITS
from factlab.planning.stages import (
    QUESTION,
    TOKENS_PER_WORD,
    Generation,
    Stage,
    Training,
    Work,
    indexing,
    judging,
    passage_tokens,
    searching,
    sources,
    usual,
)
from factlab.run import Run

_PARAGRAPH = 200  # the most tokens that the checker is taken to read and write again at once


def stages(run: Run) -> Iterator[Stage]:
    settings, seeds = run.profile.checkrlm, len(run.replicates())
    checker, tests = named_checker(run), sources(run, "multi_hop")
    if (teaching := warm_start(run)) and isinstance(checker, Checkpoint | None):
        lessons = Training(checker, teaching, _evidence(run) / REPAIRS_PER_SEARCH, _paragraph(run))
        yield Stage("checker's warm start", [lessons], sources(run, "one_hop_test"), seeds)

    asked = settings.questions + max(len(tests) - 1, 0) * (settings.other_questions or settings.questions)
    ways = len(HEADLINE) * seeds + (len(METHODS) - len(HEADLINE) + len(variants(run)) if run.full else 0)
    gated = judging(run.profile.judges.verifier, asked * usual(settings.loop.max_checks)) if run.full else []
    yield Stage("tests", [*reasoning(run, checker, ways * asked), *gated], tests)
    if run.full and settings.dense:
        yield indexing(run, settings.dense)._replace(name="second index")

    is_served = isinstance(checker, Server)
    if settings.dpo_checker or not is_served:
        checker, mixes = settings.dpo_checker if is_served else checker, len(MIXES) if run.full else 1
        assert not isinstance(checker, Server)
        yield Stage("preference pairs", _pairs(run, checker), sources(run, "multi_hop_train"))
        dpo = Training(checker, settings.dpo, _evidence(run), _paragraph(run), is_shown=True)
        yield Stage("DPO", [dpo], times=mixes)
        yield Stage("tests after DPO", reasoning(run, checker, (mixes + is_served) * asked))


def named_checker(run: Run) -> Model | None:
    """Return the checker that the settings name, or None for the profile's model, which may not be built yet."""
    return model_of(checker) if (checker := run.profile.checkrlm.checker) else None


def reasoning(run: Run, checker: Model | None, questions: float) -> list[Work]:
    """Return the work of answering questions, each with half of the checks that it may have."""
    settings = run.profile.checkrlm
    loop, checks = settings.loop, questions * usual(settings.loop.max_checks)
    return [
        Generation(settings.reasoner, questions, QUESTION, loop.reasoning.max_tokens + loop.answer_tokens),
        Generation(checker, checks, _evidence(run), 2 * _paragraph(run)),
        *searching(run.profile.search, checks * loop.k),
    ]


def _pairs(run: Run, checker: Model | None) -> list[Work]:
    settings, judges = run.profile.checkrlm, run.profile.judges
    units, samples = settings.preference_questions * UNITS, len(settings.grid)
    annotator = settings.annotator or next((judge for _, judge in judges if isinstance(judge, LlmSettings)), None)
    return [
        Generation(settings.reasoner, units, QUESTION, _paragraph(run)),
        Generation(checker, units * samples, _evidence(run) / samples, 2 * _paragraph(run)),
        *judging(annotator or judges.verifier, 2 * units, _evidence(run) + samples * usual(_paragraph(run))),
    ]


def _evidence(run: Run) -> float:
    """Return the tokens in a request for a correction: a paragraph, and passages for two queries."""
    loop = run.profile.checkrlm.loop
    return _paragraph(run) + min(passage_tokens(run.profile.search, 2 * loop.k), TOKENS_PER_WORD * loop.evidence_words)


def _paragraph(run: Run) -> float:
    return min(_PARAGRAPH, run.profile.checkrlm.loop.checking.max_tokens)
