"""The path for any other model: one padded batch at a time, on the model's own cache."""

from inspect import signature
from typing import Any

import torch

from factlab.engines.architecture import keeps_keys, prompt_parts

PADDED_TOKENS = 8192  # per forward pass, padding included
_RESUMING = "qwen3_5_text", "granitemoehybrid"  # other recurrent models may drop their state in a pass of many tokens


class PaddedBatch:
    """Works as `generate()` does, but reads a repeated prompt once and drops each row as it finishes."""

    def __init__(self, model: Any, cache_bytes: int) -> None:
        self.model, self.cache_bytes = model, cache_bytes
        self.is_recurrent = "cache_params" in signature(model.get_decoder().forward).parameters
        self.reads_in_parts = all(keeps_keys(model.config)) or model.config.get_text_config().model_type in _RESUMING
        self.add([[0]], 1)
        layers = [vars(layer) for layer in self.cache.layers]
        self.token_bytes = _bytes([[layer.get("keys"), layer.get("values")] for layer in layers])
        self.row_bytes = _bytes(layers) - self.token_bytes
        self.keep([])

    def fits(self, rows: int, length: int) -> bool:
        return self.cache is None and rows * (self.row_bytes + length * self.token_bytes) <= self.cache_bytes

    def add(self, prompts: list[list[int]], length: int) -> torch.Tensor:
        rows = {prompt: row for row, prompt in enumerate(dict.fromkeys(map(tuple, prompts)))}
        widest = max(map(len, rows))
        ids = torch.tensor([(0,) * (widest - len(prompt)) + prompt for prompt in rows], device=self.model.device)
        mask = ids.new_tensor([[0] * (widest - len(prompt)) + [1] * len(prompt) for prompt in rows])
        self.cache: Any = None
        size = max(PADDED_TOKENS // len(rows), 1) if self.reads_in_parts else widest
        for part in prompt_parts(self.model.config, 0, widest, size):
            self.mask = mask[:, : part.stop]
            logits = self._forward(ids[:, part])
        copies = [rows[tuple(prompt)] for prompt in prompts]
        self.keep(copies)
        return logits[copies]

    def step(self, tokens: list[int]) -> torch.Tensor:
        ids = self.mask.new_tensor(tokens)[:, None]
        self.mask = torch.cat([self.mask, torch.ones_like(ids)], dim=1)
        return self._forward(ids)

    def remember(self, row: int, tokens: list[int]) -> None:
        """Nothing outlives its batch here."""

    def keep(self, rows: list[int]) -> None:
        if not rows:
            self.cache = None
        elif rows != list(range(len(self.mask))):
            self.cache.reorder_cache(self.mask.new_tensor(rows))
            self.mask = self.mask[rows]

    def _forward(self, ids: torch.Tensor) -> torch.Tensor:
        positions = (self.mask.cumsum(1) - 1).clamp(min=0)[:, -ids.shape[1] :]
        name = "cache_params" if self.is_recurrent else "past_key_values"
        mask = self.mask[:, -ids.shape[1] :] if self.is_recurrent else self.mask  # as it reads each token only once
        options = {name: self.cache, "use_cache": True, "logits_to_keep": 1}
        output = self.model(ids, attention_mask=mask, position_ids=positions, **options)
        self.cache = output[name]
        return output.logits[:, -1]


def _bytes(value: Any) -> int:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return sum(map(_bytes, value))
    return value.nbytes if isinstance(value, torch.Tensor) else 0
