"""The memory that an engine takes beside its model's weights, and the cards that it is split over."""

from factlab.engines import sizing
from factlab.engines.models import Checkpoint
from factlab.planning.machine import Machine

_SCORES = 10  # bytes for each word of the vocabulary, in each row that draws a token
_ROWS = 512  # that our engine writes at once, at most


def is_on_vllm(model: Checkpoint | None, machine: Machine) -> bool:
    config, engine = machine.shape(model).config, machine.checkpoint(model).serving.engine
    return bool(config) and sizing.uses_vllm(engine, config, machine.hardware.has_vllm)


def cards_for(model: Checkpoint | None, weights: int, machine: Machine) -> int:
    """Count the cards that a model is split over, when those that serve together have these weights."""
    if not is_on_vllm(model, machine):
        return 1
    config, memory = machine.shape(model).config, int(machine.hardware.memory)
    return machine.checkpoint(model).serving.gpus or sizing.gpus_for(config, weights, memory, machine.cards)


def row_bytes(model: Checkpoint | None, tokens: float, machine: Machine) -> float:
    return tokens * machine.shape(model).cached * machine.value_bytes(model)


def packed_bytes(model: Checkpoint | None, machine: Machine) -> float:
    """Return the bytes of the copy of the weights that our engine makes on a CPU, if it has the room."""
    weights = machine.weights(model)
    return weights if machine.hardware.kind == "cpu" and 3 * weights <= machine.hardware.memory else 0


def cache_bytes(model: Checkpoint | None, rows: float, tokens: float, machine: Machine) -> float:
    """Return the bytes of our engine's rows. On a GPU it makes do with what is free, so one row counts."""
    weights, row = machine.weights(model), row_bytes(model, tokens, machine)
    if machine.hardware.kind != "cpu":
        return sizing.CACHE_PEAK * row
    free = max(int(machine.hardware.memory) - weights, 0)
    limit = machine.checkpoint(model).serving.cache_bytes or sizing.cache_limit(weights, free, "cpu")
    rows = min(rows, _ROWS, max(limit // max(row, 1), 1))
    return rows * (row + _SCORES * machine.shape(model).vocabulary)
