"""A whole GRPO step, with LoRA and a KL term, against TRL's own trainer."""

import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from datasets import Dataset
from timing import Median
from transformers import PrinterCallback, TrainerCallback
from trl import GRPOTrainer

from factlab import read_benchmark
from factlab.engines.models import Checkpoint
from factlab.training.fit import trainable
from factlab.training.grpo import grpo_config, grpo_trainer
from factlab.training.settings import GrpoSettings

FEWEST_STEPS = 5
# Every trainer has bf16 where the hardware does, and no activation checkpointing. The fastest is the baseline.
STOCK = {
    "generate()": {},
    "continuous batching": {
        "use_transformers_continuous_batching": True,
        "transformers_continuous_batching_config": {"max_memory_percent": 0.1},
    },
    "vLLM": {"use_vllm": True, "vllm_mode": "colocate", "vllm_max_model_length": 512},
}
STOCK_ROWS = 2  # in a backward pass. Of 1 to 16 this is the fastest on a CPU, as larger logits cost page faults


def tuned_on(run, repeats):
    return compare("HuggingFaceTB/SmolLM2-135M-Instruct", _prompts(run, "nq-open"), repeats, questions=4, max_tokens=64)


def other_architecture(run, repeats):
    return compare("ibm-granite/granite-4.0-350m", _prompts(run, "nq-open"), repeats, questions=4, max_tokens=64)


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
    settings = GrpoSettings(steps=1 + max(repeats, FEWEST_STEPS), learning_rate=1e-5, lora_rank=8, kl=0.04, **sizes)
    with tempfile.TemporaryDirectory() as name:
        ours, theirs = step_seconds("ours", grpo_trainer(start, rows, by_length, settings, 0, Path(name))), {}
        for way, options in STOCK.items():
            stock = settings.model_copy(update={"micro_batches": settings.rows // STOCK_ROWS, "trl": options})
            try:
                theirs[way] = step_seconds(way, stock_trainer(start, rows, stock, Path(name)))
            except Exception as error:  # such as a missing vLLM, or a model that this way does not serve
                print(f"{way} does not run: {error!r}")
    fastest = min(theirs, key=theirs.get)
    return [("", f"stock GRPOTrainer with {fastest}", ours, theirs[fastest])]


def stock_trainer(start, rows, settings, folder):
    policy, config = trainable(start, settings, 0), grpo_config(settings, 0, folder)
    return GRPOTrainer(policy, by_length, config, Dataset.from_list(rows), processing_class=start.tokenizer())


def step_seconds(label, trainer):
    """The first step only warms up. It touches its memory for the first time."""
    marks = []

    class Clock(TrainerCallback):
        def on_step_end(self, *args, **_):
            marks.append(time.perf_counter())

    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(Clock())
    trainer.train()
    times = Median(after - before for before, after in pairwise(marks))
    tokens = fmean(step["completions/mean_length"] for step in trainer.state.log_history[1 : len(marks)])
    print(f"{label}: {times} a step, for replies of {tokens:.1f} tokens", flush=True)
    return times
