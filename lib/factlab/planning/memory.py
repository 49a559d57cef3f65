"""The memory that a stage takes on its fullest device."""

from collections.abc import Sequence

from factlab.engines import sizing
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Server
from factlab.planning.hardware import GB
from factlab.planning.machine import Machine
from factlab.planning.shapes import Shape
from factlab.planning.stages import Generation, Reading, Training, Work
from factlab.training.settings import DpoSettings, GrpoSettings, recomputes_activations

_PROCESS = {"cpu": 0.8 * GB, "mps": 0.3 * GB, "cuda": 1 * GB}  # libraries, or a GPU's context and workspace
_SAVED = 1.5  # the numbers that a backward pass keeps of a token, for each input and output of a matrix
_ROWS = 512  # that our engine writes at once, at most
_VLLM_WORKSPACE = 1.5 * GB
_FULL_TRAINING = 16  # bytes for each trained weight: itself, its gradient and Adam's two moments, in float32


def needed(work: Sequence[Work], machine: Machine) -> float:
    """Return the bytes for models that work at the same time, when every reply reaches its limit."""
    hardware = machine.hardware
    trainings = [each for each in work if isinstance(each, Training)]
    writers: dict[Checkpoint | None, list[Generation]] = {}
    for each in work:
        if isinstance(each, Generation) and not isinstance(each.model, Server):
            writers.setdefault(each.model or machine.profile.model, []).append(each)
    readers = {each.name for each in work if isinstance(each, Reading)}

    total = _PROCESS[hardware.kind] + sum(machine.named_shape(name).parameters for name in readers) * machine.fast_bytes
    total += sum(_training(each, machine) for each in trainings)
    together = sum(map(machine.weights, writers))
    for model, requests in writers.items():
        total += _generation(model, requests, together, machine)
    return total


def cards_for(model: Checkpoint | None, weights: int, machine: Machine) -> int:
    """Count the cards that a model is split over, when those that serve together have these weights."""
    if not _on_vllm(model, machine):
        return 1
    return sizing.gpus_for(machine.shape(model).config, weights, int(machine.hardware.memory), machine.cards)


def _on_vllm(model: Checkpoint | None, machine: Machine) -> bool:
    return machine.hardware.has_vllm and machine.shape(model).parameters >= sizing.SMALL_MODEL


def _generation(model: Checkpoint | None, requests: list[Generation], together: int, machine: Machine) -> float:
    weights = machine.weights(model)
    rows, tokens = max(each.requests for each in requests), max(each.prompt + each.limit for each in requests)
    if _on_vllm(model, machine):
        cache = tokens * machine.shape(model).cached * machine.value_bytes(model)
        return (weights + cache) / cards_for(model, together, machine) + _VLLM_WORKSPACE
    return weights + _our_engine(model, rows, tokens, machine)


def _our_engine(model: Checkpoint | None, rows: float, tokens: float, machine: Machine) -> float:
    """Return what it takes beside the weights. On a GPU its cache makes do with what is free, so one row counts."""
    shape, size, hardware = machine.shape(model), machine.value_bytes(model), machine.hardware
    row = tokens * shape.cached * size
    if hardware.kind != "cpu":
        return sizing.CACHE_PEAK * row
    weights = machine.weights(model)
    rows = min(rows, _ROWS, max(sizing.cache_limit(weights, int(hardware.memory), "cpu") // row, 1))
    return weights + rows * (row + 10 * shape.vocabulary)


def _training(work: Training, machine: Machine) -> float:
    settings, shape = work.settings, machine.shape(work.model)
    on_device = machine.processes if machine.hardware.kind == "cpu" else 1
    shards = machine.processes if machine.profile.launch.is_sharded else 1
    if settings.lora_rank:
        weights = machine.weights(work.model) + _FULL_TRAINING * settings.lora_rank * shape.edges
    else:
        has_reference = isinstance(settings, DpoSettings) or (isinstance(settings, GrpoSettings) and settings.kl)
        weights = shape.parameters * (_FULL_TRAINING + (2 if has_reference else 0))
    tokens = settings.rows_per_pass(machine.processes) * (work.prompt + work.limit)
    tokens *= 2 if isinstance(settings, DpoSettings) else 1
    passing = _activations(shape, tokens, machine.fast_bytes, machine.hardware.kind != "cpu")
    return on_device * (weights / shards + passing + _rollouts(work, machine))


def _activations(shape: Shape, tokens: float, size: int, on_gpu: bool) -> float:
    layer = _SAVED * shape.edges / shape.layers * size
    if not recomputes_activations(shape.parameters, on_gpu):
        return tokens * shape.layers * layer
    return tokens * (shape.layers * shape.width * size + 2 * layer)


def _rollouts(work: Training, machine: Machine) -> float:
    settings = work.settings
    if not isinstance(settings, GrpoSettings) or settings.vllm == "server":
        return 0
    tokens = work.prompt + work.limit
    if settings.vllm:
        return machine.weights(work.model) + tokens * machine.shape(work.model).cached * 2 + _VLLM_WORKSPACE
    return _our_engine(work.model, settings.rows / machine.processes, tokens, machine)
