"""The sequences that a model is decoding, and the choice of the fastest way that gives the model's own results."""

import logging
from collections.abc import Callable
from typing import Any, Protocol
from weakref import WeakKeyDictionary

import torch

from factlab.engines.padded import PaddedBatch
from factlab.engines.slots import SlotBatch

_log = logging.getLogger(__name__)
_TRIAL = [[11, 5, 8, 3, 9, 14, 6], [7, 12, 4]]  # tokens that any vocabulary has
_TRIAL_BYTES = 1 << 30
_ROUNDING = 0.1  # the gap that bfloat16 may leave, as a share of the logits' spread


class Batch(Protocol):
    def fits(self, rows: int, length: int) -> bool:
        """Tell whether there is room now for this many rows, of up to this many tokens each."""

    def add(self, prompts: list[list[int]], length: int) -> torch.Tensor:
        """Append a row for each prompt, with room for `length` tokens. Returns their next-token logits."""

    def step(self, tokens: list[int]) -> torch.Tensor:
        """Append a token to every row. Returns their next-token logits."""

    def remember(self, row: int, tokens: list[int]) -> None:
        """Keep this row's keys and values, since a later prompt may begin with its tokens."""

    def keep(self, rows: list[int]) -> None:
        """Keep these rows only, in this order."""


Path = Callable[[Any, int], Batch]  # opens a batch for a model, with so many bytes of cache
_paths: WeakKeyDictionary[Any, Path] = WeakKeyDictionary()


def path_of(model: Any) -> Path:
    """Return the fast path if it passes a trial on this model, which is made once, and otherwise the padded one."""
    if model not in _paths:
        was_training = model.training
        try:
            _try_slots(model.eval())
            _paths[model] = SlotBatch
        except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
            _log.info("%s generates in padded batches: %s", model.config.model_type, error)
            _paths[model] = PaddedBatch
        finally:
            model.train(was_training)
    return _paths[model]


@torch.inference_mode()
def _try_slots(model: Any) -> None:
    """Raise an error unless two prompts and a step give the logits of a plain forward pass, apart from rounding."""
    batch = SlotBatch(model, _TRIAL_BYTES)
    first = batch.add([row[:-1] for row in _TRIAL], max(map(len, _TRIAL)))
    ours = torch.stack([first, batch.step([row[-1] for row in _TRIAL])], dim=1)
    if not batch.cache.flatten(1).any(1).all():
        raise NotImplementedError("some layers compute attention in their own way")
    passes = (model(torch.tensor([row], device=model.device), use_cache=False) for row in _TRIAL)
    plain = torch.stack([output.logits[0, -2:] for output in passes])
    gap = (ours.float() - plain.float()).std(-1) / plain.float().std(-1)
    if not gap.mean() < _ROUNDING:
        raise ValueError(f"its logits differ from a plain pass by {gap.mean():.1%}")
