"""Splitting a step into smaller passes when it does not fit its device."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

from factlab.training.settings import GrpoSettings, TrainSettings

S = TypeVar("S", bound=TrainSettings)


class DoesNotFit(MemoryError):
    """A device ran out of memory in training."""


@contextmanager
def naming_lack_of_memory() -> Iterator[None]:
    """Raise `DoesNotFit` in place of each kind of device's own error."""
    from accelerate.utils.memory import should_reduce_batch_size

    try:
        yield
    except RuntimeError as error:
        if not should_reduce_batch_size(error):
            raise
        raise DoesNotFit(str(error)) from error


def in_smaller_passes(settings: S, processes: int, cause: str) -> S:
    """Return the settings with at least twice the passes in a step, or one for each row. Past that, raise an error."""
    if settings.rows_per_pass(processes) == 1:
        remedies = ["shard the model over more GPUs with launch.accelerate: fsdp"]
        remedies += [] if settings.lora_rank else ["set lora_rank"]
        remedies += ["lower max_tokens"] if isinstance(settings, GrpoSettings) else ["shorten the rows"]
        raise DoesNotFit(f"training does not fit even with one row in a pass; {', or '.join(remedies)}. {cause}")
    rows = settings.rows // processes
    counts = range(2 * settings.passes(processes), rows)
    return settings.changed(micro_batches=next((count for count in counts if not rows % count), rows))
