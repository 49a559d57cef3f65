"""How long a run on a user's files will take: the tokens that its settings imply, at this machine's speed."""

import time
from typing import NamedTuple

import pandas as pd

from factlab.core.notices import tell
from factlab.data.tasks import main_set
from factlab.engines.base import Request, Sampling
from factlab.engines.settings import Model
from factlab.methods.checkrlm.checker import untrained_checker
from factlab.profiles.own.comparison import test_questions
from factlab.run import Run

# Typical sizes in tokens, and what training on a token costs beside reading it.
_QUESTION, _REPLY, _PARAGRAPH, _PER_WORD, _CHECKS, _TRAINING = 25, 30, 20, 1.4, 2, 3.5
_PROBE_ROWS, _PROBE_WORDS, _PROBE_TOKENS = 16, 24, 8


class Speed(NamedTuple):
    """Seconds for each token, in a batch."""

    read: float
    write: float

    def seconds(self, read: float, written: float = 0) -> float:
        return read * self.read + written * self.write


def estimate(run: Run) -> pd.DataFrame:
    """Say how long the run should take from an empty store, and return the minutes of each stage."""
    minutes = pd.Series(_seconds(run)) / 60
    total = minutes.sum()
    expected = f"about {total:.0f} minutes" if total >= 1.5 else "a minute or two"
    tell(f"This should take {expected}, within a factor of two. Finished stages are not run again.")
    return minutes.round(1).to_frame("minutes")


def _seconds(run: Run) -> dict[str, float]:
    policy, checker = _speed(run, run.base_model), _speed(run, untrained_checker(run))
    checking, knowing = run.profile.checkrlm, run.profile.knowrl
    tested = len(test_questions(run))
    passage = (
        _PER_WORD * sum(len(run.kb[at].text.split()) for at in range(min(len(run.kb), 100))) / min(len(run.kb), 100)
    )
    evidence = min(2 * checking.loop.k * passage, _PER_WORD * checking.loop.evidence_words)
    item = _QUESTION + _REPLY

    screened = knowing.screen * len(main_set(run.tasks.one_hop("train")))
    lessons = knowing.warm_start.steps * knowing.warm_start.batch if knowing.warm_start else 0
    rollouts = knowing.training.steps * knowing.training.rows
    taught = checking.warm_start and min(checking.warm_start.steps, len(run.kb)) * checking.warm_start.batch
    return {
        "KnowRL's warm start": policy.seconds(_TRAINING * lessons * item, screened * _REPLY),
        "KnowRL": policy.seconds((_TRAINING + 1) * rollouts * _REPLY, rollouts * _REPLY),
        "the checker's warm start": checker.seconds(_TRAINING * (taught or 0) * (2 * _PARAGRAPH + evidence / 8)),
        "answering": policy.seconds(tested * (6 * _QUESTION + checking.loop.k * passage), 6 * tested * _REPLY),
        "checking": checker.seconds(tested * (_CHECKS + 1) * (evidence + item), tested * 4 * _CHECKS * _PARAGRAPH),
    }


def _speed(run: Run, model: Model) -> Speed:
    """Time one batch that only reads, and one that mostly writes."""
    engine = run.engine(model)

    def timed(words: int, tokens: int) -> tuple[float, int, int]:
        prompts = [" ".join(f"{row}{at}" if not at else "the" for at in range(words)) for row in range(_PROBE_ROWS)]
        requests = [Request([{"role": "user", "content": text}], Sampling(max_tokens=tokens)) for text in prompts]
        started = time.perf_counter()
        replies = engine.generate_all(requests)
        seconds = time.perf_counter() - started
        return seconds, _PROBE_ROWS * words, sum(reply.completion_tokens for reply in replies)

    timed(1, 2)  # to warm up
    reading, read, _ = timed(_PROBE_WORDS, 1)
    writing, _, written = timed(1, _PROBE_TOKENS)
    return Speed(reading / read, writing / written)
