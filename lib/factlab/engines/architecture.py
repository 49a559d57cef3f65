"""What a model does, as far as its configuration tells."""

import sys
from typing import Any

import torch
from transformers.cache_utils import get_layer_types_and_kwargs


def attention_windows(config: Any) -> list[int | None] | None:
    """Return each layer's sliding window, or None for a layer that sees all.

    The whole is None if any layer does something else, such as linear attention.
    """
    kinds, options = get_layer_types_and_kwargs(config.get_text_config())
    if not set(kinds) <= {"full_attention", "sliding_attention"}:
        return None
    return [each.get("sliding_window") for each in options]


def context_window(config: Any) -> int:
    """Return the most tokens that the model reads. A recurrent model may have no limit."""
    return getattr(config.get_text_config(), "max_position_embeddings", None) or sys.maxsize


def first_window(config: Any) -> int:
    """Return the length past which longrope encodes every position anew, or else the whole window."""
    rope = getattr(config.get_text_config(), "rope_parameters", None) or {}
    return rope["original_max_position_embeddings"] if rope.get("rope_type") == "longrope" else context_window(config)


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
