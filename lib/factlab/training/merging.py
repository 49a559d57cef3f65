"""LoRA folded into the weights while a policy samples. A token then costs one product in each layer, not three."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

import torch
from peft.tuners.lora import Linear

FEWEST, MOST = 1 << 16, 1 << 22  # weights in a layer that is folded. A larger one takes longer to fold than it saves


@contextmanager
def merged(model: Any) -> Iterator[None]:
    """Compute with merged copies of the layers on a CPU for a while. The weights themselves stay as they are."""
    with ExitStack() as undo:
        for layer in model.modules():
            if type(layer) is Linear and layer.weight.is_cpu and FEWEST <= layer.weight.numel() <= MOST:
                undo.callback(setattr, layer.weight, "data", layer.weight.data)
                undo.callback(setattr, layer, "forward", layer.forward)
                with torch.no_grad():
                    layer.weight.data = rounded(
                        layer.get_delta_weight("default").add_(layer.weight), layer.weight.dtype
                    )
                layer.forward = layer.base_layer.__call__
        yield


def rounded(weight: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Round a float32 weight up or down by chance, without bias. The nearest bfloat16 would lose a small update."""
    weight = weight.contiguous()
    if dtype == torch.bfloat16:  # which is the upper half of a float32
        weight.view(torch.int32).add_(_noise()[: weight.numel()].view_as(weight)).bitwise_and_(-1 << 16)
    return weight.to(dtype)


@cache
def _noise() -> torch.Tensor:
    return torch.randint(1 << 16, (MOST,), dtype=torch.int32, generator=torch.Generator().manual_seed(0))
