"""Where models run, and in what precision."""

import torch


def device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def has_bf16() -> bool:
    """Whether bf16 runs natively. Where it is emulated, fp32 is several times faster."""
    if torch.cuda.is_available():
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.cpu._is_avx512_bf16_supported()


def fast_dtype() -> torch.dtype:
    return torch.bfloat16 if has_bf16() else torch.float32
