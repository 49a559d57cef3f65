"""A stack of LoRA adapters as the one adapter that vLLM takes, under the names that it looks for."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import LoraConfig, PeftConfig
from peft.utils.save_and_load import load_peft_weights
from safetensors.torch import save_file

from factlab.engines.architecture import outline

_PREFIX, _DOWN, _UP = "base_model.model.", ".lora_A.weight", ".lora_B.weight"
_VARIANTS = "alpha_pattern", "alora_invocation_tokens", "layer_replication", "target_parameters", "use_dora"

Factors = tuple[torch.Tensor, torch.Tensor]  # a layer's update is the second times the first


def write_for_vllm(config: Any, adapters: Sequence[str | Path], folder: Path) -> int:
    """Write the sum of some adapters of the model with this configuration as one adapter. Returns its rank.

    `config` is that of the checkpoint that vLLM serves. A `ValueError` names an adapter that vLLM cannot apply.
    """
    parts, names = [_factors(str(adapter)) for adapter in adapters], served_names(config)
    stacks: dict[str, list[Factors]] = {}
    for adapter, part in zip(adapters, parts, strict=True):
        for layer, factors in part.items():
            if layer not in names:
                raise ValueError(f"the adapter {adapter} is for another model: this one has no layer {layer}")
            stacks.setdefault(names[layer], []).append(factors)
    rank = max(sum(len(down) for down, _ in stack) for stack in stacks.values())
    weights = {}
    for layer, stack in stacks.items():
        down, up = torch.cat([down for down, _ in stack]), torch.cat([up for _, up in stack], dim=1)
        weights[_PREFIX + layer + _DOWN] = torch.nn.functional.pad(down, (0, 0, 0, rank - len(down)))
        weights[_PREFIX + layer + _UP] = torch.nn.functional.pad(up, (0, rank - len(down)))
    targets = sorted({layer.rpartition(".")[2] for layer in stacks})
    LoraConfig(r=rank, lora_alpha=rank, target_modules=targets, task_type="CAUSAL_LM").save_pretrained(str(folder))
    save_file(weights, folder / "adapter_model.safetensors")
    return rank


def served_names(config: Any) -> dict[str, str]:
    """Map each module's name in the model that we train to its name in the checkpoint's own architecture.

    They differ where we load only the text model, as of Qwen3.5. vLLM skips a name that it does not know.
    """
    ours = outline(config)
    architecture = getattr(transformers, next(iter(config.architectures or ()), ""), type(ours))
    with torch.device("meta"):
        served = ours if isinstance(ours, architecture) else architecture(config)
    old, new = _decoder_prefix(ours), _decoder_prefix(served)
    return {name: new + name.removeprefix(old) if name.startswith(old) else name for name, _ in ours.named_modules()}


def _decoder_prefix(model: Any) -> str:
    return next(f"{name}." for name, module in model.named_modules() if module is model.get_decoder())


def _factors(adapter: str) -> dict[str, Factors]:
    """Read each layer's factors, with the adapter's scale worked into the second."""
    config, weights = PeftConfig.from_pretrained(adapter), load_peft_weights(adapter, device="cpu")
    is_plain = (
        isinstance(config, LoraConfig)
        and config.init_lora_weights in (True, False, "gaussian")  # some others change the model's own weights
        and not any(getattr(config, variant) for variant in _VARIANTS)
        and all(name.endswith((_DOWN, _UP)) for name in weights)
    )
    if not is_plain:
        raise ValueError(f"the adapter {adapter} is more than plain LoRA on linear layers, so vLLM cannot apply it")
    factors = {}
    for layer in (name.removesuffix(_DOWN) for name in weights if name.endswith(_DOWN)):
        down, up = weights[layer + _DOWN].float(), weights[layer + _UP].float()
        scale = config.lora_alpha / (math.sqrt(len(down)) if config.use_rslora else len(down))
        factors[layer.removeprefix(_PREFIX)] = down, up * scale
    return factors
