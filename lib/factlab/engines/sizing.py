"""How much memory an engine takes. These are pure functions of a model's configuration and of the hardware."""

from collections.abc import Sequence
from typing import Any

from factlab.engines.architecture import head_shape, keeps_keys, outline

SMALL_MODEL = 200_000_000  # parameters. A smaller model has finished most jobs before vLLM has started
CACHE_PEAK = 2.5  # times its limit: a cache is copied as it grows, and remembered prefixes take half as much
KEPT_SHARE = 0.15  # of a GPU, which vLLM leaves to judges, the retriever and small models

_CACHE_SHARE = {"cpu": 0.15, "mps": 0.15, "cuda": 0.3}  # of the free memory, which off CUDA other programs need too
_USEFUL_CACHE = {"cpu": 1, "mps": 8, "cuda": 8}  # times the weights. Past that, more rows are no faster
_SMALL_CACHE = 1 << 30
_LARGEST_MPS_TENSOR = (1 << 32) - 1  # bytes, on macOS 14
_WEIGHTS_SHARE = 0.7  # of a GPU: the most that leaves vLLM a useful cache
_counts: dict[str, int] = {}  # of parameters, by configuration, since a plan asks many times


def parameter_count(config: Any) -> int:
    """Count the parameters of the model that an engine loads, without reading its weights."""
    if (key := config.to_json_string()) not in _counts:
        _counts[key] = outline(config).num_parameters()
    return _counts[key]


def token_bytes(config: Any, value_bytes: int = 2) -> int:
    """Return the bytes of one token's keys and values. A recurrent layer keeps none."""
    layers = sum(keeps_keys(config))
    heads, width = head_shape(config.get_text_config()) if layers else (0, 0)
    return layers * 2 * heads * width * value_bytes


def cache_limit(weights: int, free: int, device: str) -> int:
    """Return the most bytes for our engine's cache, given those of the weights and those still free on a device."""
    limit = min(int(_CACHE_SHARE[device] * free), max(_USEFUL_CACHE[device] * weights, _SMALL_CACHE))
    return min(limit, _LARGEST_MPS_TENSOR) if device == "mps" else limit


def engine_bytes(config: Any, tokens: int, value_bytes: int = 2) -> int:
    """Return the least that either engine needs for rows of `tokens` tokens in all: the weights and their cache."""
    return parameter_count(config) * value_bytes + tokens * token_bytes(config, value_bytes)


def uses_vllm(setting: str, config: Any, is_available: bool) -> bool:
    """Tell whether vLLM serves a model under `serving.engine`. It is available if installed on a machine with a GPU."""
    if setting != "auto":
        return setting == "vllm"
    return is_available and parameter_count(config) >= SMALL_MODEL


def gpus_for(config: Any, weights: int, gpu_bytes: int, gpus: int) -> int:
    """Return how many GPUs vLLM splits a model over: the fewest that hold `weights` with a cache, or else the most.

    `weights` includes those of the models that serve beside it.
    """
    heads = getattr(config.get_text_config(), "num_attention_heads", 1)
    counts = [count for count in (1, 2, 4, 8, 16) if count <= max(gpus, 1) and heads % count == 0]
    return next((count for count in counts if weights / count <= _WEIGHTS_SHARE * gpu_bytes), counts[-1])


def vllm_bytes(weights: int, free: int, total: int, later: Sequence[int] = ()) -> int:
    """Return what vLLM takes of one GPU, for its part of the weights and a cache.

    `later` has the weights of models that will serve beside it. All get an equal share of what their weights leave.
    """
    return weights + (free - int(KEPT_SHARE * total) - weights - sum(later)) // (1 + len(later))
