"""Training with a real vLLM, on a server and colocated. A tiny random model, so nothing is downloaded."""

import os
import socket
import subprocess
import sys
from importlib.util import find_spec

import pytest
from tests.architectures import byte_tokenizer, tiny
from tests.training.trainings import ADAM, PROMPTS, ROWS, settings

from factlab.core.files import read_json
from factlab.core.hardware import gpu_count
from factlab.engines.models import Checkpoint
from factlab.methods.recrit.rollouts import Dialogues
from factlab.methods.recrit.settings import Pushback, ReCritSettings
from factlab.training.grpo import grpo_trainer
from factlab.training.launch import train
from factlab.training.serving import gap_to_policy
from factlab.training.settings import GrpoSettings, Launch, SftSettings

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not find_spec("vllm"), reason="needs vLLM")]
DTYPE, ROUNDING = ("bfloat16", 0.1) if gpu_count() else ("float32", 2e-3)  # a GPU's LoRA kernels take no float32


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """A model with heads 64 wide, which every build of vLLM has kernels for, and an adapter on it."""
    folder = tmp_path_factory.mktemp("models")
    tiny("qwen2", hidden_size=128, num_attention_heads=2, initializer_range=0.1).save_pretrained(folder / "base")
    byte_tokenizer().save_pretrained(folder / "base")
    base = Checkpoint(path=str(folder / "base"), dtype=DTYPE)
    train(base, ROWS[SftSettings], settings(SftSettings, lora_rank=4, **ADAM), 0, folder / "warm", Launch())
    return base.after(folder / "warm")


@pytest.fixture(scope="module")
def server(warm):
    """Gives the arguments that point TRL at a server of the base model."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --dtype {DTYPE} --enforce-eager --max-num-seqs 8 --enable-lora"
    options += " --max-lora-rank 8 --max-loras 2 --kv-cache-memory-bytes 134217728 --gpu-memory-utilization 0.1"
    command = [sys.executable, "-m", "vllm.entrypoints.cli.main", "serve", warm.path, *options.split()]
    variables = {"VLLM_SERVER_DEV_MODE": "1", "VLLM_ALLOW_RUNTIME_LORA_UPDATING": "1", "VLLM_NO_USAGE_STATS": "1"}
    with subprocess.Popen(command, env=os.environ | variables) as process:
        yield {"vllm_server_base_url": f"http://127.0.0.1:{port}", "vllm_server_timeout": 600}
        process.terminate()


class Reward:
    """Gives only the first prompt a second turn, so that two processes have unequal work."""

    def __init__(self):
        turns, self.turns = ReCritSettings(schedule="asynchronous"), []
        self.rollouts = Dialogues(settings=turns, pushback=Pushback(), questioned=(PROMPTS[0][0]["content"],))

    def __call__(self, completion_ids, turns, **_):
        self.turns.append(sorted(map(len, turns)))
        return [float(sum(ids) % 17) for ids in completion_ids]


def on(vllm, **trl):
    return settings(GrpoSettings, vllm=vllm, lora_rank=4, learning_rate=1e-2, trl={"bf16": False} | trl)


def test_a_server_has_the_warm_start_and_what_was_learnt_since(warm, server, tmp_path):
    trainer = grpo_trainer(warm, ROWS[GrpoSettings], Reward(), on("server", **server), 0, tmp_path)
    before = gap_to_policy(trainer, PROMPTS[0])
    trainer.train()
    trainer.vllm_generation.sync_weights()
    after = gap_to_policy(trainer, PROMPTS[0])
    print(f"the gap is {before:.3g} to the server's own model, and {after:.3g} after training")
    assert after < ROUNDING < before


def assert_trains(start, chosen, launch, folder):
    """Training itself holds vLLM's log-probabilities to the policy's, before each of these three steps."""
    train(start, ROWS[GrpoSettings], chosen, 0, folder, launch, reward := Reward())
    assert reward.turns == [[1, 1, 2, 2]] * 3
    assert all(step["grad_norm"] > 0 for step in read_json(folder / "log.json"))


@pytest.mark.skipif(gpu_count() == 1, reason="needs a device for each process")
def test_two_sharded_processes_train_on_a_server(warm, server, tmp_path):
    assert_trains(warm, on("server", **server), Launch(accelerate="fsdp", processes=2), tmp_path)


def test_a_colocated_vllm_trains_in_a_process_of_its_own(warm, tmp_path):
    assert_trains(warm, on("colocate"), Launch(), tmp_path)
    assert "LOCAL_RANK" not in os.environ  # which TRL sets where it colocates
