"""Training without repeated work: a prefix that several rows share is computed once, and padding not at all."""

from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from factlab.engines.batch import has_plain_attention
from factlab.training.internals import vocabulary_tile
from factlab.training.settings import IGNORED

CPU_TILE = 512  # of the vocabulary, scored at once. TRL's own is sized for a GPU, and falls out of a CPU's cache
WORTHWHILE = 0.9  # on a GPU the tree is used if it has at most this share of the padded batch's tokens


@dataclass(frozen=True)
class Tree:
    """A batch's distinct prefixes, depth first, cut into blocks. A block sees itself and what leads up to it."""

    tokens: np.ndarray  # block, place
    depths: np.ndarray
    ancestors: np.ndarray  # block, depth: the nodes above the block's first
    visible: np.ndarray  # block, 1, place, ancestors then places
    nodes: np.ndarray  # row, column: where each token of the batch went

    @classmethod
    def of(cls, ids: np.ndarray, present: np.ndarray) -> "Tree":
        rows = [row[kept].tolist() for row, kept in zip(ids, present, strict=True)]
        paths, nodes = np.zeros_like(ids), np.zeros_like(ids)
        grown: list[tuple[int, int, int]] = []  # each node's token, depth and first row
        last = None
        for row in sorted(range(len(rows)), key=rows.__getitem__):
            shared, length = 0 if last is None else _common(rows[last], rows[row]), len(rows[row])
            paths[row, :shared] = paths[last or 0, :shared]
            paths[row, shared:length] = len(grown) + np.arange(length - shared)
            nodes[row, present[row]] = paths[row, :length]
            grown += [(rows[row][depth], depth, row) for depth in range(shared, length)]
            last = row
        size = 16 * max(ids.shape[1] // 64, 1)
        places = np.arange(-(-len(grown) // size) * size).reshape(-1, size)
        tokens, depths, owners = np.array(grown)[places.clip(max=len(grown) - 1)].transpose(2, 0, 1)
        above = np.arange(depths[:, 0].max())
        ancestors = paths[owners[:, :1], above]
        keys = np.hstack([np.where(above < depths[:, :1], ancestors, -1), places])[:, None]
        levels = np.hstack([np.broadcast_to(above, ancestors.shape), depths])[:, None]
        visible = (levels <= depths[..., None]) & (paths[owners[..., None], levels] == keys)
        return cls(tokens, depths, ancestors, visible[:, None], nodes)


def _common(first: list[int], second: list[int]) -> int:
    return next((at for at, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]), len(first))


def _attention(
    module: Any, query: Any, key: Any, value: Any, mask: Any, ancestors: Any = None, **options: Any
) -> tuple[Any, None]:
    if ancestors is None:
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    blocks, heads, places, width = query.shape
    key, value = (_with_ancestors(own.to(value.dtype), ancestors) for own in (key, value))
    query = query.to(value.dtype).reshape(blocks, key.shape[1], -1, width)  # heads that share a key stand together
    if query.is_cpu:  # where the fused kernel's backward pass is the slower
        scores = (query * options["scaling"]) @ key.mT
        output = (scores.unflatten(2, (-1, places)) + mask[:, None].to(scores.dtype)).softmax(-1).flatten(2, 3) @ value
    else:
        mask = mask.repeat(1, 1, heads // key.shape[1], 1).to(value.dtype)
        output = torch.nn.functional.scaled_dot_product_attention(query, key, value, mask, scale=options["scaling"])
    return output.reshape(blocks, heads, places, width).transpose(1, 2), None


def _with_ancestors(own: torch.Tensor, ancestors: torch.Tensor) -> torch.Tensor:
    above = own.transpose(1, 2).flatten(0, 1).index_select(0, ancestors.flatten())
    return torch.cat([above.unflatten(0, ancestors.shape).transpose(1, 2), own], dim=2)


AttentionInterface.register("factlab_tree", _attention)
AttentionMaskInterface.register("factlab_tree", sdpa_mask)


def share_prefixes(model: Any) -> None:
    """Share prefixes in the calls by which TRL's trainers score tokens (`fused_lm_head=True`), and in no others."""
    model = model.get_base_model() if hasattr(model, "peft_config") else getattr(model, "module", model)
    if not has_plain_attention(model.config) or model.config.attention_dropout:
        return
    model.set_attn_implementation("factlab_tree")
    plain = model.forward

    def forward(input_ids: Any = None, attention_mask: Any = None, labels: Any = None, **options: Any) -> Any:
        if options.get("fused_lm_head") and attention_mask is not None and options.get("support_ids") is None:
            tree = Tree.of(input_ids.cpu().numpy(), attention_mask.bool().cpu().numpy())
            if (labels != IGNORED).any() and (input_ids.is_cpu or tree.tokens.size <= WORTHWHILE * input_ids.numel()):
                return _scores(plain, model.get_decoder(), tree, labels[:, 1:])
        return plain(input_ids=input_ids, attention_mask=attention_mask, labels=labels, **options)

    model.forward = forward


def _scores(plain: Any, decoder: Any, tree: Tree, labels: torch.Tensor) -> Any:
    """The head reads each distinct pair of prefix and label once. Its results go back to the batch's shape."""
    tokens, depths, ancestors, visible, nodes = (torch.as_tensor(x, device=labels.device) for x in vars(tree).values())
    scored, span = labels != IGNORED, decoder.config.vocab_size
    pairs, source = (nodes[:, :-1][scored] * span + labels[scored]).unique(return_inverse=True)

    def only_scored(module: Any, inputs: Any, output: Any) -> None:
        output.last_hidden_state = output.last_hidden_state.flatten(0, 1).index_select(0, pairs // span)[None]

    tile = vocabulary_tile(CPU_TILE) if labels.is_cpu else nullcontext()
    with decoder.register_forward_hook(only_scored), tile:
        output = plain(
            input_ids=tokens,
            attention_mask=torch.where(visible, 0.0, -torch.inf),
            position_ids=depths,
            ancestors=ancestors,
            shift_labels=pairs[None] % span,
            fused_lm_head=True,
        )
    spread = {
        name: values.new_zeros(scored.shape).masked_scatter(scored, values[0, source])
        for name, values in output.items()
        if values.ndim == 2
    }
    return replace(output, loss=-spread["log_probs"].sum() / scored.sum(), **spread)
