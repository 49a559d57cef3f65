"""The sequences that a model is decoding, and their key-value cache."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface, DynamicCache

from factlab.engines.internals import attention_of

BLOCK = 16  # prefixes are shared in whole blocks of this many tokens
PREFILL_TOKENS = 2048  # per forward pass, padding included
FEWEST_SLOTS = 16  # that sharing leaves in a step, since a product of very few rows is rounded differently
_PLAIN_ATTENTION = {"llama", "mistral", "qwen2", "qwen3"}


class Batch(Protocol):
    def fits(self, rows: int, length: int) -> bool:
        """Tell whether there is memory for this many rows, of up to this many tokens each."""

    def add(self, prompts: list[list[int]], length: int) -> torch.Tensor:
        """Append a row for each prompt, with room for `length` tokens. Returns their next-token logits."""

    def step(self, tokens: list[int]) -> torch.Tensor:
        """Append a token to every row. Returns their next-token logits."""

    def remember(self, row: int, tokens: list[int]) -> None:
        """Keep this row's keys and values, since a later prompt may begin with its tokens."""

    def keep(self, rows: list[int]) -> None:
        """Keep these rows only, in this order."""


def has_plain_attention(config: Any) -> bool:
    """Tell whether the fast paths, of generation and of training, can serve this architecture."""
    return config.model_type in _PLAIN_ATTENTION and not getattr(config, "sliding_window", None)


def open_batch(model: Any, cache_bytes: int) -> Batch:
    return SlotBatch(model, cache_bytes) if has_plain_attention(model.config) else RowByRow(model)


def fill_gaps(alive: list[bool]) -> list[int]:
    """Order the living rows so that the fewest move: the last ones take the places of the finished."""
    count = sum(alive)
    spare = (index for index in range(count, len(alive)) if alive[index])
    return [index if alive[index] else next(spare) for index in range(count)]


@dataclass
class _Pass:
    cache: torch.Tensor  # layer, key or value, row, head, position, channel
    positions: torch.Tensor  # row, new token
    visible: torch.Tensor  # row, 1, new token, position


def _slot_attention(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: None, **options: Any
) -> tuple[torch.Tensor, None]:
    """Writes new keys and values in place, and reads the cache without copying it."""
    current: _Pass = options["slots"]
    keys, values = current.cache[module.layer_idx]
    rows, heads, new, width = query.shape
    index = current.positions[:, None, :, None].expand_as(key)
    keys.scatter_(2, index, key.to(keys.dtype))
    values.scatter_(2, index, value.to(keys.dtype))
    if new == 1:  # heads that share a key become extra queries, so each key is read once
        query = query.reshape(rows, key.shape[1], -1, width)
    output = scaled_dot_product_attention(
        query.to(keys.dtype), keys, values, current.visible, scale=options["scaling"], enable_gqa=True
    )
    return output.reshape(rows, heads, new, width).transpose(1, 2), None


AttentionInterface.register("factlab_slots", _slot_attention)


class SlotBatch:
    """One cache tensor with a slot for each distinct row. Shared prefixes are computed once and remembered."""

    def __init__(self, model: Any, cache_bytes: int) -> None:
        self.config, self.decoder, self.head = model.config, model.get_decoder(), model.get_output_embeddings()
        width = getattr(self.config, "head_dim", None) or self.config.hidden_size // self.config.num_attention_heads
        shape = (self.config.num_hidden_layers, 2, 1, self.config.num_key_value_heads, 1, width)
        self.cache = self.head.weight.new_zeros(shape)
        self.token_budget = cache_bytes // self.cache.nbytes
        self.slots: list[int] = []  # of each row
        self.lengths: list[int] = []  # of each slot in use
        self.longest = 0  # the most tokens that a row may reach
        self.blocks: OrderedDict[int, torch.Tensor] = OrderedDict()

    def fits(self, rows: int, length: int) -> bool:
        return rows * length <= self.token_budget

    def add(self, prompts: list[list[int]], length: int) -> torch.Tensor:
        wanted = [tuple(prompt) for prompt in prompts]
        slots = {prompt: slot for slot, prompt in enumerate(dict.fromkeys(wanted), len(self.lengths))}
        self.slots += [slots[prompt] for prompt in wanted]
        self.longest = length
        self._reserve(len(self.lengths) + len(slots))
        states: dict[tuple[int, ...], torch.Tensor] = {}
        while todo := [prompt for prompt in slots if prompt not in states]:
            for chunk in self._chunks(todo):
                states.update(zip(chunk, self._prefill(chunk, [slots[prompt] for prompt in chunk]), strict=True))
        self.lengths += map(len, slots)
        return self.head(torch.stack([states[prompt] for prompt in wanted]))

    def step(self, tokens: list[int]) -> torch.Tensor:
        tokens = self._branch(tokens)
        padding = [0] * (min(len(self.slots), FEWEST_SLOTS) - len(tokens))
        tokens, starts = tokens + padding, self.lengths + padding
        self._reserve(len(tokens))
        cache = self.cache[:, :, : len(tokens), :, : max(starts) + 1]
        states = self._forward([[token] for token in tokens], starts, cache)
        self.lengths = [length + 1 for length in self.lengths]
        return self.head(states[:, 0])[self.slots]

    def remember(self, row: int, tokens: list[int]) -> None:
        self._remember(_block_keys(tuple(tokens)), self.cache[:, :, self.slots[row]])

    def keep(self, rows: list[int]) -> None:
        used = {self.slots[row] for row in rows}
        kept = fill_gaps([slot in used for slot in range(len(self.lengths))])
        places = {slot: place for place, slot in enumerate(kept)}
        for slot, place in places.items():
            self._copy(slot, place)
        self.slots = [places[self.slots[row]] for row in rows]
        self.lengths = [self.lengths[slot] for slot in kept]

    def _branch(self, tokens: list[int]) -> list[int]:
        """Give rows that shared a slot, and now differ, a copy of it. Returns each slot's next token."""
        wanted = list(zip(self.slots, tokens, strict=True))
        staying = sorted(dict(wanted).items())
        places = {pair: place for place, pair in enumerate(dict.fromkeys(staying + wanted))}
        self._reserve(len(places))
        for slot, _ in list(places)[len(staying) :]:
            self._copy(slot, len(self.lengths))
            self.lengths.append(self.lengths[slot])
        self.slots = [places[pair] for pair in wanted]
        return [token for _, token in places]

    def _copy(self, source: int, target: int) -> None:
        if source != target:
            length = self.lengths[source]
            self.cache[:, :, target, :, :length] = self.cache[:, :, source, :, :length]

    def _reserve(self, needed: int) -> None:
        layers, _, slots, heads, room, width = self.cache.shape
        if needed > slots or self.longest > room:
            count, length = min(2 * needed, len(self.slots)), self.longest
            if self.fits(max(count, slots), max(length, room)):
                count, length = max(count, slots), max(length, room)
            used, filled = len(self.lengths), max(self.lengths, default=0)
            grown = self.cache.new_zeros((layers, 2, count, heads, length, width))
            grown[:, :, :used, :, :filled] = self.cache[:, :, :used, :, :filled]
            self.cache = grown

    def _chunks(self, prompts: list[tuple[int, ...]]) -> Iterator[list[tuple[int, ...]]]:
        """Group prompts by length. One whose next block another is about to compute waits for a later call."""
        ready: dict[object, tuple[int, tuple[int, ...]]] = {}
        for prompt in prompts:
            keys = _block_keys(prompt)
            known = self._known(keys)
            ready.setdefault(keys[known] if known < len(keys) else prompt, (len(prompt) - known * BLOCK, prompt))
        chunk: list[tuple[int, ...]] = []
        for new, prompt in sorted(ready.values()):
            if chunk and (len(chunk) + 1) * new > PREFILL_TOKENS:
                yield chunk
                chunk = []
            chunk.append(prompt)
        yield chunk

    def _known(self, keys: list[int]) -> int:
        return next((count for count, key in enumerate(keys) if key not in self.blocks), len(keys))

    def _prefill(self, prompts: list[tuple[int, ...]], slots: list[int]) -> torch.Tensor:
        keys = [_block_keys(prompt) for prompt in prompts]
        starts = [self._known(row) * BLOCK for row in keys]
        tails = [list(prompt[start:]) for prompt, start in zip(prompts, starts, strict=True)]
        widest = max(map(len, tails))
        layers, _, _, heads, _, width = self.cache.shape
        cache = self.cache.new_zeros((layers, 2, len(prompts), heads, max(starts) + widest, width))
        for row, start in enumerate(starts):
            for at, key in zip(range(0, start, BLOCK), keys[row], strict=False):
                cache[:, :, row, :, at : at + BLOCK] = self.blocks[key]
        states = self._forward([tail + [0] * (widest - len(tail)) for tail in tails], starts, cache)
        for row, prompt in enumerate(prompts):
            self.cache[:, :, slots[row], :, : len(prompt)] = cache[:, :, row, :, : len(prompt)]
            self._remember(keys[row], cache[:, :, row])
        return states[range(len(tails)), [len(tail) - 1 for tail in tails]]

    def _remember(self, keys: list[int], cache: torch.Tensor) -> None:
        for count, key in reversed(list(enumerate(keys))):  # so that the end of a prefix is forgotten first
            if key not in self.blocks:
                self.blocks[key] = cache[:, :, :, count * BLOCK : (count + 1) * BLOCK].clone()
            self.blocks.move_to_end(key)
        while len(self.blocks) * BLOCK > self.token_budget // 2:
            self.blocks.popitem(last=False)

    def _forward(self, tokens: list[list[int]], starts: list[int], cache: torch.Tensor) -> torch.Tensor:
        ids = torch.tensor(tokens, device=cache.device)
        positions = ids.new_tensor(starts)[:, None] + torch.arange(ids.shape[1], device=ids.device)
        visible = torch.arange(cache.shape[4], device=ids.device) <= positions[:, None, :, None]
        with attention_of(self.config, "factlab_slots"):
            output = self.decoder(ids, position_ids=positions, use_cache=False, slots=_Pass(cache, positions, visible))
        return output.last_hidden_state


def _block_keys(prompt: tuple[int, ...]) -> list[int]:
    """Give each whole block a key that depends on all before it. The last token is left out, to be computed."""
    keys = [0]
    for end in range(BLOCK, len(prompt), BLOCK):
        keys.append(hash((keys[-1], prompt[end - BLOCK : end])))
    return keys[1:]


class RowByRow:
    """Serves any other architecture with the model's own cache, one row at a time."""

    def __init__(self, model: Any) -> None:
        self.model = model
        self.caches: list[DynamicCache] = []

    def fits(self, rows: int, length: int) -> bool:
        return rows <= 8

    def add(self, prompts: list[list[int]], length: int) -> torch.Tensor:
        caches = [DynamicCache(config=self.model.config) for _ in prompts]
        self.caches += caches
        return self._forward(prompts, caches)

    def step(self, tokens: list[int]) -> torch.Tensor:
        return self._forward([[token] for token in tokens], self.caches)

    def remember(self, row: int, tokens: list[int]) -> None:
        """Nothing is shared here."""

    def keep(self, rows: list[int]) -> None:
        self.caches = [self.caches[row] for row in rows]

    def _forward(self, tokens: list[list[int]], caches: list[DynamicCache]) -> torch.Tensor:
        outputs = (
            self.model(torch.tensor([ids], device=self.model.device), past_key_values=cache, logits_to_keep=1)
            for ids, cache in zip(tokens, caches, strict=True)
        )
        return torch.stack([output.logits[0, -1] for output in outputs])
