"""LoRA in three operations. PEFT's own layer also widens its input and output, which can cost more than the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import MethodType, SimpleNamespace
from typing import Any

import torch
from peft.tuners.lora import Linear


def streamline(model: Any) -> None:
    """For plain LoRA alone. Any variant keeps PEFT's own code."""
    for layer in model.modules():
        if type(layer) is Linear and list(layer.lora_A) == ["default"] and not layer.lora_variant:
            down, up = layer.lora_A["default"], layer.lora_B["default"]
            if up.bias is None and isinstance(layer.lora_dropout["default"], torch.nn.Identity):
                vars(layer)["low_rank"] = down, up
                layer.forward = MethodType(_forward, layer)


@contextmanager
def cast_once(model: Any) -> Iterator[None]:
    """While the weights stand still, as in a rollout, they need not be cast again for every token."""
    trained = {layer: layer.low_rank for layer in model.modules() if "low_rank" in vars(layer)}
    for layer, parts in trained.items():
        dtype = layer.base_layer.weight.dtype
        vars(layer)["low_rank"] = [SimpleNamespace(weight=part.weight.detach().to(dtype)) for part in parts]
    try:
        yield
    finally:
        for layer, parts in trained.items():
            vars(layer)["low_rank"] = parts


def _forward(self: Any, x: torch.Tensor) -> torch.Tensor:
    output = self.base_layer(x)
    if self._disable_adapters or self.merged_adapters:
        return output
    down, up = (part.weight.to(output.dtype).T for part in self.low_rank)
    narrow = x.flatten(0, -2).to(output.dtype) @ down
    return torch.addmm(output.flatten(0, -2), narrow, up, alpha=self.scaling["default"]).view_as(output)
