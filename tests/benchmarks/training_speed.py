"""A GRPO step against TRL's own trainer, and generation against transformers' own, on the world's base model."""

import tempfile
import time
from pathlib import Path
from statistics import median

import torch
from transformers import PrinterCallback
from trl import GRPOTrainer

from factlab.engines.base import Request, Sampling
from factlab.methods import KnowRLReward
from factlab.training.fit import trainable
from factlab.training.grpo import grpo_trainer


def measure(run):
    columns = "benchmark", "baseline", "ours_s", "baseline_s"
    return [dict(zip(columns, benchmark(run), strict=True)) for benchmark in (grpo_step, generation)]


def seconds(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def grpo_step(run, steps=30):
    """Both trainers get the same model, settings, questions and reward."""
    settings, prompt = run.profile.knowrl.training.model_copy(update={"steps": steps}), run.profile.prompts.answer
    rows = [
        {"prompt": prompt.messages(question=q.text), "question": q.text, "answers": q.answers}
        for q in run.tasks.one_hop("train")
    ]
    reward = KnowRLReward(run.judges, run.kb)
    with tempfile.TemporaryDirectory() as folder:
        ours = grpo_trainer(run.base_model, rows, reward, settings, 0, Path(folder))
        model = trainable(run.base_model, settings, 0)
        stock = GRPOTrainer(model, reward, ours.args, ours.train_dataset, processing_class=run.base_model.tokenizer())
        times = []
        for trainer in ours, stock:
            trainer.remove_callback(PrinterCallback)
            trainer.train()
            times.append(median(entry["step_time"] for entry in trainer.state.log_history if "step_time" in entry))
    return ["KnowRL step, world", "stock GRPOTrainer", *times]


def generation(run, batch=256):
    """Sampled biographies of every test person, eight times over, as KLCF's offline stage draws them."""
    prompt, sampling = run.profile.prompts.long_answer, Sampling(max_tokens=48, temperature=1)
    [queries] = run.tasks.long_form("test").values()
    chats = [prompt.messages(question=query.text) for query in queries for _ in range(8)]
    engine, model, tokenizer = run.base_model.engine(), run.base_model.load(), run.base_model.tokenizer()
    tokenizer.padding_side = "left"

    @torch.inference_mode()
    def plain():
        for at in range(0, len(chats), batch):
            inputs = tokenizer.apply_chat_template(
                chats[at : at + batch], add_generation_prompt=True, padding=True, return_tensors="pt"
            )
            tokenizer.batch_decode(
                model.generate(**inputs.to(model.device), max_new_tokens=48, do_sample=True, top_k=0)
            )

    ours = seconds(lambda: engine.generate_all([Request(chat, sampling, seed) for seed, chat in enumerate(chats)]))
    return [f"{len(chats):,} biographies, world", f"generate() in batches of {batch}", ours, seconds(plain)]
