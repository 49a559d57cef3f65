"""The fast path: our own key-value cache, for models whose every layer is full or sliding attention."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator
from typing import Any

import torch

from factlab.engines.architecture import attention_windows, finished_logits, head_shape, prompt_parts
from factlab.engines.attention import SLOT_ATTENTION, Pass
from factlab.engines.internals import attention_of

BLOCK = 16  # prefixes are shared in whole blocks of this many tokens
PREFILL_TOKENS = 2048  # per forward pass, padding included
FEWEST_SLOTS = 16  # that sharing leaves in a step, since a product of very few rows is rounded differently


def fill_gaps(alive: list[bool]) -> list[int]:
    """Order the living rows so that the fewest move: the last ones take the places of the finished."""
    count = sum(alive)
    spare = (index for index in range(count, len(alive)) if alive[index])
    return [index if alive[index] else next(spare) for index in range(count)]


class SlotBatch:
    """One cache tensor with a slot for each distinct row. Shared prefixes are computed once and remembered."""

    def __init__(self, model: Any, cache_bytes: int) -> None:
        self.decoder, self.head = model.get_decoder(), model.get_output_embeddings()
        self.config = config = self.decoder.config
        if not (windows := attention_windows(config)):
            raise NotImplementedError("some layers are not full or sliding attention")
        self.windows = windows
        heads, width = head_shape(config)
        self.cache = model.get_input_embeddings().weight.new_zeros((len(windows), 2, 1, heads, 1, width))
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
        return self._logits(torch.stack([states[prompt] for prompt in wanted]))

    def step(self, tokens: list[int]) -> torch.Tensor:
        tokens = self._branch(tokens)
        padding = [0] * (min(len(self.slots), FEWEST_SLOTS) - len(tokens))
        tokens, starts = tokens + padding, self.lengths + padding
        self._reserve(len(tokens))
        states = self._forward([[token] for token in tokens], starts, self.cache[:, :, : len(tokens)])
        self.lengths = [length + 1 for length in self.lengths]
        return self._logits(states[:, 0])[self.slots]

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
        for part in prompt_parts(self.config, starts[0], starts[0] + widest, PREFILL_TOKENS):  # a long one is alone
            read = [tail[part] for tail in tails]
            states = self._forward(read, [start + part.start for start in starts], cache)
        for row, prompt in enumerate(prompts):
            self.cache[:, :, slots[row], :, : len(prompt)] = cache[:, :, row, :, : len(prompt)]
            self._remember(keys[row], cache[:, :, row])
        return states[range(len(tails)), [len(tail) - 1 for tail in read]]

    def _remember(self, keys: list[int], cache: torch.Tensor) -> None:
        for count, key in reversed(list(enumerate(keys))):  # so that the end of a prefix is forgotten first
            if key not in self.blocks:
                self.blocks[key] = cache[:, :, :, count * BLOCK : (count + 1) * BLOCK].clone()
            self.blocks.move_to_end(key)
        while len(self.blocks) * BLOCK > self.token_budget // 2:
            self.blocks.popitem(last=False)

    def _forward(self, tokens: list[list[int]], starts: list[int], cache: torch.Tensor) -> torch.Tensor:
        widest = max(map(len, tokens))
        ids = torch.tensor([row + [0] * (widest - len(row)) for row in tokens], device=cache.device)
        places = ids.new_tensor(starts)[:, None] + torch.arange(widest, device=ids.device)
        current = Pass.of(cache, places, max(starts) + widest, self.windows)
        last = max(start + len(row) for start, row in zip(starts, tokens, strict=True)) - 1
        positions = places.clamp(max=last)  # or padding could pass the model's window
        with attention_of(self.config, SLOT_ATTENTION):
            return self.decoder(ids, position_ids=positions, use_cache=False, slots=current).last_hidden_state

    def _logits(self, states: torch.Tensor) -> torch.Tensor:
        return finished_logits(self.config, self.head(states))


def _block_keys(prompt: tuple[int, ...]) -> list[int]:
    """Give each whole block a key that depends on all before it. The last token is left out, to be computed."""
    keys = [0]
    for end in range(BLOCK, len(prompt), BLOCK):
        keys.append(hash((keys[-1], prompt[end - BLOCK : end])))
    return keys[1:]
