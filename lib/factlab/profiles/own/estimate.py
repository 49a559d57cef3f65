"""How long a run on a user's files will take: the tokens that its settings imply, at this machine's measured speed."""

import time
from statistics import fmean

import pandas as pd

from factlab.core.notices import tell
from factlab.core.prompts import Messages
from factlab.data.tasks import main_set
from factlab.engines.base import Completion, Request, Sampling
from factlab.engines.settings import Model
from factlab.methods.checkrlm.plan import named_checker
from factlab.methods.knowrl.training import prompt_for
from factlab.planning.duration import Speed, seconds
from factlab.planning.stages import Reading
from factlab.profiles.own.comparison import test_questions
from factlab.profiles.own.plan import Sizes, stages
from factlab.run import Run

_PROBE_ROWS, _PROBE_TOKENS = 32, 32


def estimate(run: Run) -> pd.DataFrame:
    """Say how long the run should take from an empty store, and return the minutes of each stage."""
    minutes = pd.Series(_seconds(run)) / 60
    expected = f"about {minutes.sum():.0f} minutes" if minutes.sum() >= 1.5 else "about a minute"
    tell(f"This should take {expected}, within a factor of two. Finished stages are not run again.")
    return minutes.round(1).to_frame("minutes")


def _seconds(run: Run) -> dict[str, float]:
    """Time the policy and the checker on the files, and count their work. The judges' is left out."""
    tokenizer = run.base_model.tokenizer()
    train, tested = main_set(run.tasks.one_hop("train")), len(test_questions(run))
    asked = train[:_PROBE_ROWS]
    passages = [str(passage) for found in run.kb.search([q.text for q in asked], 1) for passage in found] or [""]
    question, passage = (
        fmean(map(len, tokenizer(texts)["input_ids"])) for texts in ([q.text for q in asked], passages)
    )
    probe = [prompt_for(run, q) for q in asked], passages[: _PROBE_ROWS // 2], passage
    speeds = {model: _speed(run, model or run.base_model, *probe) for model in {None, named_checker(run)}}
    reply = speeds[None].reply or 0
    return {
        stage.name: sum(
            seconds(work, speeds[work.model]._replace(reply=reply))
            for work in stage.work
            if not isinstance(work, Reading) and work.model in speeds
        )
        for stage in stages(run, Sizes(len(train), tested, question, passage, reply))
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
