"""Where models run, in what precision, and how much memory they have there."""

import gc
import logging
import os
import shutil
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import psutil
import torch

DEVICE_VARIABLE = "FACTLAB_DEVICE"  # set to "cpu", it keeps every model off the GPUs
CONTAINER_LIMITS = Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes")
_loading = threading.RLock()
_log = logging.getLogger(__name__)


def device_kind() -> str:
    """Return `cuda`, `mps` (Apple's GPU) or `cpu`."""
    if os.environ.get(DEVICE_VARIABLE) == "cpu":
        return "cpu"
    if torch.cuda.is_available():
        return "cuda"
    if torch.backends.mps.is_available() and "LOCAL_RANK" not in os.environ:  # which processes cannot share
        return "mps"
    _warn_of_idle_gpu()
    return "cpu"


def device() -> str:
    """Return this process's device. Of several training processes each has its own GPU, such as `cuda:3`."""
    kind, rank = device_kind(), os.environ.get("LOCAL_RANK")
    return f"cuda:{rank}" if kind == "cuda" and rank else kind


def gpu_count() -> int:
    """Count the GPUs of this machine that several processes can train on."""
    return torch.cuda.device_count() if device_kind() == "cuda" else 0


def has_bf16() -> bool:
    """Tell whether bf16 runs natively. Where it is emulated, fp32 is several times faster."""
    kind = device_kind()
    if kind == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if kind == "mps":
        return torch.backends.mps.is_macos_or_newer(14, 0)
    return torch.cpu.get_capabilities().get("avx512_bf16", False)


def fast_dtype() -> torch.dtype:
    return torch.bfloat16 if has_bf16() else torch.float32


def total_memory() -> int:
    """Return the bytes of this process's device. On a CPU that is at most a container's limit."""
    kind = device_kind()
    if kind == "cuda":
        return torch.cuda.get_device_properties(device()).total_memory
    if kind == "mps":
        return torch.mps.recommended_max_memory()
    limits = [file.read_text().strip() for file in CONTAINER_LIMITS if file.exists()]
    return min([psutil.virtual_memory().total, *(int(limit) for limit in limits if limit != "max")])


def free_memory() -> int:
    """Return the bytes that this process can still take on its device, with those that PyTorch holds for reuse."""
    kind = device_kind()
    if kind == "cuda":
        reusable = torch.cuda.memory_reserved(device()) - torch.cuda.memory_allocated(device())
        return torch.cuda.mem_get_info(device())[0] + reusable
    used = torch.mps.current_allocated_memory() if kind == "mps" else psutil.Process().memory_info().rss
    return max(min(total_memory() - used, psutil.virtual_memory().available), 0)


def release_memory() -> None:
    """Give a GPU back what models that are no longer used still hold. A trainer refers to itself, and so lingers."""
    if (kind := device_kind()) != "cpu":
        gc.collect()
        torch.get_device_module(kind).empty_cache()


@contextmanager
def loading_real_weights() -> Iterator[None]:
    """Load models whole meanwhile. Under an FSDP launch, transformers gives zeros to all but the first process."""
    from accelerate.utils import patch_environment

    with _loading, patch_environment(FSDP_CPU_RAM_EFFICIENT_LOADING="false"):
        yield


@cache
def _warn_of_idle_gpu() -> None:
    """Warn if the machine has an NVIDIA GPU, which the user has not hidden and PyTorch cannot use."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1") or not (tool := shutil.which("nvidia-smi")):
        return
    listing = subprocess.run(
        [tool, "--query-gpu=name,driver_version", "--format=csv,noheader"], capture_output=True, text=True
    )
    if listing.returncode or not listing.stdout.strip():
        return
    name, _, driver = listing.stdout.splitlines()[0].rpartition(", ")
    if torch.version.cuda:
        cause = f"is built for CUDA {torch.version.cuda}, and cannot use it with driver {driver}"
        remedy = "Update the driver, or install this PyTorch version's build for an older CUDA"
    else:
        cause, remedy = "is built without CUDA", "Install a CUDA build of this PyTorch version"
    _log.warning(
        "Everything runs on the CPU. This machine has a GPU (%s), but PyTorch %s %s. %s, or set %s=cpu.",
        *(name, torch.__version__, cause, remedy, DEVICE_VARIABLE),
    )
