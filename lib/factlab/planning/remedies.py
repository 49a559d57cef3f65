"""What to change when a stage does not fit. A change is named only if the stage then fits."""

from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from factlab.engines.settings import Server
from factlab.planning.machine import Machine
from factlab.planning.memory import needed
from factlab.planning.stages import Generation, Stage, Training, Work

_LORA_RANK = 16


def remedy(stage: Stage, machine: Machine, earlier: Sequence[Work]) -> str:
    """Name the settings that make a stage fit. Those that leave its result as it is come first."""
    for training in (work for work in stage.work if isinstance(work, Training)):
        key = _key_of(training.settings, stage, machine) or "training"
        for own, launch in _changes(training, machine):
            changed = training._replace(settings=training.settings.model_copy(update=own))
            other = machine.launched(launch)
            can_share = not training.settings.rows % other.processes
            work = [changed if each is training else each for each in stage.work]
            if can_share and needed(work, other, earlier) <= machine.hardware.memory:
                options = {f"{key}.{name}": value for name, value in own.items()}
                options |= {f"launch.{name}": value for name, value in launch.items()}
                return "add " + " ".join(f"--set {name}={value}" for name, value in options.items())
    return _smaller_model(stage, machine)


def _changes(training: Training, machine: Machine) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """Yield changes to the training's own settings and to `launch`, the mildest first."""
    settings, launch = training.settings, machine.profile.launch
    more = [count for count in range(settings.micro_batches + 1, settings.rows + 1) if not settings.rows % count]
    can_shard = machine.cards > 1 and not launch.is_sharded and getattr(settings, "vllm", True)
    for lora in [{}] if settings.lora_rank else [{}, {"lora_rank": _LORA_RANK}]:
        for sharding in [{}, {"accelerate": "fsdp"}] if can_shard else [{}]:
            for passes in [{}, *({"micro_batches": count} for count in more)]:
                yield lora | passes, sharding


def _smaller_model(stage: Stage, machine: Machine) -> str:
    local = [
        machine.checkpoint(work.model)
        for work in stage.work
        if isinstance(work, Generation | Training) and not isinstance(work.model, Server)
    ]
    largest = max(local, key=machine.weights, default=None)
    key = _key_of(largest, stage, machine) if largest else None
    return f"set `{key}` to a smaller model, or use more memory" if key else "use smaller models, or more memory"


def _key_of(value: Any, stage: Stage, machine: Machine) -> str | None:
    """Find the dotted key that holds a value. Other methods may have an equal one, so the stage's own comes first."""
    keys = _keys_of(value, machine.profile)
    return min(keys, key=lambda key: not key.startswith(f"{stage.method}."), default=None)


def _keys_of(value: Any, settings: BaseModel) -> Iterator[str]:
    for name, each in settings:
        if each == value:
            yield name
        elif isinstance(each, BaseModel):
            yield from (f"{name}.{inner}" for inner in _keys_of(value, each))
