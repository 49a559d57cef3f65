"""A batch as a tree of its distinct prefixes, and attention over that tree. Memory is linear in the rows' length."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

ATTENTION = "factlab_tree"  # the name of this attention in transformers. Without a tree it is transformers' own SDPA
SHORT = 1024  # tokens. A mask never has more queries than this
Rule = Callable[[Tensor, Tensor], Tensor]  # whether a query at one position may see a key at another
_tree: ContextVar["Tree | None"] = ContextVar("tree", default=None)


@dataclass(frozen=True)
class Tree:
    """A node for each distinct prefix, depth first, cut into blocks. The model reads the blocks as its batch."""

    tokens: Tensor  # block, place
    depths: Tensor  # block, place
    owners: Tensor  # block, place: a row that passes through the node
    paths: Tensor  # row, depth: the node

    @classmethod
    def of(cls, rows: list[list[int]], kinds: list[bool], device: Any = None) -> "Tree":
        """Build the tree. Rows of different kinds share nothing."""
        width = max(map(len, rows))
        paths = torch.zeros(len(rows), width, dtype=torch.long)
        branches, count, last = [], 0, None
        for row in sorted(range(len(rows)), key=lambda row: (kinds[row], rows[row])):
            shared = 0 if last is None or kinds[last] != kinds[row] else _common(rows[last], rows[row])
            depths = torch.arange(shared, len(rows[row]))
            paths[row, :shared] = paths[last or 0, :shared]
            paths[row, depths] = count + depths - shared
            branches.append(torch.stack([depths.new_tensor(rows[row][shared:]), depths, torch.full_like(depths, row)]))
            count, last = count + len(depths), row
        size = 16 * max(min(width, SHORT) // 64, 1)
        places = torch.arange(count + -count % size).clamp(max=count - 1).view(-1, size)  # the last node fills up
        tokens, depths, owners = torch.cat(branches, dim=1)[:, places].to(device)
        return cls(tokens, depths, owners, paths.to(device))

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Make every attention mask that a model builds meanwhile follow this tree."""
        token = _tree.set(self)
        try:
            yield
        finally:
            _tree.reset(token)


def _common(first: list[int], second: list[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((at for at, (one, other) in pairs if one != other), min(len(first), len(second)))


def _mask(mask_function: Any, local_size: int | None = None, **options: Any) -> Any:
    """Give a kind of layer, in place of its mask, a function that attends over the tree by that layer's own rule."""
    if (tree := _tree.get()) is None:
        return sdpa_mask(mask_function=mask_function, local_size=local_size, **options)
    first, width = tree.paths.new_zeros(()), tree.paths.shape[1]
    rule = partial(mask_function, first, first)  # it is the same for every row and head
    if tree.paths.is_cpu and width <= SHORT:  # where the fused kernel's backward pass is the slower
        return partial(_attend_by_block, *_block_mask(tree, rule))
    return partial(_attend_by_row, tree, rule, min(local_size or width, width))


def _attention(module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Any, **options: Any) -> Any:
    if not callable(mask):
        return sdpa_attention_forward(module, query, key, value, mask, **options)
    return mask(module, query.to(value.dtype), key.to(value.dtype), value, **options), None


AttentionInterface.register(ATTENTION, _attention)
AttentionMaskInterface.register(ATTENTION, _mask)


def _block_mask(tree: Tree, rule: Rule) -> tuple[Tensor, Tensor]:
    """Return the nodes above each block's first, and which of those and of its own nodes each place sees."""
    above, places = torch.arange(int(tree.depths[:, 0].max())), torch.arange(tree.tokens.numel()).view_as(tree.tokens)
    ancestors = tree.paths[tree.owners[:, :1], above]
    nodes = torch.hstack([ancestors.where(above < tree.depths[:, :1], -1), places])[:, None]
    depths = torch.hstack([above.expand_as(ancestors), tree.depths])[:, None]
    visible = rule(tree.depths[..., None], depths) & (tree.paths[tree.owners[..., None], depths] == nodes)
    return ancestors, torch.where(visible, 0.0, -torch.inf)[:, None, None]


def _attend_by_block(
    ancestors: Tensor, mask: Tensor, module: Any, query: Tensor, key: Tensor, value: Tensor, **options: Any
) -> Tensor:
    blocks, heads, places, width = query.shape
    key, value = (torch.cat([_select(own, ancestors), own], dim=2) for own in (key, value))
    query = query.reshape(blocks, key.shape[1], -1, width)  # heads that share a key stand together
    scores = (query * (options.get("scaling") or width**-0.5)) @ key.mT
    weights = (scores.unflatten(2, (-1, places)) + mask.to(scores.dtype)).softmax(-1).flatten(2, 3)
    output = torch.nn.functional.dropout(weights, options.get("dropout", 0.0)) @ value
    return output.reshape(blocks, heads, places, -1).transpose(1, 2)


def _attend_by_row(
    tree: Tree, rule: Rule, window: int, module: Any, query: Tensor, key: Tensor, value: Tensor, **options: Any
) -> Tensor:
    """Spread the nodes back into rows for the fused kernel, which needs no mask unless a window is in the way."""
    query, key, value = (_select(each, tree.paths) for each in (query, key, value))
    positions = torch.arange(query.shape[2], device=query.device)
    if window == len(positions):
        return sdpa_attention_forward(module, query, key, value, None, **options)[0][tree.owners, tree.depths]
    outputs = []
    for start in range(0, len(positions), SHORT):
        own, seen = slice(start, start + SHORT), slice(max(start - window, 0), start + SHORT)
        mask = rule(positions[own, None], positions[seen])[None, None]
        outputs.append(
            sdpa_attention_forward(module, query[:, :, own], key[:, :, seen], value[:, :, seen], mask, **options)[0]
        )
    return torch.cat(outputs, dim=1)[tree.owners, tree.depths]


def _select(states: Tensor, nodes: Tensor) -> Tensor:
    """Pick nodes from states of the shape block, head, place, channel. The result has that order too."""
    by_node = states.transpose(1, 2).flatten(0, 1)
    return by_node.index_select(0, nodes.flatten()).unflatten(0, nodes.shape).transpose(1, 2)
