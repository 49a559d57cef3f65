"""The machine that a plan is for, and the speed that it is taken to have."""

import os
import re
from typing import NamedTuple, Self

GB = 1 << 30  # as cards are sold


class Rates(NamedTuple):
    arithmetic: float  # operations a second
    bandwidth: float  # bytes a second
    layer: float  # the least seconds that a pass spends in a layer

    def __str__(self) -> str:
        return f"{self.arithmetic / 1e12:.3g} TFLOP/s and {self.bandwidth / 1e9:,.0f} GB/s"


_CARD = Rates(100e12, 1000e9, 0.3e-3)
_APPLE = Rates(3e12, 100e9, 0.5e-3)
_CORE = Rates(0.14e12, 15e9, 0.5e-3)
_OVERHEAD = {"cpu": 0.85 * GB, "mps": 0.3 * GB, "cuda": 0.8 * GB}


class Hardware(NamedTuple):
    kind: str  # cuda, mps or cpu
    memory: float  # the bytes of each device
    devices: int = 1  # on all machines, or only those of this one if `is_here`
    cores: int = 8
    has_bf16: bool = True
    has_vllm: bool = False
    is_here: bool = False

    @classmethod
    def here(cls) -> Self:
        from importlib.util import find_spec

        from factlab.core import hardware

        kind, devices = hardware.device_kind(), max(hardware.gpu_count(), 1)
        has_vllm = kind == "cuda" and find_spec("vllm") is not None
        return cls(kind, hardware.total_memory(), devices, core_count(), hardware.has_bf16(), has_vllm, True)

    @classmethod
    def named(cls, text: str) -> Self:
        """Read `24GB` or `8x80GB` as cards with bf16 and vLLM, and `cpu:16GB` as a machine with no GPU."""
        found = re.fullmatch(r"(?:(cpu):|([1-9]\d*)x)?(\d+(?:\.\d+)?)gb", text.lower().replace(" ", ""))
        if not found or not float(found[3]):
            raise ValueError(f"cannot read the hardware {text!r}; write it as 24GB, 8x80GB or cpu:16GB")
        cpu, count, size = found.groups()
        return cls(cpu or "cuda", float(size) * GB, int(count or 1), has_vllm=not cpu)

    @property
    def overhead(self) -> float:
        """The bytes that a process takes with no model: its libraries, or on a GPU its context and workspace."""
        return _OVERHEAD[self.kind]

    @property
    def rates(self) -> Rates:
        """The speed of one device."""
        if self.kind == "cpu":
            arithmetic = _CORE.arithmetic * self.cores / (1 if self.has_bf16 else 4)
            return Rates(arithmetic, _CORE.bandwidth * min(self.cores, 4), _CORE.layer)
        return _CARD if self.kind == "cuda" else _APPLE

    def __str__(self) -> str:
        size = f"{self.memory / GB:.3g} GB"
        if self.kind == "cuda":
            return f"{self.devices} cards of {size}" if self.devices > 1 else f"one card of {size}"
        return f"a CPU with {self.cores} cores and {size}" if self.kind == "cpu" else f"Apple's GPU with {size}"


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
