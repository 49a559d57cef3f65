"""Preference training."""

from pathlib import Path

from datasets import Dataset, disable_progress_bars
from trl import DPOConfig, DPOTrainer

from factlab.engines.models import Checkpoint
from factlab.settings import Messages
from factlab.training.fit import arguments, fit, trainable
from factlab.training.settings import DpoSettings


def train_dpo(
    start: Checkpoint, pairs: list[tuple[Messages, str, str]], settings: DpoSettings, seed: int, folder: Path
) -> None:
    """Each pair is a prompt, the chosen reply and the rejected one, as the model wrote them. Nothing is cut."""
    disable_progress_bars()
    tokenizer = start.tokenizer()
    rows = [
        {
            "prompt": tokenizer.apply_chat_template(prompt, add_generation_prompt=True, tokenize=False),
            "chosen": chosen,
            "rejected": rejected,
        }
        for prompt, chosen, rejected in pairs
    ]
    config = DPOConfig(
        **arguments(settings, seed, folder),
        per_device_train_batch_size=settings.batch,
        beta=settings.beta,
        loss_type=["sigmoid", "sft"],
        loss_weights=[1, settings.nll_weight],
        max_length=None,
    )
    model = trainable(start, settings, seed)
    fit(
        DPOTrainer(model, args=config, train_dataset=Dataset.from_list(rows), processing_class=tokenizer), "DPO", folder
    )
