"""The stages of a run on a user's files."""

from collections.abc import Iterator
from typing import NamedTuple

from factlab.engines.models import Checkpoint
from factlab.methods.checkrlm.checker import warm_start
from factlab.methods.checkrlm.lessons import REPAIRS_PER_SEARCH
from factlab.methods.checkrlm.plan import named_checker
from factlab.methods.knowrl.plan import reward_work
from factlab.planning.stages import CLAIM, Generation, Stage, Training, grading, passage_tokens, usual
from factlab.run import Run


class Sizes(NamedTuple):
    """How many questions train and test, and the tokens in a question, a passage and a reply."""

    train: float
    test: float
    question: float
    passage: float
    reply: float


def stages(run: Run, sizes: Sizes | None = None) -> Iterator[Stage]:
    """Without `sizes`, take as many questions to train as the settings let test."""
    checking, knowing, judges = run.profile.checkrlm, run.profile.knowrl, run.profile.judges
    count, limit, training = min(checking.questions, knowing.questions), knowing.decoding.max_tokens, knowing.training
    assumed = Sizes(count, count, CLAIM, passage_tokens(run.profile.search, 1), usual(limit))
    train, test, question, passage, reply = sizes or assumed
    evidence, samples = checking.loop.k * passage, 1 + knowing.screen

    guesses = Generation(None, train * samples, question / samples, limit)
    yield Stage("what the model knows", [guesses, *grading(judges, train * samples)])
    if knowing.warm_start:
        yield Stage("KnowRL's warm start", [Training(None, knowing.warm_start, question, limit)])
    reward = reward_work(run, training.steps * training.rows, training.max_tokens)
    yield Stage("KnowRL", [Training(None, training, question, training.max_tokens), *reward])
    checker = named_checker(run)
    if (teaching := warm_start(run)) and isinstance(checker, Checkpoint | None):
        lessons = Training(checker, teaching, reply + evidence / REPAIRS_PER_SEARCH, limit)
        yield Stage("checker's warm start", [lessons])
    answers = Generation(None, 6 * test, question + evidence / 6, checking.loop.reasoning.max_tokens)
    checks = Generation(checker, 2 * test, evidence + 2 * reply, checking.loop.checking.max_tokens)
    yield Stage("answering in six ways", [answers, checks, *grading(judges, 6 * test)])
