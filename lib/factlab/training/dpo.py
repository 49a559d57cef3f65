"""Preference training."""

import logging
from pathlib import Path

from datasets import Dataset, disable_progress_bars
from trl import DPOConfig, DPOTrainer

from factlab.core.settings import Messages
from factlab.engines.chat import render
from factlab.engines.models import Checkpoint
from factlab.training.fit import arguments, fit, prepare, trainable
from factlab.training.settings import DpoSettings

_log = logging.getLogger(__name__)


def dpo_config(settings: DpoSettings, seed: int, folder: Path, parameters: int = 0) -> DPOConfig:
    losses = {"loss_type": ["sigmoid", "sft"], "loss_weights": [1, settings.nll_weight]}
    return DPOConfig(**arguments(settings, seed, folder, parameters, beta=settings.beta, max_length=None, **losses))


def train_dpo(
    start: Checkpoint, pairs: list[tuple[Messages, str, str]], settings: DpoSettings, seed: int, folder: Path
) -> None:
    """Each pair is a prompt, the chosen reply and the rejected one. One that is too long is dropped, not cut."""
    disable_progress_bars()
    tokenizer, model = start.tokenizer(), trainable(start, settings, seed)
    window = settings.trl.get("max_length") or model.config.get_text_config().max_position_embeddings
    rows = [{"prompt": render(tokenizer, prompt), "chosen": best, "rejected": worst} for prompt, best, worst in pairs]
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
    fit(prepare(trainer), "DPO", settings, folder)
