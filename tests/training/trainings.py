"""Small trainings of every kind. As a module it runs them in each process of a launch, so that one start serves all."""

import os
import sys
from functools import partial
from pathlib import Path
from typing import NamedTuple

import pytest
from tests.architectures import saved
from tests.training.stand_in import StandIn

from factlab.engines.models import Checkpoint
from factlab.methods.recrit.rollouts import Dialogues
from factlab.methods.recrit.settings import Pushback, ReCritSettings
from factlab.training import rollouts, snapshots
from factlab.training.launch import train_here
from factlab.training.settings import DpoSettings, GrpoSettings, SftSettings, TrainSettings

PROMPTS = [[{"role": "user", "content": "Who" + "?" * count}] for count in (1, 9, 4, 6)]
ROWS = {
    SftSettings: [(prompt, "Ala Borden."[: 3 + 2 * at]) for at, prompt in enumerate(PROMPTS)],
    DpoSettings: [(prompt, "Ala", "Iso Kelby"[: 3 + at]) for at, prompt in enumerate(PROMPTS)],
    GrpoSettings: [{"prompt": prompt} for prompt in PROMPTS[:2]],
}
EXACT = {"optim": "sgd", "bf16": False, "gradient_checkpointing": True}  # Adam would blow up the rounding of a 0


class Training(NamedTuple):
    model: str
    settings: TrainSettings
    warm: bool = False  # starts from an adapter
    questioned: tuple[str, ...] = ()  # the prompts that get a second turn
    server_rank: int | None = None


def settings(kind, **changes):
    sizes = {"questions": 2, "rollouts": 2, "max_tokens": 5, "kl": 0.5} if kind is GrpoSettings else {"batch": 4}
    usual = {"steps": 3, "learning_rate": 0.1, "warmup": 0, "micro_batches": 2, "trl": EXACT}
    return kind(**usual | sizes | changes)


BOTH = tuple(prompt[0]["content"] for prompt in PROMPTS[:2])
ADAM = {"learning_rate": 1e-2, "trl": {"bf16": False}}
TRAININGS = {
    "sft": Training("qwen2", settings(SftSettings, keep_every=2)),
    "sft_padded_and_tied": Training("qwen3_5_vision", settings(SftSettings)),
    "sft_with_a_vision_tower": Training("gemma3_vision", settings(SftSettings)),
    "sft_lora_tied": Training("gemma3", settings(SftSettings, lora_rank=4)),
    "dpo": Training("qwen2", settings(DpoSettings)),
    "dpo_lora": Training("qwen2", settings(DpoSettings, lora_rank=4)),
    "grpo": Training("qwen2", settings(GrpoSettings)),
    "grpo_lora_warm": Training("qwen2", settings(GrpoSettings, lora_rank=4), warm=True),
    "two_turns": Training("qwen3_5_vision", settings(GrpoSettings), questioned=BOTH),
    "two_turns_in_one_process": Training("qwen2", settings(GrpoSettings), questioned=BOTH[:1]),
    "server": Training("qwen2", settings(GrpoSettings, vllm="server")),
    "server_merged": Training("qwen2", settings(GrpoSettings, vllm="server", lora_rank=4), warm=True),
    "server_adapter": Training("qwen2", settings(GrpoSettings, vllm="server", lora_rank=4), True, server_rank=8),
    "server_two_turns_in_one_process": Training("qwen2", settings(GrpoSettings, vllm="server"), questioned=BOTH[:1]),
    "bf16_dpo": Training("bf16", settings(DpoSettings, trl={"bf16": True, "optim": "sgd"})),
    "bf16_grpo_lora": Training("bf16", settings(GrpoSettings, lora_rank=4, trl={"bf16": True})),
    "adam": Training("qwen3", settings(SftSettings, **ADAM)),
    "adam_lora": Training("qwen3", settings(GrpoSettings, lora_rank=4, **ADAM)),
}
RESUMED = ["adam", "adam_lora"]


def save_models(folder):
    for name in {training.model for training in TRAININGS.values()} - {"bf16"}:
        saved(name, folder / name)
    Checkpoint(path=saved("qwen2", folder / "bf16"), dtype="bfloat16").load().save_pretrained(folder / "bf16")
    warm = Training("qwen2", settings(SftSettings, lora_rank=4, **ADAM))
    run(warm, folder, folder / "warm")


def start_of(training, models):
    adapters = (str(models / "warm"),) if training.warm else ()
    dtype = "bfloat16" if training.model == "bf16" else "float32"
    return Checkpoint(path=str(models / training.model), adapters=adapters, dtype=dtype)


def run(training, models, folder):
    def reward(completion_ids, **_):
        return [float(sum(ids) % 17) for ids in completion_ids]

    if training.questioned:
        turns = ReCritSettings(schedule="synchronous", turn_weights=(0.5, 1))
        reward.rollouts = Dialogues(settings=turns, pushback=Pushback(), questioned=training.questioned)
    start = start_of(training, models)
    with pytest.MonkeyPatch.context() as patch:
        if getattr(training.settings, "vllm", None):
            StandIn(start.path, training.server_rank).install(patch.setattr)
            patch.setattr(rollouts, "policy_of", partial(rollouts.policy_of, in_step=True))  # which is a collective
        train_here(start, ROWS[type(training.settings)], training.settings, 0, folder, reward)


def run_until_interrupted(training, models, folder):
    """Stop as the third step begins, with a snapshot of the second."""

    def interrupt(self, args, state, *others, **_):
        if state.global_step == 2:
            raise KeyboardInterrupt
        begin(self, args, state, *others)

    begin = snapshots.Snapshots.on_step_begin
    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(snapshots, "SECONDS_BETWEEN", 0)
        patch.setattr(snapshots.Snapshots, "on_step_begin", interrupt)
        run(training, models, folder)


if __name__ == "__main__":
    models, out, *names = sys.argv[1:]
    for name in names or TRAININGS:
        print(f"process {os.environ['RANK']}: {name}", flush=True)
        run(TRAININGS[name], Path(models), Path(out) / name)
        if name in RESUMED:
            run_until_interrupted(TRAININGS[name], Path(models), Path(out) / f"{name}-resumed")
            run(TRAININGS[name], Path(models), Path(out) / f"{name}-resumed")
            run_until_interrupted(TRAININGS[name], Path(models), Path(out) / f"{name}-interrupted")
