"""The memory that a stage takes on its fullest device. That is the first, which has the judges and the reward too."""

from collections.abc import Collection, Sequence

from factlab.engines.models import Checkpoint
from factlab.engines.settings import Server
from factlab.engines.sizing import SMALL_MODEL
from factlab.planning.engine_memory import cache_bytes, cards_for, is_on_vllm, packed_bytes, row_bytes
from factlab.planning.machine import Machine
from factlab.planning.stages import Generation, Reading, Training, Work
from factlab.planning.training_memory import example_bytes, least_for_training, training_bytes
from factlab.training.serving import WORKSPACE

_ROOMY = 0.25  # of the memory: the most that an idle engine is taken to keep


def needed(work: Sequence[Work], machine: Machine, earlier: Sequence[Work] = ()) -> float:
    """Return the bytes for models that work at the same time, when every reply reaches its limit.

    Of the `earlier` work in their process, the judges' models and the worked example are still in memory.
    """
    trainings, writers = _trainings(work), _writers(work, machine)
    total = machine.hardware.overhead + _readers([*earlier, *work], machine)
    total += sum(training_bytes(each, machine) for each in trainings)
    total += sum(example_bytes(each, machine)[1] for each in _trainings(earlier) if each.is_shown)
    together = sum(map(machine.weights, writers))
    for model, requests in writers.items():
        weights, rows = machine.weights(model), max(each.requests for each in requests)
        tokens = max(each.prompt + each.limit for each in requests)
        if not trainings and is_on_vllm(model, machine):  # which needs this much, and takes what is left
            total += (weights + row_bytes(model, tokens, machine)) / cards_for(model, together, machine) + WORKSPACE
        else:
            total += weights + packed_bytes(model, machine) + cache_bytes(model, rows, tokens, machine)
    return total + (_idle_engine(trainings, writers, machine) if machine.hardware.kind == "cpu" else 0)


def least(work: Sequence[Work], machine: Machine) -> float:
    """Return the bytes of the weights and the optimiser alone. All else shrinks with short replies, or makes do."""
    trainings, writers = _trainings(work), _writers(work, machine)
    total = machine.hardware.overhead + _readers(work, machine)
    total += sum(least_for_training(each, machine) for each in trainings)
    together = sum(map(machine.weights, writers))
    for model in writers:
        total += machine.weights(model) / (1 if trainings else cards_for(model, together, machine))
    return total


def _trainings(work: Sequence[Work]) -> list[Training]:
    return [each for each in work if isinstance(each, Training)]


def _writers(work: Sequence[Work], machine: Machine) -> dict[Checkpoint, list[Generation]]:
    """Group the requests by their model, and leave out those to servers."""
    writers: dict[Checkpoint, list[Generation]] = {}
    for each in work:
        if isinstance(each, Generation) and not isinstance(each.model, Server):
            writers.setdefault(machine.checkpoint(each.model), []).append(each)
    return writers


def _readers(work: Sequence[Work], machine: Machine) -> float:
    names = {each.name for each in work if isinstance(each, Reading)}
    return machine.fast_bytes * sum(machine.named_shape(name).parameters for name in names)


def _idle_engine(trainings: list[Training], writers: Collection[Checkpoint], machine: Machine) -> float:
    """Return the bytes of the last model's engine, which stays while there is room. A training frees a large one."""
    models = [each.model for each in trainings if machine.shape(each.model).parameters < SMALL_MODEL]
    models += writers if len(writers) == 1 and not trainings else []
    size = 2 * sum(map(machine.weights, models))  # with its packed copy
    return size if size < _ROOMY * machine.hardware.memory else 0
