"""A profile's models on some hardware."""

from functools import cache, cached_property
from typing import Any

from factlab.config.profile import Profile
from factlab.engines.models import Checkpoint
from factlab.planning.hardware import Hardware
from factlab.planning.shapes import Shape, shape_of, world_shape


class Machine:
    def __init__(self, profile: Profile, hardware: Hardware) -> None:
        self.profile, self.hardware = profile, hardware
        self.named_shape = cache(shape_of)

    @cached_property
    def processes(self) -> int:
        """The processes that share a training step, on all machines."""
        return self.profile.launch.world_size(self.cards)

    @cached_property
    def is_sharded(self) -> bool:
        return self.profile.launch.is_sharded

    @cached_property
    def cards(self) -> int:
        """The GPUs of one machine."""
        machines = 1 if self.hardware.is_here else self.profile.launch.machine_count()
        return max(self.hardware.devices // machines, 1) if self.hardware.kind == "cuda" else 0

    def checkpoint(self, model: Checkpoint | None) -> Checkpoint:
        """Return the model that some work names. The world's has no path until it is built."""
        return model or self.profile.model or Checkpoint(path="", dtype="float32")

    def shape(self, model: Checkpoint | None) -> Shape:
        path = self.checkpoint(model).path
        return self.named_shape(path) if path else world_shape(self.profile.pretraining)

    def value_bytes(self, model: Checkpoint | None) -> int:
        """Return the bytes of each of a loaded model's weights."""
        return {"auto": self.fast_bytes, "bfloat16": 2, "float32": 4}[self.checkpoint(model).dtype]

    @property
    def fast_bytes(self) -> int:
        return 2 if self.hardware.has_bf16 else 4

    def weights(self, model: Checkpoint | None) -> int:
        return self.shape(model).parameters * self.value_bytes(model)

    def launched(self, changes: dict[str, Any]) -> "Machine":
        """Return this machine under other settings of `launch`."""
        other = Machine(self.profile.changed(launch=changes), self.hardware) if changes else self
        other.named_shape = self.named_shape
        return other
