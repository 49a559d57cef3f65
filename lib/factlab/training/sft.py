"""Supervised training on replies."""

from pathlib import Path
from typing import Any

from datasets import Dataset, disable_progress_bars
from trl import SFTConfig, SFTTrainer

from factlab.core.prompts import Messages
from factlab.engines.chat import encode_example
from factlab.engines.models import Checkpoint
from factlab.training.fit import configuration, fit, prepare, trainable
from factlab.training.settings import IGNORED, SftSettings


def sft_config(settings: SftSettings, seed: int, folder: Path, parameters: int = 0) -> SFTConfig:
    return configuration(SFTConfig, settings, seed, folder, parameters, max_length=None)


def sft_trainer(
    start: Checkpoint, examples: list[tuple[Messages, str]], settings: SftSettings, seed: int, folder: Path
) -> SFTTrainer:
    """Build the trainer. An example is a prompt and its reply, and only the reply is trained on."""
    disable_progress_bars()
    tokenizer, model = start.tokenizer(), trainable(start, settings, seed)
    trainer = SFTTrainer(
        model,
        sft_config(settings, seed, folder, model.num_parameters()),
        train_dataset=Dataset.from_list([_tokens(tokenizer, *example) for example in examples]),
        processing_class=tokenizer,
    )
    return prepare(trainer)


def train_sft(
    start: Checkpoint, examples: list[tuple[Messages, str]], settings: SftSettings, seed: int, folder: Path
) -> None:
    fit(sft_trainer(start, examples, settings, seed, folder), "SFT", settings, folder)


def _tokens(tokenizer: Any, prompt: Messages, reply: str) -> dict[str, list[int]]:
    context, target = encode_example(tokenizer, prompt, reply)
    return {"input_ids": context + target, "labels": [IGNORED] * len(context) + target}
