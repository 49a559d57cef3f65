"""LoRA in three operations. PEFT's own layer also widens its input and output, which can cost more than the model."""

from collections.abc import Iterator
from contextlib import contextmanager
from types import MethodType, SimpleNamespace
from typing import Any

import torch
from peft.tuners.lora import Linear


def streamline(model: Any) -> None:
    """Give each plain LoRA layer the shorter forward pass. A variant of LoRA keeps PEFT's own code."""
    for layer in model.modules():
        if type(layer) is Linear and list(layer.lora_A) == ["default"] and not layer.lora_variant:
            down, up = layer.lora_A["default"], layer.lora_B["default"]
            if up.bias is None and isinstance(layer.lora_dropout["default"], torch.nn.Identity):
                vars(layer)["low_rank"] = down, up
                layer.forward = MethodType(_forward, layer)


@contextmanager
def cast_once(model: Any) -> Iterator[None]:
    """Cast LoRA's weights once, not for every token, while they stand still as in a rollout."""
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
    if self.disable_adapters or self.merged_adapters:
        return output
    down, up = (part.weight.to(output.dtype).T for part in self.low_rank)
    narrow = x.flatten(0, -2).to(output.dtype) @ down
    return torch.addmm(output.flatten(0, -2), narrow, up, alpha=self.scaling["default"]).view_as(output)
