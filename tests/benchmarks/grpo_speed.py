"""A whole GRPO step, with LoRA and a KL term, against TRL's own trainer."""

import tempfile
import time
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from statistics import median

from datasets import Dataset
from transformers import PrinterCallback, TrainerCallback
from trl import GRPOTrainer

from factlab import read_benchmark
from factlab.engines.models import Checkpoint
from factlab.training.fit import trainable
from factlab.training.grpo import grpo_config, grpo_trainer
from factlab.training.settings import GrpoSettings

# Both have bf16 where the hardware does, and no activation checkpointing. The faster is the baseline.
STOCK = {"generate()": {}, "continuous batching": {"use_transformers_continuous_batching": True}}


def tuned_on(run, repeats):
    return compare("HuggingFaceTB/SmolLM2-135M-Instruct", _prompts(run, "nq-open"), repeats, questions=4, max_tokens=64)


def not_tuned_on(run, repeats):
    return compare(
        "HuggingFaceTB/SmolLM2-360M-Instruct", _prompts(run, "arc-easy"), repeats, questions=2, max_tokens=96
    )


def _prompts(run, name):
    return [run.profile.prompts.answer.messages(question=q.text) for q in read_benchmark(name, run.data)[:64]]


def by_length(completion_ids, **_):
    """It costs nothing, so that the trainers alone are timed."""
    return [-float(len(set(ids))) for ids in completion_ids]


def compare(model, prompts, repeats, **sizes):
    start, rows = Checkpoint(path=model), [{"prompt": prompt} for prompt in prompts]
    settings = GrpoSettings(steps=1 + repeats, learning_rate=1e-5, lora_rank=8, kl=0.04, **sizes)
    with tempfile.TemporaryDirectory() as name:
        ours = step_seconds(grpo_trainer(start, rows, by_length, settings, 0, Path(name)))
        theirs = {}
        for way, changes in STOCK.items():
            config = replace(grpo_config(settings, 0, Path(name)), generation_batch_size=None, **changes)
            if changes:
                config.transformers_continuous_batching_config = {"max_memory_percent": 0.1}
            policy = trainable(start, settings, 0)
            theirs[way] = step_seconds(
                GRPOTrainer(policy, by_length, config, Dataset.from_list(rows), processing_class=start.tokenizer())
            )
    print(f"stock GRPOTrainer, seconds a step: {theirs}")
    fastest = min(theirs, key=theirs.get)
    return [("", f"stock GRPOTrainer with {fastest}", ours, theirs[fastest])]


def step_seconds(trainer):
    """The first step only warms up. It touches its memory for the first time."""
    marks = []

    class Clock(TrainerCallback):
        def on_step_end(self, *args, **_):
            marks.append(time.perf_counter())

    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(Clock())
    trainer.train()
    return median(after - before for before, after in pairwise(marks))
