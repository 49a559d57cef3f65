"""Where models run, and in what precision."""

import torch


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def has_bf16() -> bool:
    """Tell whether bf16 runs natively. Where it is emulated, fp32 is several times faster."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu.get_capabilities().get("avx512_bf16", False)


def fast_dtype() -> torch.dtype:
    return torch.bfloat16 if has_bf16() else torch.float32
