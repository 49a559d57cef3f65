"""Weights laid out once for a CPU's matrix kernels, which would otherwise do so again at every token."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import psutil
import torch

from factlab.engines.internals import can_pack, packed_linear, packed_weight

FEWEST_IN_LAYER, FEWEST_IN_MODEL = 1 << 16, 1 << 25  # fewer weights stay in the processor's cache, and gain little


class PackedLayers:
    """A packed copy of a model's linear layers as they stand now, if it takes at most half of the free memory."""

    def __init__(self, model: Any) -> None:
        linear = (layer for layer in model.modules() if type(layer) is torch.nn.Linear and "forward" not in vars(layer))
        layers = [layer for layer in linear if layer.weight.numel() >= FEWEST_IN_LAYER and can_pack(layer.weight)]
        is_large = sum(layer.weight.numel() for layer in layers) >= FEWEST_IN_MODEL
        has_room = sum(layer.weight.nbytes for layer in layers) <= psutil.virtual_memory().available / 2
        self.forwards = {
            layer: partial(packed_linear, weight=packed_weight(layer.weight.detach()), bias=layer.bias)
            for layer in layers
            if is_large and has_room
        }

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Have the model compute with the copies for a while."""
        for layer, forward in self.forwards.items():
            vars(layer)["forward"] = forward
        try:
            yield
        finally:
            for layer in self.forwards:
                del vars(layer)["forward"]
