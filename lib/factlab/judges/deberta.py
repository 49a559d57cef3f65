"""DeBERTa's attention, rearranged for inference.

transformers projects all 512 relative positions again for every batch, copies them for each row, and gathers from
their scores. Here they are projected once, and a strided view puts each score in its place.
"""

from typing import Any

import torch
from torch import nn
from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention, make_log_bucket_position


@torch.no_grad()
def streamline(model: Any) -> None:
    """Replace the attention of a DeBERTa-v3. Any other model stays as it is."""
    for layer in getattr(getattr(model.base_model, "encoder", None), "layer", ()):
        plain = getattr(getattr(layer, "attention", None), "self", None)
        if isinstance(plain, DisentangledSelfAttention) and _is_v3(plain):
            layer.attention.self = RelativeAttention(plain, model.base_model.encoder.get_rel_embedding())


def _is_v3(plain: Any) -> bool:
    has_both_terms = plain.relative_attention and {"c2p", "p2c"} <= set(plain.pos_att_type)
    return has_both_terms and plain.share_att_key and plain.position_buckets > 0


class RelativeAttention(nn.Module):
    def __init__(self, plain: Any, positions: torch.Tensor) -> None:
        super().__init__()
        self.heads, self.buckets = plain.num_attention_heads, plain.position_buckets
        self.reach, self.scale = plain.max_relative_positions, (3 * plain.attention_head_size) ** -0.5
        projections = plain.query_proj, plain.key_proj, plain.value_proj
        self.project = nn.Linear(plain.query_proj.in_features, 3 * plain.all_head_size, device="meta")
        self.project.weight = nn.Parameter(torch.cat([each.weight for each in projections]))
        self.project.bias = nn.Parameter(torch.cat([each.bias for each in projections]))
        by_head = self.project(positions).view(len(positions), 3, self.heads, -1).permute(1, 2, 0, 3)
        self.positions = nn.Buffer((by_head[:2] * self.scale).contiguous())  # as queries, and as keys

    def forward(self, hidden: torch.Tensor, mask: torch.Tensor, *_: Any, **__: Any) -> tuple[torch.Tensor, None]:
        rows, length = hidden.shape[:2]
        queries, keys, values = self.project(hidden).view(rows, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        distances = torch.arange(1 - length, length, device=hidden.device)
        buckets = make_log_bucket_position(distances, self.buckets, self.reach).long() + self.buckets
        buckets = buckets.clamp(0, 2 * self.buckets - 1)
        to_positions = _by_distance(queries, self.positions[1].index_select(1, buckets.flip(0)))
        from_positions = _by_distance(keys, self.positions[0].index_select(1, buckets))
        bias = torch.add(to_positions, from_positions.mT, out=hidden.new_empty(rows, self.heads, length, length))
        is_padding = mask.diagonal(dim1=-2, dim2=-1)[:, :, None] == 0
        bias += torch.zeros_like(is_padding, dtype=bias.dtype).masked_fill_(is_padding, -torch.inf)
        scores = bias.flatten(0, 1).baddbmm_(queries.flatten(0, 1), keys.flatten(0, 1).mT, alpha=self.scale)
        read = scores.softmax(-1).view_as(bias) @ values
        return read.transpose(1, 2).reshape(rows, length, -1), None


def _by_distance(states: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
    """Score each token `i` against every position, and put that of position `j - i + length - 1` at `[i, j]`."""
    rows, heads, length, size = states.shape
    scores = torch.bmm(states.transpose(0, 1).reshape(heads, rows * length, size), positions.mT)
    width = 2 * length - 1
    strides = length * width, rows * length * width, width - 1, 1
    return scores.as_strided((rows, heads, length, length), strides, length - 1)
