"""Every use that engines make of another library's private names. test_internals.py or test_vllm.py holds each."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def outer_loop_paused() -> Iterator[None]:
    """Let this thread run another event loop. Jupyter runs each cell inside one, and asyncio allows only one."""
    outer = asyncio._get_running_loop()
    task = outer and asyncio.current_task(outer)
    if outer and task:
        asyncio._leave_task(outer, task)
    asyncio._set_running_loop(None)
    try:
        yield
    finally:
        asyncio._set_running_loop(outer)
        if outer and task:
            asyncio._enter_task(outer, task)


@contextmanager
def attention_of(config: Any, name: str) -> Iterator[None]:
    """Give a model another attention function for a while. The public setter walks every module, and has no getter."""
    usual, config._attn_implementation = config._attn_implementation, name
    try:
        yield
    finally:
        config._attn_implementation = usual


def can_pack(weight: Any) -> bool:
    """Tell whether oneDNN has kernels for a weight on this machine, which must be an x86 CPU."""
    import torch

    if not (weight.is_cpu and torch.backends.mkldnn.is_available() and torch.cpu.get_capabilities().get("avx2")):
        return False
    return weight.dtype == torch.float32 or (
        weight.dtype == torch.bfloat16 and torch.ops.mkldnn._is_mkldnn_bf16_supported()
    )


def packed_weight(weight: Any) -> Any:
    """Copy a linear layer's weight into oneDNN's own layout."""
    import torch

    return torch.ops.mkldnn._reorder_linear_weight(weight, 32)  # a hint of the rows in a batch


def packed_linear(inputs: Any, weight: Any, bias: Any) -> Any:
    """Compute `torch.nn.functional.linear` with a packed weight."""
    import torch

    return torch.ops.mkldnn._linear_pointwise(inputs.to(weight.dtype), weight, bias, "none", [], "")


def vllm_process(core: Any) -> Any:
    """Return the child process of an `LLMEngine`, whose own children are the workers."""
    [process] = core.engine_core.resources.engine_manager.processes
    return process


def fail_vllm_step(core: Any, error: Exception) -> None:
    """Have an `LLMEngine`'s present or next step raise an error. It would wait for ever for a killed process."""
    core.engine_core.outputs_queue.put(error)


def int8_weight(weight: Any) -> Any:
    """Copy a linear layer's weight of 8-bit integers into oneDNN's own layout."""
    import torch

    return torch.ops.onednn.qlinear_prepack(weight, None)


def int8_product(inputs: Any, weight: Any, steps: Any, dtype: Any) -> Any:
    """Multiply 8-bit integers by a packed weight, and each output by its step. `inputs` is overwritten."""
    import torch

    unsigned = inputs.view(torch.uint8).bitwise_xor_(128)  # adds 128: oneDNN's fast kernels take unsigned inputs
    zeros = torch.zeros_like(steps, dtype=torch.long)
    return torch.ops.onednn.qlinear_pointwise(
        unsigned, 1.0, 128, weight, steps, zeros, None, 1.0, 0, dtype, "none", [], ""
    )
