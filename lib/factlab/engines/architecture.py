"""What a model does, as far as its configuration tells."""

import copy
import sys
from typing import Any

import torch
from transformers import AutoModelForCausalLM
from transformers.cache_utils import get_layer_types_and_kwargs


def outline(config: Any) -> Any:
    """Build the model without its weights, which takes no memory."""
    with torch.device("meta"):
        return AutoModelForCausalLM.from_config(copy.deepcopy(config), trust_remote_code=False)


def head_shape(config: Any) -> tuple[int, int]:
    """Return the number of a text model's key-value heads, and the width of each."""
    heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
    return heads, getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads


def attention_windows(config: Any) -> list[int | None] | None:
    """Return each layer's sliding window, or None for a layer that sees all.

    The whole is None if any layer does something else, such as linear attention.
    """
    kinds, options = get_layer_types_and_kwargs(config.get_text_config())
    if not set(kinds) <= {"full_attention", "sliding_attention"}:
        return None
    return [each.get("sliding_window") for each in options]


def keeps_keys(config: Any) -> list[bool]:
    """Tell for each layer whether it keeps keys and values for each token. The others are recurrent."""
    kinds, _ = get_layer_types_and_kwargs(config.get_text_config())
    return [kind in ("full_attention", "sliding_attention", "chunked_attention") for kind in kinds]


def context_window(config: Any) -> int:
    """Return the most tokens that the model reads. A recurrent model may have no limit."""
    return getattr(config.get_text_config(), "max_position_embeddings", None) or sys.maxsize


def first_window(config: Any) -> int:
    """Return the length past which longrope encodes every position anew, or else the whole window."""
    rope = getattr(config.get_text_config(), "rope_parameters", None) or {}
    return rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else context_window(config)


def prompt_parts(config: Any, start: int, end: int, size: int) -> list[slice]:
    """Cut a prompt's positions from `start` to `end` into passes of `size`. The slices count from `start`.

    Longrope goes by a pass's last position, so the passes of a prompt that outgrows the first window all end past it.
    """
    if end - start <= size:
        return [slice(0, None)]
    window = first_window(config)
    cuts = [cut - start for cut in range(start + size, end, size) if not cut <= window < end]
    return list(map(slice, [0, *cuts], [*cuts, None]))


def finished_logits(config: Any, logits: torch.Tensor) -> torch.Tensor:
    """Scale and cap the output of the model's last linear layer, as its own forward pass does."""
    config = config.get_text_config()
    if divisor := getattr(config, "logits_scaling", None):
        logits = logits / divisor
    if factor := getattr(config, "logit_scale", None):
        logits = logits * factor
    if cap := getattr(config, "final_logit_softcapping", None):
        logits = (logits / cap).tanh() * cap
    return logits
