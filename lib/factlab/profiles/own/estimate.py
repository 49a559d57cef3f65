"""How long a run on a user's files will take: the tokens that its settings imply, at this machine's speed."""

import time
from statistics import fmean
from typing import NamedTuple

import pandas as pd

from factlab.core.notices import tell
from factlab.core.prompts import Messages
from factlab.data.tasks import main_set
from factlab.engines.base import Completion, Request, Sampling
from factlab.engines.settings import Model
from factlab.methods.checkrlm.checker import untrained_checker
from factlab.methods.checkrlm.lessons import REPAIRS_PER_SEARCH
from factlab.methods.knowrl.training import prompt_for
from factlab.profiles.own.comparison import test_questions
from factlab.run import Run

_TRAINING = 3.5  # what training on a token costs, beside reading it
_PROBE_ROWS, _PROBE_TOKENS = 32, 32


class Speed(NamedTuple):
    """A model's seconds for each token in a batch, and the length of its replies."""

    read: float
    write: float
    reply: float

    def seconds(self, read: float, written: float = 0) -> float:
        return read * self.read + written * self.write


def estimate(run: Run) -> pd.DataFrame:
    """Say how long the run should take from an empty store, and return the minutes of each stage."""
    minutes = pd.Series(_seconds(run)) / 60
    expected = f"about {minutes.sum():.0f} minutes" if minutes.sum() >= 1.5 else "about a minute"
    tell(f"This should take {expected}, within a factor of two. Finished stages are not run again.")
    return minutes.round(1).to_frame("minutes")


def _seconds(run: Run) -> dict[str, float]:
    checking, knowing, tokenizer = run.profile.checkrlm, run.profile.knowrl, run.base_model.tokenizer()
    train, tested = main_set(run.tasks.one_hop("train")), len(test_questions(run))
    asked = train[:_PROBE_ROWS]
    passages = [str(passage) for found in run.kb.search([q.text for q in asked], 1) for passage in found] or [""]
    question, passage = (
        fmean(map(len, tokenizer(texts)["input_ids"])) for texts in ([q.text for q in asked], passages)
    )
    probe = [prompt_for(run, q) for q in asked], passages[: _PROBE_ROWS // 2], passage
    policy, checker = _speed(run, run.base_model, *probe), _speed(run, untrained_checker(run), *probe)
    reply, evidence = policy.reply, checking.loop.k * passage

    lessons = knowing.warm_start.steps * knowing.warm_start.batch if knowing.warm_start else 0
    taught = checking.warm_start.steps * checking.warm_start.batch if checking.warm_start else 0
    rollouts = knowing.training.steps * knowing.training.rows
    return {
        "what the model knows": policy.seconds(len(train) * question, len(train) * (1 + knowing.screen) * reply),
        "KnowRL's warm start": policy.seconds(_TRAINING * lessons * (question + reply)),
        "KnowRL": policy.seconds((_TRAINING + 1) * rollouts * reply, rollouts * reply),
        "the checker's warm start": checker.seconds(_TRAINING * taught * (2 * reply + evidence / REPAIRS_PER_SEARCH)),
        "answering in six ways": policy.seconds(tested * (6 * question + evidence), 6 * tested * reply),
        "checking in two ways": checker.seconds(2 * tested * (evidence + 2 * reply), 2 * tested * reply),
    }


def _speed(run: Run, model: Model, prompts: list[Messages], passages: list[str], passage_tokens: float) -> Speed:
    """Time one batch that only reads passages, and one that answers questions."""
    engine = run.engine(model)

    def timed(chats: list[Messages], tokens: int) -> tuple[float, list[Completion]]:
        started = time.perf_counter()
        replies = engine.generate_all([Request(chat, Sampling(max_tokens=tokens)) for chat in chats])
        return time.perf_counter() - started, replies

    timed(prompts, 1)  # to warm up
    writing, replies = timed(prompts, _PROBE_TOKENS)
    reading, _ = timed([[{"role": "user", "content": text}] for text in passages], 1)
    written = [reply.completion_tokens for reply in replies]
    return Speed(reading / max(len(passages) * passage_tokens, 1), writing / max(sum(written), 1), fmean(written))
