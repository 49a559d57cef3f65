"""How long work takes: the tokens that it reads and writes, at a model's speed."""

from typing import NamedTuple

from factlab.engines.settings import Server
from factlab.planning.hardware import Rates
from factlab.planning.shapes import Shape
from factlab.planning.stages import Generation, Reading, Work, usual
from factlab.training.settings import DpoSettings, GrpoSettings

SERVER_LATENCY, SERVER_TOKENS = 1, 50  # a request's seconds before its first token, and its tokens a second
_TRAINING = 3.5  # what training on a token costs, beside reading it


class Speed(NamedTuple):
    """A model's seconds for each token in a batch, and the length of its replies if that is known."""

    read: float
    write: float
    reply: float | None = None


def seconds(work: Work, speed: Speed) -> float:
    if isinstance(work, Reading):
        return work.texts * work.tokens * speed.read
    reply = usual(work.limit) if speed.reply is None else speed.reply
    if isinstance(work, Generation):
        return work.requests * (work.prompt * speed.read + reply * speed.write)
    match work.settings:  # a reference model reads each row too, and replies to one prompt share it
        case GrpoSettings(rollouts=rollouts):
            row = (_TRAINING + 1) * (work.prompt / rollouts + reply) * speed.read + reply * speed.write
        case DpoSettings():
            row = (_TRAINING + 1) * (work.prompt + 2 * reply) * speed.read
        case _:
            row = _TRAINING * (work.prompt + reply) * speed.read
    return work.settings.steps * work.settings.rows * row


def stated_speed(shape: Shape, rates: Rates, rows: float, context: float) -> Speed:
    """Work out a model's speed on one device, when it writes so many rows at once, of so many tokens each."""
    read = 2 * shape.parameters / rates.arithmetic
    step = 2 * shape.parameters / rates.bandwidth + shape.layers * rates.layer  # which the rows share
    return Speed(read, read + step / rows + 2 * shape.cached * context / rates.bandwidth)


def server_seconds(work: Generation, server: Server) -> float:
    return work.requests * (SERVER_LATENCY + usual(work.limit) / SERVER_TOKENS) / server.concurrency
