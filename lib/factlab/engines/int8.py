"""Linear layers in 8-bit integers, which an x86 CPU multiplies twice as fast as bf16, and far faster than fp32."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from factlab.engines.internals import int8_product, int8_weight
from factlab.engines.packing import FEWEST_IN_LAYER

EXACT_INPUTS = 32  # of each layer
TOLERANCE = 0.5  # the most that a logit of the trial may change


def has_int8() -> bool:
    """Tell whether oneDNN has integer kernels for this machine's CPU."""
    return torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2", False)


@torch.no_grad()
def quantise(part: nn.Module, trial: Callable[[], torch.Tensor]) -> None:
    """Replace the large linear layers in a part of a model, unless that spoils the logits which `trial` gives.

    The trial also shows which inputs of each layer grow large.
    """
    linear = ((name, layer) for name, layer in part.named_modules() if type(layer) is nn.Linear)
    names = {layer: name for name, layer in linear if layer.weight.numel() >= FEWEST_IN_LAYER}
    peaks: dict[Any, torch.Tensor] = {}

    def watch(layer: nn.Module, inputs: tuple[torch.Tensor]) -> None:
        peaks[layer] = inputs[0].flatten(0, -2).abs().amax(0).float()

    hooks = [layer.register_forward_pre_hook(watch) for layer in names]
    expected = trial()
    for hook in hooks:
        hook.remove()
    for layer in peaks:
        part.set_submodule(names[layer], Int8Linear(layer, peaks[layer]))
    if not torch.allclose(trial(), expected, rtol=0, atol=TOLERANCE):
        for layer in peaks:
            part.set_submodule(names[layer], layer)


class Int8Linear(nn.Module):
    """Each token and each output has a scale of its own.

    A few inputs with huge values or weights would coarsen all the others, so they stay in floating point.
    """

    def __init__(self, layer: nn.Linear, peaks: torch.Tensor) -> None:
        super().__init__()
        self.exact = _outliers(peaks, layer.weight.abs().amax(0).float())
        self.exact_weight = layer.weight[:, self.exact].T.contiguous()
        rounded = layer.weight.index_fill(1, self.exact, 0).float()
        self.steps = rounded.abs().amax(1).clamp(min=1e-12) / _largest_weight()
        self.packed = int8_weight(rounded.div_(self.steps[:, None]).round_().to(torch.int8))
        self.bias = layer.weight.new_zeros(layer.out_features) if layer.bias is None else layer.bias.detach()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        rows = inputs.flatten(0, -2)
        rounded = rows.to(torch.float32, copy=True).index_fill_(1, self.exact, 0)
        steps = torch.maximum(rounded.amax(1, keepdim=True), -rounded.amin(1, keepdim=True)).clamp_(min=1e-12) / 127
        steps = steps.to(rows.dtype)
        integers = rounded.mul_(1 / steps.float()).round_().to(torch.int8)
        outputs = int8_product(integers, self.packed, self.steps, rows.dtype)
        torch.addcmul(self.bias, outputs, steps, out=outputs)
        return outputs.addmm_(rows[:, self.exact], self.exact_weight).unflatten(0, inputs.shape[:-1])


def _outliers(*sizes: torch.Tensor) -> torch.Tensor:
    """Return the inputs that stand out most by any of these measures."""
    excess = torch.stack([size / size.quantile(0.9) for size in sizes]).amax(0)
    return excess.argsort(descending=True)[:EXACT_INPUTS]


def _largest_weight() -> int:
    """Without VNNI, a CPU sums two products in 16 bits, which weights of 8 bits would overflow."""
    capabilities = torch.cpu.get_capabilities()
    return 127 if capabilities.get("avx512_vnni") or capabilities.get("avx_vnni") else 63
