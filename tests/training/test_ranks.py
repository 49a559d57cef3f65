"""Two CPU processes, with DDP and with FSDP2, held to one process."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml
from pytest import approx
from safetensors.torch import load_file
from tests.architectures import byte_tokenizer
from tests.training import trainings
from tests.training.trainings import RESUMED, ROWS, TRAININGS, settings
from transformers import BertConfig, BertForSequenceClassification

from factlab.core import hardware
from factlab.core.files import read_json
from factlab.training.checks import check_launch, check_trainer
from factlab.training.launch import train, uses_workers
from factlab.training.settings import PREFIX_VARIABLE, SHIPPED, GrpoSettings, Launch

pytestmark = pytest.mark.usefixtures("on_cpu")
FSDP = yaml.safe_load((SHIPPED / "fsdp.yaml").read_text())


@pytest.fixture(scope="module")
def on_cpu():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(hardware.DEVICE_VARIABLE, "cpu")
        yield


def own_file(folder, content):
    (folder / "own.yaml").write_text(yaml.safe_dump(content))
    return str(folder / "own.yaml")


def test_a_shipped_file_is_found_by_name_unless_the_user_has_one_of_that_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert Launch(accelerate="fsdp").is_sharded and Launch(accelerate="fsdp.yaml").is_sharded
    assert not Launch(accelerate="ddp").is_sharded and not Launch(processes=2).is_sharded
    Path("fsdp.yaml").write_text("distributed_type: MULTI_GPU")
    assert Launch(accelerate="fsdp.yaml").accelerate_file() == Path("fsdp.yaml")
    with pytest.raises(FileNotFoundError, match="no file zero3; ddp and fsdp come with factlab"):
        check_launch(Launch(accelerate="zero3"))


@pytest.mark.parametrize(
    ("launch", "in_file", "processes"),
    [
        ({}, None, 1),
        ({"processes": 2}, None, 2),
        ({}, {}, 8),
        ({"processes": 2}, {}, 2),
        ({"machines": 2}, {}, 16),
        ({}, {"num_processes": 12, "num_machines": 3}, 12),
        ({"processes": 2}, {"num_processes": 12, "num_machines": 3}, 6),
    ],
)
def test_the_processes_on_machines_with_eight_gpus(tmp_path, launch, in_file, processes):
    file = None if in_file is None else own_file(tmp_path, FSDP | in_file)
    assert Launch(**launch, accelerate=file).world_size(gpus=8) == processes


@pytest.mark.parametrize(
    ("launch", "in_file", "remedy"),
    [
        ({"processes": 4}, {}, "set launch.processes to at most 2"),
        ({"machines": 2}, {}, f"set {PREFIX_VARIABLE}"),
        ({}, {"distributed_type": "DEEPSPEED"}, "set it to FSDP or MULTI_GPU"),
        ({"processes": 2}, {"distributed_type": "NO"}, "set it to FSDP or MULTI_GPU"),
        ({}, {"fsdp_config": {"fsdp_version": 1}}, "set fsdp_version: 2"),
        ({}, {"parallelism_config": {"parallelism_config_tp_size": 2}}, "remove it"),
    ],
)
def test_a_launch_that_cannot_work_is_refused_with_its_remedy(tmp_path, monkeypatch, launch, in_file, remedy):
    monkeypatch.setattr(hardware, "gpu_count", lambda: 2)
    monkeypatch.delenv(PREFIX_VARIABLE, raising=False)
    with pytest.raises(ValueError, match=remedy):
        check_launch(Launch(**launch, accelerate=own_file(tmp_path, FSDP | in_file)))


def test_micro_batches_rise_or_fall_to_what_a_process_s_rows_allow():
    chosen = settings(GrpoSettings, questions=8, rollouts=10, micro_batches=4)
    assert [chosen.passes(processes) for processes in (1, 8, 40)] == [4, 5, 2]
    assert [chosen.rows_per_pass(processes) for processes in (1, 8, 40)] == [20, 2, 1]


def test_a_colocated_vllm_gets_a_process_of_its_own_and_whole_groups_of_them():
    assert uses_workers(settings(GrpoSettings, vllm="colocate"), Launch())
    assert not uses_workers(settings(GrpoSettings), Launch())
    with pytest.raises(ValueError, match="multiple of it"):
        check_trainer(settings(GrpoSettings, vllm="colocate", trl={"vllm_tensor_parallel_size": 4}), 2)


def in_two_processes(file, *arguments):
    options = ["--config_file", file, "--num_processes", "2", "--main_process_port", "0"]
    command = [sys.executable, "-m", "accelerate.commands.launch", *options, *arguments]
    subprocess.run(command, check=True, cwd=Path(__file__).parents[2], timeout=900)


@pytest.fixture(scope="module")
def models(tmp_path_factory, on_cpu):
    trainings.save_models(folder := tmp_path_factory.mktemp("models"))
    return folder


@pytest.fixture(scope="module")
def alone(models, tmp_path_factory):
    folder = tmp_path_factory.mktemp("alone")
    for name, training in TRAININGS.items():
        trainings.run(training, models, folder / name)
    return folder


@pytest.fixture(scope="module", params=["ddp", "fsdp"])
def shared(request, models, tmp_path_factory):
    if request.param == "fsdp" and torch.accelerator.current_accelerator():
        pytest.skip("FSDP on a CPU needs PyTorch's CPU build")
    folder = tmp_path_factory.mktemp(request.param)
    in_two_processes(SHIPPED / f"{request.param}.yaml", "-m", trainings.__name__, models, folder)
    return folder


def weights(folder):
    [file] = folder.glob("*.safetensors")
    return load_file(file)


def norms(folder):
    return [step["grad_norm"] for step in read_json(folder / "log.json")]


@pytest.mark.slow
@pytest.mark.parametrize("name", TRAININGS)
def test_two_processes_end_with_the_weights_of_one(alone, shared, name):
    one, two = alone / name, shared / name
    if name.startswith("bf16"):  # where a token that is sampled otherwise changes all that follows
        assert norms(two)[0] == approx(norms(one)[0], rel=0.03)
        assert {weight.dtype for weight in weights(two).values()} == {torch.float32}
    else:
        assert norms(two) == approx(norms(one), rel=1e-4) and min(norms(one)) > 0.1
        torch.testing.assert_close(weights(two), weights(one), rtol=0, atol=1e-4 if name in RESUMED else 1e-6)


@pytest.mark.slow
def test_the_model_of_an_earlier_step_is_saved_whole_too(alone, shared, models):
    start = trainings.start_of(TRAININGS["sft"], models)
    one, two = (start.after(folder / "sft" / "steps" / "2").load().state_dict() for folder in (alone, shared))
    torch.testing.assert_close(two, one)


@pytest.mark.slow
@pytest.mark.parametrize("name", RESUMED)
def test_an_interrupted_training_resumes_on_two_processes_or_on_one(shared, models, tmp_path, name):
    torch.testing.assert_close(weights(shared / f"{name}-resumed"), weights(shared / name), rtol=0, atol=0)
    folder = shutil.copytree(shared / f"{name}-interrupted", tmp_path / name)
    assert {file.suffix for file in folder.glob("snapshots/step-*2/*")} == {".safetensors", ".json"}
    trainings.run(TRAININGS[name], models, folder)
    assert norms(folder)[:2] == norms(shared / name)[:2]
    torch.testing.assert_close(weights(folder), weights(shared / name), rtol=0, atol=1e-5)


@pytest.mark.slow
def test_under_fsdp_each_process_holds_half_of_a_weight_and_of_its_moments(shared):
    files = [load_file(file) for file in shared.glob("adam-interrupted/snapshots/step-*/*.safetensors")]
    for part in ("weight", "exp_avg"):
        key = f"model.embed_tokens.weight/{part}"
        assert [len(file[key]) for file in files if key in file] == ([136, 136] if "fsdp" in shared.name else [272])


@pytest.mark.slow
def test_a_user_s_own_file_launches_with_the_reward_here(models, alone, tmp_path):
    own = {"fsdp_cpu_ram_efficient_loading": True, "fsdp_reshard_after_forward": False}
    own |= {"fsdp_activation_checkpointing": True, "fsdp_state_dict_type": "SHARDED_STATE_DICT"}
    file = own_file(tmp_path, FSDP | {"num_processes": 2, "fsdp_config": FSDP["fsdp_config"] | own})
    training, callers = TRAININGS["grpo_lora_warm"], []

    def reward(completion_ids, **_):
        callers.append((os.getpid(), len(completion_ids)))
        return [float(sum(ids) % 17) for ids in completion_ids]

    start = trainings.start_of(training, models)
    train(start, ROWS[GrpoSettings], training.settings, 0, tmp_path, Launch(accelerate=file), reward)
    assert callers == [(os.getpid(), 4)] * 3
    torch.testing.assert_close(weights(tmp_path), weights(alone / "grpo_lora_warm"), rtol=0, atol=1e-6)


# Starts the launcher twice, as srun would on two machines. The second is told that the first may have the port.
TWICE = 'sh -c \'python=$0 m=$1 launcher=$2; shift 2; "$python" "$m" "$launcher" --machine_rank 1 "$@" & '
TWICE += '"$python" "$m" "$launcher" --machine_rank 1 "$@"; wait\''


@pytest.mark.slow
def test_two_launchers_meet_as_two_machines_would_and_pass_their_warnings_on(models, tmp_path, monkeypatch, warns):
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setenv("MASTER_PORT", str(free.getsockname()[1]))
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv(PREFIX_VARIABLE, TWICE)
    training = TRAININGS["dpo"]
    start, rows = trainings.start_of(training, models), ROWS[type(training.settings)]
    chosen = training.settings.changed({"trl.max_length": 200})
    trainings.train_here(start, rows, chosen, 0, tmp_path / "one", None)
    too_long = (rows[0][0], "Ala" * 100, "Iso")
    with warns("1 of 5 pairs are over 200 tokens"):
        train(start, [*rows, too_long], chosen, 0, tmp_path / "two", Launch(accelerate="fsdp.yaml", machines=2))
    torch.testing.assert_close(weights(tmp_path / "two"), weights(tmp_path / "one"), rtol=0, atol=1e-6)


JUDGES = """
import sys, torch
from factlab.engines.models import Checkpoint
from factlab.judges.pair_model import load_pair_model

torch.distributed.init_process_group("gloo")
own = load_pair_model(sys.argv[1]).logits([("Paris is big.", "Paris is small.")]).tolist()
own.append(Checkpoint(path=sys.argv[2]).load()(torch.tensor([[1, 2]])).logits[0, -1].tolist())
torch.distributed.all_gather_object(found := [None, None], own)
assert found[0] == found[1] and all(len(set(scores)) > 1 for scores in own), found
torch.distributed.destroy_process_group()
"""


@pytest.mark.slow
def test_judges_in_a_user_s_own_sharded_trainer_have_their_weights_in_every_process(models, tmp_path):
    sizes = {"vocab_size": 272, "hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    BertForSequenceClassification(BertConfig(**sizes, intermediate_size=32, num_labels=3)).save_pretrained(tmp_path)
    byte_tokenizer().save_pretrained(tmp_path)
    (tmp_path / "judges.py").write_text(JUDGES)
    file = own_file(tmp_path, FSDP | {"fsdp_config": FSDP["fsdp_config"] | {"fsdp_cpu_ram_efficient_loading": True}})
    in_two_processes(file, tmp_path / "judges.py", tmp_path, models / "qwen2")
