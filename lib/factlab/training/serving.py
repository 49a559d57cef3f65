"""Making sure that the vLLM which TRL keeps in step samples from the very policy in training."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import broadcast_object_list, is_peft_model
from peft import PeftConfig

from factlab.core.hardware import device, total_memory
from factlab.engines.architecture import context_window
from factlab.engines.base import Request, Sampling
from factlab.engines.chat import encode
from factlab.engines.models import Checkpoint
from factlab.engines.sizing import engine_bytes
from factlab.engines.stacking import write_for_vllm
from factlab.training.settings import GrpoSettings
from factlab.training.sharding import reshard, world_size

LARGEST_GAP = 0.25  # in nats, on average, between vLLM's log-probabilities and the policy's
FEEDBACK_TOKENS = 256  # of room for what stands between two turns
WORKSPACE = 2 << 30  # bytes that vLLM needs beside its weights and its cache
CACHE_SHARE = 1 / 3  # of the memory that the weights and the optimiser leave. The rest is for the passes

_PROBES, _PROBE_PROMPT = 4, 256  # rows, and the most tokens of their prompt
_PROBE_SAMPLING = {"max_completion_length": 32, "temperature": 1.0, "top_p": 1.0, "top_k": 0, "min_p": 0.0}
_PROBE_SAMPLING |= {"repetition_penalty": 1.0}


def colocated_bytes(config: Any, length: int, rows: int, spare: int, parts: int = 1) -> int:
    """Return what a colocated vLLM takes of the `spare` bytes on each of the `parts` devices that share it.

    That is its weights and a cache for one rollout of `length`, and for more of the `rows` as far as there is room.
    """
    least, most = (engine_bytes(config, count * length) // parts + WORKSPACE for count in (1, rows * parts))
    return min(least + max(int(CACHE_SHARE * (spare - least)), 0), most)


def colocated_arguments(
    start: Checkpoint, rows: list[dict[str, Any]], turns: int | None, settings: GrpoSettings, spare: int
) -> dict[str, Any]:
    """Size a colocated vLLM for the longest rollout. Where the number of turns is unknown, that is the whole window."""
    config, tokenizer = start.config(), start.tokenizer()
    prompt = max(len(encode(tokenizer, Request(row["prompt"], Sampling()))) for row in rows)
    longest = prompt + turns * (settings.max_tokens + FEEDBACK_TOKENS) if turns else context_window(config)
    length = settings.trl.get("vllm_max_model_length") or min(longest, context_window(config))
    parts = settings.trl.get("vllm_tensor_parallel_size", 1)
    share = colocated_bytes(config, length, settings.rows // world_size(), spare, parts) / total_memory()
    if share >= 1:
        raise ValueError(
            f"a colocated vLLM needs {share:.0%} of each device for {start.name} and rollouts of {length} tokens; "
            "raise trl.vllm_tensor_parallel_size, lower trl.vllm_max_model_length, or set vllm: server"
        )
    return {"vllm_gpu_memory_utilization": share, "vllm_max_model_length": length}


def keep_in_step(trainer: Any, start: Checkpoint) -> None:
    """Refuse a server that cannot serve this policy, send adapters in the form that it needs, and check its samples."""
    generation, is_first = trainer.vllm_generation, trainer.accelerator.is_main_process
    if generation.mode == "server":
        [fault] = broadcast_object_list([_fault_of_server(generation, start) if is_first else None])
        if fault:
            raise ValueError(fault)
        if generation.lora_sync and is_first:
            _send_whole_stack(generation.vllm_client, start)
    trainer.rollout_func = _checked(trainer.rollout_func)


def _fault_of_server(generation: Any, start: Checkpoint) -> str | None:
    """A server with LoRA is sent only adapters, so its own weights must be those that training started from."""
    server, model = generation.vllm_client.get_server_info(), generation.model
    otherwise = "restart it without --enable-lora, so that it is sent all the weights, or set vllm: colocate"
    if server["lora_config"] and not is_peft_model(model):
        return f"training all the weights would overwrite those that the vLLM server puts adapters on; {otherwise}"
    if not generation.lora_sync:
        return None
    if not _serves(server["model_config"], start.path):
        served = server["model_config"]["model"]
        return f"the vLLM server has {served}, but training starts from {start.path}; serve that model, or {otherwise}"
    configs = [*map(PeftConfig.from_pretrained, start.adapters), model.active_peft_config]
    rank = sum(max([config.r, *config.rank_pattern.values()]) for config in configs)
    if rank > server["lora_config"]["max_lora_rank"]:
        return (
            f"with those of the earlier stages the adapter has rank {rank}; "
            f"restart the vLLM server with --max-lora-rank {1 << (rank - 1).bit_length()}"
        )
    return None


def _serves(config: dict[str, Any], path: str) -> bool:
    """Tell whether a server's model is the one at `path`. Offline, vLLM names a Hub model by its cached folder."""
    names = config.get("served_model_name") or []
    served = Path(config["model"])
    is_cached_copy = f"models--{path.replace('/', '--')}" in served.parts
    is_named = path in ([names] if isinstance(names, str) else names)
    return is_named or is_cached_copy or served.resolve() == Path(path).resolve()


def _send_whole_stack(client: Any, start: Checkpoint) -> None:
    """Add the earlier stages' adapters to each that TRL sends, and give its layers the names that vLLM has for them."""
    config, load = start.config(), client.load_lora_adapter

    def load_stack(name: str, folder: str) -> None:
        write_for_vllm(config, [*start.adapters, folder], Path(folder) / "stack")
        load(name, str(Path(folder) / "stack"))

    client.load_lora_adapter = load_stack


def _checked(rollouts: Callable[..., Any]) -> Callable[..., Any]:
    """Compare vLLM with the policy before the first rollouts, and then whenever the count of steps has doubled."""
    due = 0

    def checked(prompts: list[Any], trainer: Any) -> Any:
        nonlocal due
        if (step := trainer.state.global_step) >= due:
            due = max(2 * step, 1)
            if (gap := gap_to_policy(trainer, prompts[0])) > LARGEST_GAP:
                raise ValueError(
                    f"after {step} steps vLLM does not sample from the model in training: their log-probabilities "
                    f"differ by {gap:.2f} on average. Restart its server on this model alone, or set vllm: null"
                )
        return rollouts(prompts, trainer)

    return checked


@torch.no_grad()
def gap_to_policy(trainer: Any, prompt: Any) -> float:
    """Return the mean distance between vLLM's and the policy's log-probabilities of a few short samples."""
    generation, model, gaps = trainer.vllm_generation, trainer.model, []
    context = encode(trainer.processing_class, Request(prompt, Sampling()))[-_PROBE_PROMPT:]
    with _changed(generation, _PROBE_SAMPLING):
        _, samples, reported, *_ = generation.generate(prompts=[context] * _PROBES, images=None, num_generations=1)
    was_training = model.training
    model.eval()
    for tokens, theirs in zip(samples, reported, strict=True):
        ids = torch.tensor([[*context, *tokens]], device=device())
        logits = model(input_ids=ids, use_cache=False).logits[0, len(context) - 1 : -1].float()
        ours = logits.log_softmax(-1).gather(1, ids[0, len(context) :, None]).flatten().tolist()
        gaps += [abs(own - other) for own, [other, *_] in zip(ours, theirs, strict=True) if other is not None]
    model.train(was_training)
    reshard(model)
    totals = trainer.accelerator.reduce(torch.tensor([sum(gaps), len(gaps)], dtype=torch.float32, device=device()))
    return (totals[0] / totals[1]).nan_to_num(math.inf).item()


@contextmanager
def _changed(target: Any, values: dict[str, Any]) -> Iterator[None]:
    usual = {name: getattr(target, name) for name in values}
    vars(target).update(values)
    try:
        yield
    finally:
        vars(target).update(usual)
