"""Attention over the fast path's cache, as a function that transformers' models call."""

from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import embedding_bag, scaled_dot_product_attention
from transformers import AttentionInterface

from factlab.engines.internals import can_pack

SLOT_ATTENTION = "factlab_slots"
WIDE_HEAD = 64  # channels. Narrower heads cost little either way, and keep PyTorch's kernel and its rounding


@dataclass(frozen=True)
class Pass:
    """Where one forward pass writes its keys and values, and what each of its tokens sees."""

    cache: torch.Tensor  # layer, key or value, row, head, position, channel
    rows: torch.Tensor  # row, 1: each one's own number
    positions: torch.Tensor  # row, new token
    masks: list[torch.Tensor]  # to add to each layer's scores: row, 1, new token, position

    @classmethod
    def of(cls, cache: torch.Tensor, positions: torch.Tensor, length: int, windows: list[int | None]) -> "Pass":
        """`length` is the count of the cache's positions in use, and `windows` has each layer's sliding window."""
        distances = positions[:, None, :, None] - torch.arange(length, device=cache.device)
        seen = {size: (distances >= 0) & (distances < (size or length)) for size in set(windows)}
        masks = {size: torch.where(each, 0.0, -torch.inf).to(cache.dtype) for size, each in seen.items()}
        rows = torch.arange(len(positions), device=cache.device)[:, None]
        return cls(cache, rows, positions, [masks[size] for size in windows])


def _attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, own_mask: None, **options: Any
) -> tuple[torch.Tensor, None]:
    """Write new keys and values in place, and read the cache without copying it."""
    if own_mask is not None or options.get("s_aux") is not None or options.get("position_bias") is not None:
        raise NotImplementedError("the model adds terms of its own to attention")
    current: Pass = options["slots"]
    (keys, values), mask = current.cache[module.layer_idx], current.masks[module.layer_idx]
    keys[current.rows, :, current.positions] = key.transpose(1, 2).to(keys.dtype)
    values[current.rows, :, current.positions] = value.transpose(1, 2).to(keys.dtype)
    rows, heads, new, width = query.shape
    query, scale, length = query.to(keys.dtype), options.get("scaling") or width**-0.5, mask.shape[-1]
    if new == 1 or not keys.is_cpu:  # a GPU has no lean kernel for a mask together with shared keys
        query, mask = _grouped(query, mask, key.shape[1])
    if new == 1 and width >= WIDE_HEAD and can_pack(keys):
        output = _one_token_on_cpu(query, keys, values, mask, scale)
    else:
        keys, values = keys[:, :, :length], values[:, :, :length]
        shares = query.shape[1] != keys.shape[1]
        output = scaled_dot_product_attention(query, keys, values, mask, scale=scale, enable_gqa=shares)
    return output.reshape(rows, heads, new, width).transpose(1, 2), None


def _grouped(query: torch.Tensor, mask: torch.Tensor, key_heads: int) -> tuple[torch.Tensor, torch.Tensor]:
    """Make the heads that share a key into extra queries of one head, so that each key is read once."""
    rows, heads, new, width = query.shape
    return query.reshape(rows, key_heads, -1, width), mask if new == 1 else mask.repeat(1, 1, heads // key_heads, 1)


def _one_token_on_cpu(
    query: torch.Tensor, keys: torch.Tensor, values: torch.Tensor, mask: torch.Tensor, scale: float
) -> torch.Tensor:
    """Attend by one product and one weighted sum. The fused kernel makes two slow calls for each head of each row."""
    rows, heads, room, width = keys.shape
    length = mask.shape[-1]
    if keys.dtype != torch.bfloat16 or room > 4 * length:  # in bfloat16 a slice is copied, at four times the cost
        keys = keys[:, :, :length]
    scores = (query @ keys.mT)[..., :length].float()
    weights = (scores * scale + mask).softmax(-1).to(values.dtype)
    places = (room * torch.arange(rows * heads).view(rows, heads, 1, 1) + torch.arange(length)).expand_as(weights)
    return embedding_bag(
        places.reshape(-1, length), values.view(-1, width), mode="sum", per_sample_weights=weights.view(-1, length)
    )


AttentionInterface.register(SLOT_ATTENTION, _attention)
