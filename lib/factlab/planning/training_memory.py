"""The memory of a training: its weights and optimiser, its passes, its rollouts, and a notebook's worked example."""

from factlab.planning.engine_memory import cache_bytes, packed_bytes
from factlab.planning.machine import Machine
from factlab.planning.stages import Training
from factlab.training.inspection import LARGE_MODEL, MOST_IF_LARGE
from factlab.training.merging import MOST as LARGEST_FOLDED
from factlab.training.serving import FEEDBACK_TOKENS, colocated_bytes
from factlab.training.settings import DpoSettings, GrpoSettings, TrainSettings, recomputes_activations

_TRAINED = 16  # bytes for a trained weight: itself, its gradient and Adam's two moments, in float32
_SAVED = 1.3  # the numbers that a backward pass keeps of a token, for each input and output of a matrix
_SCATTER = 2  # what a CPU's heap grows to, for copies of the weights that each step makes anew


def training_bytes(work: Training, machine: Machine) -> float:
    """Return the peak of a training's first process, or on a CPU that of them all."""
    hardware, passing, sampling = machine.hardware, _pass(work, machine), _rollouts(work, machine)
    both_at_once = _sits_beside_vllm(work.settings)
    process = _state(work, machine) + (passing + sampling if both_at_once else max(passing, sampling))
    if machine.profile.launch.in_workers:
        process = (process + hardware.overhead) * (machine.processes if hardware.kind == "cpu" else 1)
    if not work.is_shown:
        return process
    peak, kept = example_bytes(work, machine)
    return max(peak, kept + process)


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
    settings = work.settings
    if not isinstance(settings, GrpoSettings) or settings.vllm == "server":
        return 0
    if settings.vllm and machine.shape(work.model).config:
        return _colocated(work, settings, machine)
    replica = machine.weights(work.model) if machine.is_sharded else 0
    copies = _copies(work, machine.value_bytes(work.model) if settings.lora_rank else 4, machine)
    rows, tokens = settings.rows / machine.processes, work.prompt + work.limit
    return replica + copies + cache_bytes(work.model, rows, tokens, machine)


def _colocated(work: Training, settings: GrpoSettings, machine: Machine) -> float:
    hardware, turns = machine.hardware, max(work.limit // settings.max_tokens, 1)
    if share := settings.trl.get("vllm_gpu_memory_utilization"):
        return share * hardware.memory
    longest = round(work.prompt + turns * (settings.max_tokens + FEEDBACK_TOKENS))
    spare = int(hardware.memory - hardware.overhead - _state(work, machine))
    rows, parts = settings.rows // machine.processes, settings.trl.get("vllm_tensor_parallel_size", 1)
    return colocated_bytes(machine.shape(work.model).config, longest, rows, spare, parts)


def least_for_training(work: Training, machine: Machine) -> float:
    """Return the bytes that no length of reply, and no size of pass, can save."""
    least = _state(work, machine) * (machine.processes if machine.hardware.kind == "cpu" else 1)
    if _sits_beside_vllm(work.settings):
        least += machine.weights(work.model) / work.settings.trl.get("vllm_tensor_parallel_size", 1)
    return least


def _sits_beside_vllm(settings: TrainSettings) -> bool:
    is_colocated = isinstance(settings, GrpoSettings) and settings.vllm == "colocate"
    return is_colocated and not settings.trl.get("vllm_enable_sleep_mode")


def _copies(work: Training, size: int, machine: Machine) -> float:
    """Return the bytes of the copies that a policy samples from on a CPU: a packed one, and one with LoRA folded in."""
    shape = machine.shape(work.model)
    folded = shape.linear if work.settings.lora_rank and shape.width**2 <= LARGEST_FOLDED else 0
    return _SCATTER * size * (shape.parameters + folded) if packed_bytes(work.model, machine) else 0


def example_bytes(work: Training, machine: Machine) -> tuple[float, float]:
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
