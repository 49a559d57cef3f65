"""The memory that a stage takes on its fullest device. That is the first, which has the judges and the reward too."""

from collections.abc import Collection, Sequence

from factlab.engines import sizing
from factlab.engines.models import Checkpoint
from factlab.engines.settings import Server
from factlab.planning.hardware import GB
from factlab.planning.machine import Machine
from factlab.planning.stages import Generation, Reading, Training, Work
from factlab.training.inspection import LARGE_MODEL, MOST_IF_LARGE
from factlab.training.merging import MOST as LARGEST_FOLDED
from factlab.training.serving import FEEDBACK_TOKENS, WORKSPACE, colocated_bytes
from factlab.training.settings import DpoSettings, GrpoSettings, recomputes_activations

_PROCESS = {"cpu": 0.85 * GB, "mps": 0.3 * GB, "cuda": 0.8 * GB}  # the libraries, or a GPU's context and workspace
_TRAINED = 16  # bytes for a trained weight: itself, its gradient and Adam's two moments, in float32
_SAVED = 1.3  # the numbers that a backward pass keeps of a token, for each input and output of a matrix
_SCORES = 10  # bytes for each word of the vocabulary, in each row that draws a token
_SCATTER = 2  # what a CPU's heap grows to, for copies of the weights that each step makes anew
_ROOMY = 0.25  # of the memory: the most that an idle engine is taken to keep
_ROWS = 512  # that our engine writes at once, at most


def needed(work: Sequence[Work], machine: Machine, earlier: Sequence[Work] = ()) -> float:
    """Return the bytes for models that work at the same time, when every reply reaches its limit.

    Of the `earlier` work in their process, the judges' models and the worked example are still in memory.
    """
    trainings = [each for each in work if isinstance(each, Training)]
    readers = {each.name for each in (*earlier, *work) if isinstance(each, Reading)}
    writers: dict[Checkpoint | None, list[Generation]] = {}
    for each in work:
        if isinstance(each, Generation) and not isinstance(each.model, Server):
            writers.setdefault(each.model or machine.profile.model, []).append(each)

    total = _PROCESS[machine.hardware.kind] + sum(_training(each, machine) for each in trainings)
    total += sum(machine.named_shape(name).parameters for name in readers) * machine.fast_bytes
    total += sum(_example(each, machine)[1] for each in earlier if isinstance(each, Training) and each.is_shown)
    together = sum(map(machine.weights, writers))
    for model, requests in writers.items():
        rows, tokens = max(each.requests for each in requests), max(each.prompt + each.limit for each in requests)
        if not trainings and _is_on_vllm(model, machine):  # which takes all that is left, and needs this much
            least = machine.weights(model) + _row(model, tokens, machine)
            total += least / cards_for(model, together, machine) + WORKSPACE
        else:
            total += machine.weights(model) + _packed(model, machine) + _cache(model, rows, tokens, machine)
    return total + (_idle_engine(trainings, writers, machine) if machine.hardware.kind == "cpu" else 0)


def _idle_engine(trainings: list[Training], writers: Collection[Checkpoint | None], machine: Machine) -> float:
    """Return the bytes of the last model's engine, which stays while there is room. A training frees a large one."""
    models = [each.model for each in trainings if machine.shape(each.model).parameters < sizing.SMALL_MODEL]
    models += writers if len(writers) == 1 and not trainings else []
    size = 2 * sum(map(machine.weights, models))  # with its packed copy
    return size if size < _ROOMY * machine.hardware.memory else 0


def cards_for(model: Checkpoint | None, weights: int, machine: Machine) -> int:
    """Count the cards that a model is split over, when those that serve together have these weights."""
    if not _is_on_vllm(model, machine):
        return 1
    config, memory = machine.shape(model).config, int(machine.hardware.memory)
    return machine.checkpoint(model).serving.gpus or sizing.gpus_for(config, weights, memory, machine.cards)


def _is_on_vllm(model: Checkpoint | None, machine: Machine) -> bool:
    config = machine.shape(model).config
    return bool(config) and sizing.uses_vllm(
        machine.checkpoint(model).serving.engine, config, machine.hardware.has_vllm
    )


def _row(model: Checkpoint | None, tokens: float, machine: Machine) -> float:
    return tokens * machine.shape(model).cached * machine.value_bytes(model)


def _packed(model: Checkpoint | None, machine: Machine) -> float:
    """Return the bytes of the copy of the weights that our engine makes on a CPU, if it has the room."""
    weights = machine.weights(model)
    return weights if machine.hardware.kind == "cpu" and 3 * weights <= machine.hardware.memory else 0


def _copies(work: Training, size: int, machine: Machine) -> float:
    """Return the bytes of the copies that a policy samples from on a CPU: a packed one, and one with LoRA folded in."""
    shape = machine.shape(work.model)
    folded = shape.linear if work.settings.lora_rank and shape.width**2 <= LARGEST_FOLDED else 0
    return _SCATTER * size * (shape.parameters + folded) if _packed(work.model, machine) else 0


def _cache(model: Checkpoint | None, rows: float, tokens: float, machine: Machine) -> float:
    """Return the bytes of our engine's rows. On a GPU it makes do with what is free, so one row counts."""
    weights, row = machine.weights(model), _row(model, tokens, machine)
    if machine.hardware.kind != "cpu":
        return sizing.CACHE_PEAK * row
    free = max(int(machine.hardware.memory) - weights, 0)
    limit = machine.checkpoint(model).serving.cache_bytes or sizing.cache_limit(weights, free, "cpu")
    rows = min(rows, _ROWS, max(limit // max(row, 1), 1))
    return rows * (row + _SCORES * machine.shape(model).vocabulary)


def _training(work: Training, machine: Machine) -> float:
    settings, hardware = work.settings, machine.hardware
    passing, sampling = _pass(work, machine), _rollouts(work, machine)
    is_colocated = isinstance(settings, GrpoSettings) and settings.vllm == "colocate"
    both_at_once = is_colocated and not settings.trl.get("vllm_enable_sleep_mode")
    process = _state(work, machine) + (passing + sampling if both_at_once else max(passing, sampling))
    if machine.profile.launch.in_workers:
        process = (process + _PROCESS[hardware.kind]) * (machine.processes if hardware.kind == "cpu" else 1)
    if not work.is_shown:
        return process
    peak, kept = _example(work, machine)
    return max(peak, kept + process)


def _example(work: Training, machine: Machine) -> tuple[float, float]:
    """Return the peak of a notebook's worked example, and what it keeps. Its plain pass has every token's scores."""
    settings, shape = work.settings, machine.shape(work.model)
    is_large = shape.parameters >= LARGE_MODEL
    is_narrow = is_large or machine.checkpoint(work.model).dtype == "bfloat16"
    rows, limit, size = 2, work.limit, machine.value_bytes(work.model) if is_narrow else 4
    if isinstance(settings, GrpoSettings):
        rows = min(settings.rollouts, MOST_IF_LARGE["rollouts"]) if is_large else settings.rollouts
        limit *= min(MOST_IF_LARGE["max_tokens"] / settings.max_tokens, 1) if is_large else 1
    weights = size * shape.parameters * (1 if is_large or settings.lora_rank else 2)  # with a reference model
    scores = (1 if is_large else rows) * limit * shape.vocabulary  # a large model's rows are scored one by one
    graph = _activations(work, rows * (work.prompt + limit), size, machine) + 4 * scores
    sampling = _copies(work, size, machine) if isinstance(settings, GrpoSettings) else 0
    kept = weights + graph if not is_large else weights if machine.hardware.kind == "cpu" else 0
    return weights + max(graph + 2 * size * scores, sampling), kept


def _state(work: Training, machine: Machine) -> float:
    """Return the bytes of a process's weights, gradients, optimiser and reference model."""
    settings, shape, narrow = work.settings, machine.shape(work.model), machine.fast_bytes
    trained = settings.lora_rank * shape.edges or shape.parameters
    state = _TRAINED * trained + (machine.weights(work.model) if settings.lora_rank else 0)
    has_reference = isinstance(settings, DpoSettings) or (isinstance(settings, GrpoSettings) and settings.kl > 0)
    reference = narrow * shape.parameters if has_reference and not settings.lora_rank else 0
    if machine.is_sharded:  # which gathers the embeddings and two layers at a time, and their float32 gradients
        gathered = shape.parameters - shape.linear + 2 * shape.linear / shape.layers
        return (state + reference) / machine.processes + gathered * (narrow + (0 if settings.lora_rank else 4))
    buckets = 4 * trained if machine.processes > 1 else 0  # DDP's copy of the gradients
    autocast = 2 * trained if machine.hardware.has_bf16 else 0  # its copy of the trained weights
    return state + reference + buckets + autocast


def _pass(work: Training, machine: Machine) -> float:
    """Return the bytes of one pass's activations."""
    settings, rows = work.settings, work.settings.rows_per_pass(machine.processes)
    replies = 2 * rows if isinstance(settings, DpoSettings) else rows
    prompts = min(rows, settings.questions) if isinstance(settings, GrpoSettings) else rows  # a shared one counts once
    return _activations(work, prompts * work.prompt + replies * work.limit, machine.fast_bytes, machine)


def _activations(work: Training, tokens: float, size: int, machine: Machine) -> float:
    settings, shape = work.settings, machine.shape(work.model)
    layer = _SAVED * size * shape.edges / shape.layers
    by_default = recomputes_activations(shape.parameters, machine.hardware.kind != "cpu")
    if settings.trl.get("gradient_checkpointing", by_default):  # each layer's input, and one layer forward and back
        return tokens * (shape.layers * shape.width * size + 2 * layer)
    return tokens * shape.layers * layer


def _rollouts(work: Training, machine: Machine) -> float:
    settings, shape, memory = work.settings, machine.shape(work.model), machine.hardware.memory
    if not isinstance(settings, GrpoSettings) or settings.vllm == "server":
        return 0
    if settings.vllm and shape.config:
        turns = max(work.limit // settings.max_tokens, 1)
        longest = round(work.prompt + turns * (settings.max_tokens + FEEDBACK_TOKENS))
        if share := settings.trl.get("vllm_gpu_memory_utilization"):
            return share * memory
        spare = int(memory - _PROCESS[machine.hardware.kind] - _state(work, machine))
        parts = settings.trl.get("vllm_tensor_parallel_size", 1)
        return colocated_bytes(shape.config, longest, settings.rows // machine.processes, spare, parts)
    replica = machine.weights(work.model) if machine.is_sharded else 0
    copies = _copies(work, machine.value_bytes(work.model) if settings.lora_rank else 4, machine)
    return replica + copies + _cache(work.model, settings.rows / machine.processes, work.prompt + work.limit, machine)
