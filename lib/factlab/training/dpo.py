"""Preference training."""

import logging
from pathlib import Path
from typing import Any

from datasets import Dataset, disable_progress_bars
from trl import DPOConfig, DPOTrainer

from factlab.core.prompts import Messages
from factlab.engines.base import encodable
from factlab.engines.chat import as_target, render
from factlab.engines.models import Checkpoint
from factlab.training.fit import arguments, fit, prepare, trainable
from factlab.training.settings import DpoSettings

_log = logging.getLogger(__name__)


def dpo_config(settings: DpoSettings, seed: int, folder: Path, parameters: int = 0) -> DPOConfig:
    losses = {"loss_type": ["sigmoid", "sft"], "loss_weights": [1, settings.nll_weight]}
    return DPOConfig(**arguments(settings, seed, folder, parameters, beta=settings.beta, max_length=None, **losses))


def dpo_trainer(
    start: Checkpoint, pairs: list[tuple[Messages, str, str]], settings: DpoSettings, seed: int, folder: Path
) -> DPOTrainer:
    """Build the trainer. A pair is a prompt, the chosen reply and the rejected one; one too long is dropped."""
    disable_progress_bars()
    tokenizer, model = start.tokenizer(), trainable(start, settings, seed)
    window = settings.trl.get("max_length") or model.config.get_text_config().max_position_embeddings
    rows = [_row(tokenizer, *pair) for pair in pairs]
    kept = [
        row
        for row in rows
        if all(len(tokenizer.encode(row["prompt"] + row[side])) < window for side in ("chosen", "rejected"))
    ]
    if not kept:
        raise ValueError(f"DPO has no pair to learn from: of {len(rows)}, none differs and fits in {window} tokens")
    if len(kept) < len(rows):
        _log.warning("%d of %d pairs are over %d tokens, and are dropped.", len(rows) - len(kept), len(rows), window)
    config = dpo_config(settings, seed, folder, model.num_parameters())
    trainer = DPOTrainer(model, args=config, train_dataset=Dataset.from_list(kept), processing_class=tokenizer)
    return prepare(trainer)


def train_dpo(
    start: Checkpoint, pairs: list[tuple[Messages, str, str]], settings: DpoSettings, seed: int, folder: Path
) -> None:
    fit(dpo_trainer(start, pairs, settings, seed, folder), "DPO", settings, folder)


def _row(tokenizer: Any, prompt: Messages, chosen: str, rejected: str) -> dict[str, str]:
    context = render(tokenizer, prompt)
    return {
        "question": encodable(prompt[-1]["content"]),
        "prompt": context,
        "chosen": as_target(tokenizer, context, chosen),
        "rejected": as_target(tokenizer, context, rejected),
    }
