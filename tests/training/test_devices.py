"""What one process puts on its device, and what it does when that is too much."""

import pytest
import torch
from tests.architectures import saved
from tests.training.trainings import ROWS, settings
from transformers import TrainingArguments
from trl import SFTTrainer

from factlab.core import hardware
from factlab.core.files import read_json
from factlab.engines.models import Checkpoint
from factlab.training import fit, snapshots
from factlab.training.checks import trainer_config
from factlab.training.dpo import dpo_trainer
from factlab.training.launch import train
from factlab.training.out_of_memory import DoesNotFit
from factlab.training.settings import DpoSettings, GrpoSettings, Launch, SftSettings, recomputes_activations


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    return Checkpoint(path=saved("qwen2", tmp_path_factory.mktemp("qwen2")), dtype="bfloat16")


@pytest.mark.parametrize("kind", [SftSettings, DpoSettings, GrpoSettings])
def test_one_process_trains_on_one_of_several_gpus(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    chosen = settings(kind, trl={"use_cpu": False, "bf16": False})
    assert TrainingArguments(str(tmp_path)).n_gpu == 2
    config = trainer_config(chosen, tmp_path)
    assert (config.n_gpu, config.train_batch_size) == (1, 2)


@pytest.mark.parametrize(("sharded", "device"), [(False, "cuda:3"), (True, "cpu")])
def test_a_process_loads_onto_its_own_gpu_unless_the_model_is_to_be_sharded(start, monkeypatch, sharded, device):
    moves = []
    monkeypatch.setattr(hardware, "device_kind", lambda: "cuda")
    monkeypatch.setenv("LOCAL_RANK", "3")
    monkeypatch.setattr(fit.sharding, "is_sharded", lambda: sharded)
    monkeypatch.setattr("transformers.PreTrainedModel.to", lambda model, where: moves.append(where) or model)
    fit.trainable(start, settings(SftSettings), 0)
    assert moves == [device]


@pytest.mark.parametrize(("rank", "frozen"), [(4, {torch.bfloat16}), (0, set())])
def test_trained_weights_are_float32_and_frozen_ones_bfloat16(start, rank, frozen):
    weights = list(fit.trainable(start, settings(SftSettings, lora_rank=rank), 0).parameters())
    assert {weight.dtype for weight in weights if weight.requires_grad} == {torch.float32}
    assert {weight.dtype for weight in weights if not weight.requires_grad} == frozen


def test_the_reference_model_s_layers_take_half_the_memory_and_give_the_policy_s_very_scores(start, tmp_path):
    trainer = dpo_trainer(start, ROWS[DpoSettings], settings(DpoSettings, trl={"bf16": True}), 0, tmp_path)
    models, ids = (trainer.model, trainer.ref_model), torch.arange(20, device=hardware.device())[None]
    policy, reference = (sum(weight.nbytes for weight in model.model.layers.parameters()) for model in models)
    assert reference < 0.52 * policy
    with torch.no_grad(), trainer.accelerator.autocast():
        assert torch.equal(*(model(input_ids=ids).logits.float() for model in models))


def test_a_gpu_recomputes_activations_for_smaller_models_than_a_cpu():
    sizes = 1_000_000, 600_000_000, 7_000_000_000
    assert [recomputes_activations(size, on_gpu=True) for size in sizes] == [False, True, True]
    assert [recomputes_activations(size, on_gpu=False) for size in sizes] == [False, False, True]


def with_room_for(rows, monkeypatch, after_steps=0):
    """Make a pass of more rows run out of memory, once some steps have been taken. Returns each pass's rows."""
    passes = []

    def step(trainer, model, inputs, *more):
        passes.append(len(inputs["input_ids"]))
        if passes[-1] > rows and trainer.state.global_step >= after_steps:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB.")
        return usual(trainer, model, inputs, *more)

    usual = SFTTrainer.training_step
    monkeypatch.setattr(SFTTrainer, "training_step", step)
    return passes


def test_a_step_that_does_not_fit_goes_on_from_its_snapshot_in_smaller_passes(start, tmp_path, monkeypatch, warns):
    chosen = settings(SftSettings, micro_batches=1)
    train(start, ROWS[SftSettings], chosen, 0, tmp_path / "roomy", Launch())
    monkeypatch.setattr(snapshots, "SECONDS_BETWEEN", 0)
    passes = with_room_for(2, monkeypatch, after_steps=1)
    with warns("goes on with micro_batches: 2"):
        train(start, ROWS[SftSettings], chosen, 0, tmp_path / "tight", Launch())
    assert passes == [4, 4, 2, 2, 2, 2]
    roomy, tight = ([step["loss"] for step in read_json(tmp_path / name / "log.json")] for name in ("roomy", "tight"))
    assert tight == pytest.approx(roomy, rel=1e-4)


def test_a_row_that_does_not_fit_alone_is_refused_with_the_settings_to_change(start, tmp_path, monkeypatch):
    passes = with_room_for(0, monkeypatch)
    with pytest.raises(DoesNotFit, match=r"launch\.accelerate: fsdp, or set lora_rank.*Tried to allocate"):
        train(start, ROWS[SftSettings], settings(SftSettings), 0, tmp_path, Launch())
    assert passes == [2, 1]


@pytest.mark.parametrize(("seconds_to_write", "between"), [(0.1, 60), (3, 60), (90, 1800)])
def test_snapshots_take_at_most_a_twentieth_of_the_time(seconds_to_write, between):
    assert snapshots.interval(seconds_to_write) == between


def test_a_slow_snapshot_puts_off_the_next(start, tmp_path, monkeypatch):
    clock, written, write, begin = [0], [], snapshots._write, snapshots.Snapshots.on_step_begin

    def slowly(*arguments):
        written.append(clock[0])
        clock[0] += 10
        write(*arguments)

    def a_long_step(*arguments, **named):
        clock[0] += 70
        begin(*arguments, **named)

    monkeypatch.setattr(snapshots, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    monkeypatch.setattr(snapshots, "_write", slowly)
    monkeypatch.setattr(snapshots.Snapshots, "on_step_begin", a_long_step)
    train(start, ROWS[SftSettings], settings(SftSettings, steps=6, micro_batches=1), 0, tmp_path, Launch())
    assert written == [70, 290]
