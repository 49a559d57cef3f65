"""What every trainer shares: the model to train, the arguments, progress, resuming and saving."""

import shutil
from pathlib import Path
from typing import Any

import torch
from accelerate.utils import broadcast_object_list
from peft import LoraConfig, get_peft_model
from torch.nn import Linear
from transformers import PrinterCallback, TrainerCallback, set_seed
from transformers.pytorch_utils import Conv1D

from factlab.core.files import write_json
from factlab.core.hardware import device_kind, has_bf16
from factlab.core.progress import progress
from factlab.engines.adapters import streamline
from factlab.engines.models import Checkpoint
from factlab.training import sharding
from factlab.training.internals import keep_to_one_device, leave_weights_to_callbacks
from factlab.training.passes import can_share_prefixes, take_over_scoring
from factlab.training.settings import SftSettings, TrainSettings, recomputes_activations
from factlab.training.snapshots import Snapshots


def trainable(start: Checkpoint, settings: TrainSettings, seed: int) -> Any:
    """Load the model to train. Earlier adapters are merged in, so that the reference policy includes them.

    Weights that are trained are float32, and frozen ones keep the checkpoint's type. A model that is to be sharded
    waits on the host, and is widened only afterwards.
    """
    if start.adapters and not settings.lora_rank:
        raise ValueError("a model with adapters can be trained further only with LoRA; set lora_rank")
    set_seed(seed)
    is_sharded = sharding.is_sharded()
    if not settings.lora_rank:
        stays_narrow = is_sharded and start.config().dtype == torch.bfloat16
        start = start.model_copy(update={"dtype": "bfloat16" if stays_narrow else "float32"})
    model = start.load(merge_last=True, onto="cpu" if is_sharded else None)
    if settings.lora_rank:
        return get_peft_model(model, _lora(model, settings.lora_rank))
    for module in _unused_by_text(model):
        module.requires_grad_(False)
    return model


def standing_bytes(model: Any, has_reference: bool) -> int:
    """Return what a model that `trainable` gave will hold on each device all through its training."""
    processes, is_sharded = sharding.world_size(), sharding.is_sharded()
    trained = 20 if processes > 1 and not is_sharded else 16  # with its gradient and moments, and DDP's buckets
    total = sum(trained * weight.numel() if weight.requires_grad else weight.nbytes for weight in model.parameters())
    total += 2 * model.num_parameters() if has_reference else 0
    return total // processes if is_sharded else total


def _unused_by_text(model: Any) -> set[Any]:
    """Return the modules that text never reaches, such as a vision tower. Their missing gradients would stop DDP."""
    used = {*model.get_decoder().modules(), model.get_output_embeddings()}
    return {module for module in model.modules() if used.isdisjoint(module.modules())}


def _lora(model: Any, rank: int) -> LoraConfig:
    """Adapt every linear layer that text passes through, and that is called as one."""
    modules, unused = dict(model.named_modules()), _unused_by_text(model)

    def is_left_out(name: str) -> bool:
        is_router = type(modules[name]).__name__.endswith("Router")  # which returns its choice of experts too
        in_mamba = hasattr(modules[name.rpartition(".")[0]], "D")  # whose kernel reads all but one weight directly
        return modules[name] in unused or is_router or (in_mamba and not name.endswith("in_proj"))

    excluded = [name for name, module in modules.items() if isinstance(module, Linear) and is_left_out(name)]
    return LoraConfig(
        r=rank,
        lora_alpha=2 * rank,
        target_modules="all-linear",
        exclude_modules=excluded or None,
        fan_in_fan_out=any(isinstance(module, Conv1D) for module in modules.values()),
        task_type="CAUSAL_LM",
    )


def configuration(kind: Any, settings: TrainSettings, seed: int, folder: Path, parameters: int = 0, **own: Any) -> Any:
    """Build a trainer's configuration of this kind. A step has the same rows however many processes share it."""
    processes = sharding.world_size()
    in_order = isinstance(settings, SftSettings) and not settings.shuffle
    on_cpu, is_sharded = device_kind() == "cpu", sharding.is_sharded()
    shared = {
        "output_dir": str(folder / "snapshots"),
        "seed": seed,
        "max_steps": settings.steps,
        "per_device_train_batch_size": settings.rows_per_pass(processes),
        "gradient_accumulation_steps": settings.passes(processes),
        "train_sampling_strategy": "sequential" if in_order else "random",
        "learning_rate": settings.learning_rate,
        "lr_scheduler_type": "constant_with_warmup" if settings.schedule == "constant" else settings.schedule,
        "warmup_steps": round(settings.warmup * settings.steps),
        "use_cpu": on_cpu,
        "bf16": has_bf16(),
        "gradient_checkpointing": recomputes_activations(parameters, not on_cpu),
        # Otherwise FSDP keeps the whole model's gradients on each device, from a step's first pass to its last.
        "accelerator_config": {"gradient_accumulation_kwargs": {"sync_each_batch": is_sharded}},
        "ddp_backend": "gloo" if processes > 1 and on_cpu else None,
        "ddp_find_unused_parameters": False,
        "dataloader_pin_memory": False,
        "save_strategy": "no",
        "logging_steps": 1,
        "report_to": settings.report_to if isinstance(settings.report_to, str) else list(settings.report_to),
        "disable_tqdm": True,
    }
    config = kind(**shared | own | settings.trl)
    keep_to_one_device(config)
    if is_sharded:
        sharding.allow_on_cpu(config)
    return config


class LoadReferenceOnHost(TrainerCallback):
    """Tells TRL how to load a reference model, which it would spread over every GPU.

    These arguments come late, because TRL warns of any that it finds beside a loaded policy.
    """

    def on_init_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        is_narrow = sharding.is_sharded() and _can_be_narrow(args)
        ours = {"device_map": None, "dtype": "bfloat16" if is_narrow else "float32", "use_safetensors": True}
        args.model_init_kwargs = ours | (args.model_init_kwargs or {})


def _can_be_narrow(args: Any) -> bool:
    """Tell whether a reference model in bfloat16 gives the same results. One that follows the policy would not."""
    return args.bf16 and not args.sync_ref_model


def _narrow(reference: Any) -> None:
    """Keep the linear layers' weights in bfloat16, to which autocast would round them in every pass."""
    for module in reference.modules():
        if type(module) is Linear and module is not reference.get_output_embeddings():
            module.weight.data = module.weight.data.bfloat16()


def prepare(trainer: Any) -> Any:
    """Silence a trainer, make its models as small on the device as they can be, and give them the fast paths."""
    trainer.remove_callback(PrinterCallback)
    reference = getattr(trainer, "ref_model", None)
    if trainer.is_fsdp_enabled:
        sharding.shard(trainer.model, trainer.accelerator)
    else:
        streamline(trainer.model)  # FSDP gathers weights only when their own module is called
        if reference and _can_be_narrow(trainer.args):
            _narrow(reference)
    [shares] = broadcast_object_list([can_share_prefixes(trainer.model)])
    sharding.reshard(trainer.model)
    for model in filter(None, [trainer.model, reference]):
        take_over_scoring(model, shares)
    return trainer


def fit(trainer: Any, label: str, settings: TrainSettings, folder: Path) -> None:
    """Train from the last snapshot, if any. Leaves the weights or the adapter in `folder`, with a log of each step."""
    snapshots = Snapshots(folder / "snapshots", trainer.accelerator)
    leave_weights_to_callbacks(trainer)
    trainer.add_callback(snapshots)
    trainer.add_callback(_Steps(trainer, label, settings.keep_every, folder))
    trainer.train(resume_from_checkpoint=snapshots.latest and str(snapshots.latest))
    _save(trainer, folder)
    if trainer.is_world_process_zero():
        write_json(folder / "log.json", [entry for entry in trainer.state.log_history if "loss" in entry])
        shutil.rmtree(snapshots.folder, ignore_errors=True)


def _save(trainer: Any, folder: Path) -> None:
    weights = sharding.whole_weights(trainer.model) if trainer.is_fsdp_enabled else None
    if trainer.is_world_process_zero():
        trainer.accelerator.unwrap_model(trainer.model).save_pretrained(folder, state_dict=weights)
        trainer.processing_class.save_pretrained(folder)


class _Steps(TrainerCallback):
    def __init__(self, trainer: Any, label: str, keep_every: int, folder: Path) -> None:
        self.trainer, self.label, self.keep_every, self.folder = trainer, label, keep_every, folder

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar = progress(self.label, total=state.max_steps, initial=state.global_step)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.update(state.is_world_process_zero)
        if self.keep_every and not state.global_step % self.keep_every and state.global_step < state.max_steps:
            _save(self.trainer, self.folder / "steps" / str(state.global_step))

    def on_train_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self.bar.close()
