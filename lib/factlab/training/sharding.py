"""Sharing a model out among the processes, with FSDP2. No device ever holds the whole of it in training."""

import copy
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any

import torch
from accelerate.utils import DistributedType, fsdp2_prepare_model, is_peft_model

from factlab.core.hardware import device, device_kind
from factlab.engines.adapters import streamline


def world_size() -> int:
    """Count the processes that train together with this one."""
    return int(os.environ.get("WORLD_SIZE", 1))


def is_sharded() -> bool:
    """Tell whether this process was launched for FSDP. On a CPU that takes a build of PyTorch with no GPU support."""
    can_shard = device_kind() == "cuda" or torch.accelerator.current_accelerator() is None
    return can_shard and os.environ.get("ACCELERATE_USE_FSDP") == "true"


def allow_on_cpu(config: Any) -> None:
    """Have Accelerate shard among CPU processes too. It would otherwise use DDP there, without a word."""
    if config.distributed_state.distributed_type == DistributedType.MULTI_CPU:
        config.distributed_state.distributed_type = DistributedType.MULTI_GPU


def shard(model: Any, accelerator: Any) -> None:
    """Move each process's share of a model from the host to its device. Trained weights become float32 only there."""
    plugin = accelerator.state.fsdp_plugin
    if plugin.mixed_precision_policy:
        plugin.mixed_precision_policy = replace(plugin.mixed_precision_policy, reduce_dtype=torch.float32)
    if is_peft_model(model):
        fsdp2_prepare_model(accelerator, model)
    else:
        trained = [weight.requires_grad for weight in model.parameters()]
        fsdp2_prepare_model(accelerator, model.requires_grad_(False))  # or it would widen the whole model on the host
        for weight, is_trained in zip(model.float().parameters(), trained, strict=True):
            weight.requires_grad_(is_trained)
    # FSDP learns in its first pass which weights are trained. A reference pass, with the adapter off, would say none.
    with torch.no_grad():
        model(input_ids=torch.zeros(1, 2, dtype=torch.long, device=device()), use_cache=False)
    reshard(model)


def reshard(model: Any) -> None:
    """Drop the whole weights that FSDP keeps for a backward pass, after a forward pass that will have none."""
    if hasattr(model, "reset_iter_state"):
        model.reset_iter_state()


def whole_weights(model: Any) -> dict[str, torch.Tensor]:
    """Gather the model, or only its adapter, on the first process's host. Every process must call this."""
    from torch.distributed.checkpoint.state_dict import StateDictOptions, get_model_state_dict

    options = StateDictOptions(full_state_dict=True, cpu_offload=True, ignore_frozen_params=is_peft_model(model))
    tied = dict(model.named_parameters(remove_duplicate=False)).keys() - dict(model.named_parameters()).keys()
    return {name: weight for name, weight in get_model_state_dict(model, options=options).items() if name not in tied}


class Replica:
    """An unsharded copy of a model, for our engine to sample from. It has weights only while it is lent."""

    def __init__(self, model: Any) -> None:
        """Copy the structure of `model`, which is yet to be sharded."""
        shared = {id(weight): torch.nn.Parameter(torch.empty(0), False) for weight in model.parameters()}
        shared[id(model.generation_config)] = model.generation_config
        self._source, self._copy = model, copy.deepcopy(model, shared).to(device())
        streamline(self._copy)

    @contextmanager
    def lent(self, dtype: torch.dtype | None) -> Iterator[Any]:
        """Gather the present weights, as `dtype` unless they are an adapter's. Every process must call this."""
        for (name, own), share in zip(self._copy.named_parameters(), self._source.parameters(), strict=True):
            own.data = share.detach().to(device(), None if "lora_" in name else dtype).full_tensor().clone()
        try:
            yield self._copy
        finally:
            for own in self._copy.parameters():
                own.data = own.new_empty(0)


def whole_policy(trainer: Any) -> AbstractContextManager[Any]:
    """Lend a GRPO trainer's policy with whole weights, for our engine to sample from."""
    if not trainer.is_fsdp_enabled:
        return nullcontext(trainer.accelerator.unwrap_model(trainer.model))
    if not getattr(trainer, "replica", None):
        raise ValueError("a sharded model cannot generate in process; with FSDP, set use_vllm, or train with run.grpo")
    return trainer.replica.lent(torch.bfloat16 if trainer.args.bf16 else None)
