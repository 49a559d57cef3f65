"""CheckRLM's checker: its warm start, and its preference pairs for DPO."""

from collections.abc import Awaitable, Callable
from itertools import islice
from typing import Any, NamedTuple

from factlab.core.failures import Unscored
from factlab.core.prompts import Messages
from factlab.data.tasks import main_set
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Model
from factlab.engines.stored import stored_results
from factlab.judges.llm import LlmRanker, LlmSettings
from factlab.methods.checkrlm import preferences
from factlab.methods.checkrlm.lessons import CheckerLessons
from factlab.methods.checkrlm.loop import CheckRLM
from factlab.methods.checkrlm.settings import CheckRLMPrompts
from factlab.methods.checkrlm.shipped import SHIPPED
from factlab.run import Run
from factlab.training.settings import SftSettings


class Preference(NamedTuple):
    task: preferences.Task
    prompt: Messages
    chosen: str
    rejected: str


def reasoner(run: Run) -> Model:
    return run.profile.checkrlm.reasoner or run.base_model


def untrained_checker(run: Run) -> Model:
    return run.profile.checkrlm.checker or run.base_model


def can_train_checker(run: Run) -> bool:
    """Tell whether the checker's weights are at hand, as those on a server are not."""
    return isinstance(run.profile.checkrlm.checker, Checkpoint | None)


def warm_start(run: Run) -> SftSettings | None:
    """Return how the checker learns from the corpus, unless it is on a server or has learnt already."""
    settings = run.profile.checkrlm
    return settings.warm_start if can_train_checker(run) and settings.checker != SHIPPED else None


def starting_checker(run: Run) -> Model:
    """Return the checker, taught from the corpus first if the profile asks and it can be trained."""
    settings, start = warm_start(run), untrained_checker(run)
    if not settings or not isinstance(start, Checkpoint):
        return start

    def train() -> Checkpoint:
        return run.sft(start, islice(checker_lessons(run), settings.steps * settings.batch), settings)

    return run.remember("starting checker", [start, settings, run.kb, own_prompts(run), run.profile.seed], train)


def checker_lessons(run: Run) -> CheckerLessons:
    """Make lessons from the corpus, without the tests' articles."""
    return CheckerLessons(run.kb, run.profile.prompts, set(run.tasks.tested_titles()), run.profile.seed)


def solver(run: Run, checker: Model, reasoning: Model | None = None) -> CheckRLM:
    """Set the loop up with the run's corpus, prompts and settings."""
    engines = run.engine(reasoning or reasoner(run)), run.engine(checker)
    return CheckRLM(*engines, run.kb, run.profile.prompts, run.profile.checkrlm.loop, run.judges)


def own_prompts(run: Run) -> dict[str, Any]:
    return run.profile.prompts.model_dump(include=set(CheckRLMPrompts.model_fields))


def preference_pairs(run: Run, checker: Model) -> list[Preference]:
    """Run the loop on training questions, and pair the checker's best and worst samples. An LLM judge also ranks."""
    settings = run.profile.checkrlm
    judges = (LlmSettings(model=judge.model) for _, judge in run.profile.judges if isinstance(judge, LlmSettings))
    annotator = settings.annotator or next(judges, None)
    questions = [question.text for question in main_set(run.tasks.multi_hop("train"))[: settings.preference_questions]]

    def start() -> Callable[[str], Awaitable[Any]]:
        from factlab.engines.pool import serve_together

        loop = solver(run, checker)
        if annotator:
            serve_together(loop.reasoner, loop.checker, annotator.model.engine())
        rank = preferences.llm_ranker(LlmRanker(annotator)) if annotator else preferences.judges_ranker(run.judges)
        return lambda question: preferences.pairs_of(loop.inquiry(question, run.profile.seed), rank, settings.grid)

    models = [reasoner(run), checker, annotator or run.judges]
    inputs = [models, settings.loop, settings.grid, run.kb, own_prompts(run), run.profile.seed]
    found = stored_results(run.store, "checker-pairs", 1, inputs, questions, start)
    return [Preference(*pair) for some in found if not isinstance(some, Unscored) for pair in some]
