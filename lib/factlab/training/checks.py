"""Checking a trainer's settings before any costly work."""

import os
import tempfile
from pathlib import Path
from typing import Any

from factlab.training.settings import PREFIX_VARIABLE, DpoSettings, GrpoSettings, Launch, TrainSettings

_KINDS = "FSDP", "MULTI_GPU"  # the others split a model in ways that our passes and snapshots do not know


def check_launch(launch: Launch) -> int:
    """Raise an error if training cannot be launched like this here. Returns the number of processes."""
    if not launch.in_workers:
        return 1
    from factlab.core.hardware import gpu_count

    _check_file(launch)
    gpus, machines, has_prefix = gpu_count(), launch.machine_count(), bool(os.environ.get(PREFIX_VARIABLE))
    processes = launch.world_size(gpus)
    if machines > 1 and not has_prefix:
        raise ValueError(f"to train on {machines} machines, set {PREFIX_VARIABLE} to a command that runs on each")
    if 0 < gpus < processes // machines and not has_prefix:
        raise ValueError(f"{processes // machines} processes need a GPU each; set launch.processes to at most {gpus}")
    return processes


def _check_file(launch: Launch) -> None:
    file, name = launch.configuration(), f"launch.accelerate: {launch.accelerate}"
    kind = file.get("distributed_type")
    is_alone = kind in ("NO", "MULTI_CPU") and launch.processes == launch.machines == file.get("num_processes", 1) == 1
    if file and kind not in _KINDS and not is_alone:
        raise ValueError(f"{name} has distributed_type {kind}; set it to {' or '.join(_KINDS)}, which run on CPUs too")
    if launch.is_sharded and file.get("fsdp_config", {}).get("fsdp_version") != 2:
        raise ValueError(f"{name} is not for FSDP2; set fsdp_version: 2 in its fsdp_config, or use the shipped fsdp")
    if file.get("parallelism_config"):
        raise ValueError(f"{name} has a parallelism_config; remove it, since each process must have rows of its own")


def check_trainer(settings: TrainSettings, processes: int = 1) -> None:
    """Raise an error if the processes cannot share a step, TRL refuses an argument, or a package is missing."""
    settings.rows_per_pass(processes)
    uses_vllm = isinstance(settings, GrpoSettings) and settings.vllm
    if uses_vllm == "colocate" and processes % (group := settings.trl.get("vllm_tensor_parallel_size", 1)):
        raise ValueError(f"trl.vllm_tensor_parallel_size is {group}; set launch.processes to a multiple of it")
    if settings.trl or settings.report_to != "none" or uses_vllm:
        from transformers.integrations import get_reporting_integration_callbacks
        from trl.import_utils import is_vllm_available

        with tempfile.TemporaryDirectory() as folder:
            config = trainer_config(settings, Path(folder))
            for logger in get_reporting_integration_callbacks(config.report_to):
                logger()  # which fails if its package is missing
        if uses_vllm and not is_vllm_available():
            raise ValueError("rollouts on vLLM need it installed here too: pip install 'factlab[vllm]'")


def trainer_config(settings: Any, folder: Path) -> Any:
    """Build the configuration that TRL's trainer would get for these settings."""
    from factlab.training import dpo, grpo, sft

    try:
        if isinstance(settings, GrpoSettings):
            return grpo.grpo_config(settings, 0, folder)
        if isinstance(settings, DpoSettings):
            return dpo.dpo_config(settings, 0, folder)
        return sft.sft_config(settings, 0, folder)
    except TypeError as error:
        raise ValueError(f"trl: {error}") from None
