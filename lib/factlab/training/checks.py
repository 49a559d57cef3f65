"""Checking a trainer's settings before any costly work."""

import tempfile
from pathlib import Path
from typing import Any

from factlab.training.settings import DpoSettings, GrpoSettings, TrainSettings


def check_trainer(settings: TrainSettings, processes: int = 1) -> None:
    """Raise an error if the processes cannot share a step, TRL refuses an argument, or a package is missing."""
    settings.rows_per_pass(processes)
    uses_vllm = isinstance(settings, GrpoSettings) and settings.vllm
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
