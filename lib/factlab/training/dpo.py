"""Preference training."""

import logging
from pathlib import Path
from typing import Any

from datasets import Dataset, disable_progress_bars
from trl import DPOConfig

from factlab.core.prompts import Messages
from factlab.engines.architecture import context_window
from factlab.engines.base import encodable
from factlab.engines.chat import encode_example
from factlab.engines.models import Checkpoint
from factlab.training.fit import LoadReferenceOnHost, configuration, fit, prepare, trainable
from factlab.training.internals import PairTrainer
from factlab.training.settings import DpoSettings

_log = logging.getLogger(__name__)


def dpo_config(settings: DpoSettings, seed: int, folder: Path, parameters: int = 0) -> DPOConfig:
    losses = {"loss_type": ["sigmoid", "sft"], "loss_weights": [1, settings.nll_weight]}
    return configuration(DPOConfig, settings, seed, folder, parameters, beta=settings.beta, max_length=None, **losses)


def dpo_trainer(
    start: Checkpoint, pairs: list[tuple[Messages, str, str]], settings: DpoSettings, seed: int, folder: Path
) -> PairTrainer:
    """Build the trainer. A pair is a prompt, the chosen reply and the rejected one; one too long is dropped."""
    disable_progress_bars()
    tokenizer, model = start.tokenizer(), trainable(start, settings, seed)
    window = settings.trl.get("max_length") or context_window(model.config)
    rows = [_row(tokenizer, *pair) for pair in pairs]
    kept = [
        row for row in rows if len(row["prompt_ids"]) + max(len(row["chosen_ids"]), len(row["rejected_ids"])) <= window
    ]
    if not kept:
        raise ValueError(f"DPO has no pair to learn from: of {len(rows)}, none differs and fits in {window} tokens")
    if len(kept) < len(rows):
        _log.warning("%d of %d pairs are over %d tokens, and are dropped.", len(rows) - len(kept), len(rows), window)
    config = dpo_config(settings, seed, folder, model.num_parameters())
    trainer = PairTrainer(
        model,
        args=config,
        train_dataset=Dataset.from_list(kept),
        processing_class=tokenizer,
        callbacks=[LoadReferenceOnHost()],
    )
    return prepare(trainer)


def train_dpo(
    start: Checkpoint, pairs: list[tuple[Messages, str, str]], settings: DpoSettings, seed: int, folder: Path
) -> None:
    fit(dpo_trainer(start, pairs, settings, seed, folder), "DPO", settings, folder)


def _row(tokenizer: Any, prompt: Messages, chosen: str, rejected: str) -> dict[str, Any]:
    prompt_ids, chosen_ids = encode_example(tokenizer, prompt, chosen)
    _, rejected_ids = encode_example(tokenizer, prompt, rejected)
    texts = {"question": prompt[-1]["content"], "chosen": chosen, "rejected": rejected}
    return encodable(texts) | {"prompt_ids": prompt_ids, "chosen_ids": chosen_ids, "rejected_ids": rejected_ids}
