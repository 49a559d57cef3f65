"""Rollouts on a vLLM server come from the policy in training, or training does not start."""

import pytest
from tests.architectures import saved
from tests.training.stand_in import StandIn
from tests.training.trainings import ADAM, PROMPTS, ROWS, settings
from transformers import Qwen2Config

from factlab.engines.models import Checkpoint
from factlab.training import serving
from factlab.training.grpo import grpo_trainer, train_grpo
from factlab.training.settings import GrpoSettings, SftSettings
from factlab.training.sft import train_sft

GB = 1 << 30


def warmed(name, folder):
    base = Checkpoint(path=saved(name, folder / "base"), dtype="float32")
    train_sft(base, ROWS[SftSettings], settings(SftSettings, lora_rank=4, micro_batches=1, **ADAM), 0, folder / "warm")
    return base.after(folder / "warm")


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    return warmed("qwen2", tmp_path_factory.mktemp("warm"))


def on_server(**changes):
    return settings(GrpoSettings, **{"vllm": "server", "lora_rank": 4, "steps": 1, "micro_batches": 1} | changes)


def reward(completion_ids, **_):
    return [float(sum(ids) % 17) for ids in completion_ids]


@pytest.mark.parametrize("max_rank", [8, None], ids=["adapter", "merged"])
@pytest.mark.parametrize("name", ["qwen2", "qwen3_5_vision"])
def test_the_server_has_the_warm_start_and_what_was_learnt_since(name, max_rank, tmp_path, monkeypatch):
    start = warmed(name, tmp_path)
    StandIn(start.path, max_rank).install(monkeypatch.setattr)
    trainer = grpo_trainer(start, ROWS[GrpoSettings], reward, on_server(**ADAM), 0, tmp_path)
    assert serving.gap_to_policy(trainer, PROMPTS[0]) > 0.1  # before anything is sent
    trainer.train()
    assert serving.gap_to_policy(trainer, PROMPTS[0]) > 0.01  # a step behind
    trainer.vllm_generation.sync_weights()
    assert serving.gap_to_policy(trainer, PROMPTS[0]) < 1e-4


@pytest.mark.parametrize(
    ("server", "changes", "remedy"),
    [
        ({"max_rank": 4}, {}, "rank 8; restart the vLLM server with --max-lora-rank 8"),
        ({"max_rank": 8, "named": "Qwen/Qwen2.5-7B"}, {}, "has Qwen/Qwen2.5-7B, but training starts from"),
        ({"max_rank": 8}, {"lora_rank": 0}, "would overwrite.*without --enable-lora"),
    ],
)
def test_a_server_that_cannot_serve_the_policy_is_refused(warm, tmp_path, monkeypatch, server, changes, remedy):
    stand_in = StandIn(warm.path, **server).install(monkeypatch.setattr)
    start = warm.changed(adapters=()) if changes else warm
    with pytest.raises(ValueError, match=remedy):
        train_grpo(start, ROWS[GrpoSettings], reward, on_server(**changes), 0, tmp_path)
    assert not stand_in.calls


def test_a_server_that_drops_what_it_is_sent_stops_the_training(warm, tmp_path, monkeypatch):
    stand_in = StandIn(warm.path, max_rank=8).install(monkeypatch.setattr)
    stand_in.load_lora_adapter = stand_in.ignore
    with pytest.raises(ValueError, match="after 0 steps vLLM does not sample from the model in training"):
        train_grpo(warm, ROWS[GrpoSettings], reward, on_server(), 0, tmp_path)


def test_a_hub_model_is_known_by_its_cached_folder():
    cached = {"model": "/cache/hub/models--Qwen--Qwen2.5-7B/snapshots/d149729"}
    assert serving._serves(cached, "Qwen/Qwen2.5-7B") and not serving._serves(cached, "Qwen/Qwen2.5-7B-Instruct")


def test_a_colocated_vllm_gets_its_weights_and_a_cache_and_leaves_most_of_the_rest():
    sizes = {"hidden_size": 5120, "intermediate_size": 13824, "num_hidden_layers": 48, "vocab_size": 152064}
    qwen_14b = Qwen2Config(**sizes, num_attention_heads=40, num_key_value_heads=8)
    weights, row = 2 * 14_770_033_664, 4096 * 48 * 2 * 1024 * 2
    least = weights + row + serving.WORKSPACE
    assert serving.colocated_bytes(qwen_14b, 4096, rows=32, spare=20 * GB) == least
    assert serving.colocated_bytes(qwen_14b, 4096, rows=32, spare=least + 30 * GB) == least + 10 * GB
    assert serving.colocated_bytes(qwen_14b, 4096, rows=2, spare=least + 30 * GB) == least + row
    assert serving.colocated_bytes(qwen_14b, 4096, 32, spare=0, parts=2) == (weights + row) // 2 + serving.WORKSPACE
