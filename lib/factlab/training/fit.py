"""What every trainer shares: the model to train, the arguments, progress, resuming and saving."""

import shutil
from pathlib import Path
from typing import Any

from peft import LoraConfig, get_peft_model
from transformers import PrinterCallback, TrainerCallback, set_seed

from factlab.engines.models import Checkpoint
from factlab.hardware import device, has_bf16
from factlab.progress import progress
from factlab.store import write_json
from factlab.training.settings import TrainSettings
from factlab.training.snapshots import Snapshots


def trainable(start: Checkpoint, settings: TrainSettings, seed: int) -> Any:
    """Earlier adapters are merged in, so that the reference policy, with the new adapter off, includes them."""
    if start.adapters and not settings.lora_rank:
        raise ValueError("a model with adapters can be trained further only with LoRA; set lora_rank")
    set_seed(seed)
    model = (start if settings.lora_rank else start.model_copy(update={"dtype": "float32"})).load(merge_last=True)
    if device() == "cpu":
        model.set_attn_implementation("eager")  # its backward pass is the faster there
    if not settings.lora_rank:
        return model
    rank = settings.lora_rank
    return get_peft_model(
        model, LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", task_type="CAUSAL_LM")
    )


def arguments(settings: TrainSettings, seed: int, folder: Path) -> dict[str, Any]:
    return {
        "output_dir": str(folder / "snapshots"),
        "seed": seed,
        "max_steps": settings.steps,
        "learning_rate": settings.learning_rate,
        "lr_scheduler_type": "constant_with_warmup" if settings.schedule == "constant" else settings.schedule,
        "warmup_steps": round(settings.warmup * settings.steps),
        "use_cpu": device() == "cpu",
        "bf16": has_bf16(),
        "gradient_checkpointing": device() != "cpu",
        "dataloader_pin_memory": False,
        "save_strategy": "no",
        "logging_steps": 1,
        "report_to": "none",
        "disable_tqdm": True,
    }


def fit(trainer: Any, label: str, folder: Path) -> None:
    """Train from the last snapshot, if any. Leaves the weights or the adapter in `folder`, with a log of each step."""
    snapshots = Snapshots(folder / "snapshots")
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(snapshots)
    trainer.add_callback(_Progress(label))
    trainer.train(resume_from_checkpoint=snapshots.latest and str(snapshots.latest))
    trainer.model.save_pretrained(folder)
    trainer.processing_class.save_pretrained(folder)
    write_json(folder / "log.json", [entry for entry in trainer.state.log_history if "loss" in entry])
    shutil.rmtree(snapshots.folder, ignore_errors=True)


class _Progress(TrainerCallback):
    def __init__(self, label: str) -> None:
        self.label = label

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar = progress(self.label, total=state.max_steps, initial=state.global_step)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update()

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()
