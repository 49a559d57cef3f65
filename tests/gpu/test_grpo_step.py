"""A whole GRPO step on a random model, timed beside TRL's own trainer. The times are printed and saved, not judged."""

import gc
import json
from statistics import fmean

import torch
from tests.architectures import byte_tokenizer, tiny

from factlab.core.paths import home
from factlab.engines.models import Checkpoint
from factlab.training.grpo import grpo_trainer
from factlab.training.settings import GrpoSettings

BILLION = {"num_hidden_layers": 16, "hidden_size": 2048, "intermediate_size": 8192, "num_attention_heads": 32}
BILLION |= {"num_key_value_heads": 8, "tie_word_embeddings": True, "initializer_range": 0.02}
SIZES = {"cuda": (BILLION | {"vocab_size": 128_000}, 2000), "cpu": ({"vocab_size": 8192}, 24)}  # a model, and tokens


def test_a_timed_step(device, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(home() / "tests" / "benchmarks")
    from grpo_speed import by_length, step_seconds, stock_trainer

    (shape, tokens), folder = SIZES[device], tmp_path / "model"
    with torch.device(device):
        tiny("llama", max_position_embeddings=4096, **shape).bfloat16().save_pretrained(folder)
    byte_tokenizer().save_pretrained(folder)
    start = Checkpoint(path=str(folder))
    rows = [{"prompt": [{"role": "user", "content": f"Tell me all about the number {at}."}]} for at in range(4)]
    step = {"questions": 2, "rollouts": 8, "micro_batches": 4, "max_tokens": tokens}
    settings = GrpoSettings(steps=2, learning_rate=1e-5, lora_rank=16, kl=0.04, **step)  # the first step warms up

    trainers = {
        "factlab": lambda: grpo_trainer(start, rows, by_length, settings, 0, tmp_path),
        "stock GRPOTrainer with generate()": lambda: stock_trainer(start, rows, settings, tmp_path),
    }
    seconds = {}
    for name, build in trainers.items():
        trainer = build()
        with capsys.disabled():
            seconds[name] = step_seconds(f"\n{name}", trainer)
        steps = trainer.state.log_history[: settings.steps]
        assert trainer.model.device.type == device
        assert fmean(each["completions/mean_length"] for each in steps) > 0.9 * tokens  # so both did the same work
        assert all(0 <= each["grad_norm"] < float("inf") for each in steps)
        del trainer
        gc.collect()

    record = {"device": torch.cuda.get_device_name() if device == "cuda" else device, **step, "seconds": seconds}
    path = (home() / "runs" if device == "cuda" else tmp_path) / "grpo_step.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(record, indent=2))
