"""Training one policy on KnowRL's, KLCF's and ReCrit's tasks in every step."""

from itertools import cycle, islice
from typing import Any, Literal

from pydantic import Field, PositiveFloat

from factlab.core.settings import Settings
from factlab.engines.models import Checkpoint
from factlab.methods import klcf, knowrl, recrit
from factlab.methods.klcf.experiment import Recipe
from factlab.methods.knowrl import KnowRLSettings
from factlab.profiles.combined.reward import CombinedReward
from factlab.run import Run
from factlab.training.settings import GrpoSettings

_BLANK = {"answers": [], "topic": "", "titles": [], "checklist": []}  # so that every row has every task's columns


class CombinedSection(Settings):
    judge_errors: tuple[PositiveFloat, ...] = (0.1, 0.2, 0.3)  # the rates at which each method is trained again
    # Of the training rows. CheckRLM's are reasoning prompts with no reward, so that the policy can still be checked.
    shares: dict[Literal["knowrl", "klcf", "recrit", "checkrlm"], PositiveFloat] = Field(min_length=4)
    knowrl: KnowRLSettings | None = None  # by default, KnowRL's own reward
    training: GrpoSettings


def training_rows(run: Run) -> list[dict[str, Any]]:
    """Return every task's rows, with a `task` column. Smaller sets are repeated to reach their shares."""
    shares, prompt = run.profile.combined.shares, run.profile.prompts.reason
    reasoning = [q for some in run.tasks.multi_hop("train").values() for q in some[: run.profile.checkrlm.questions]]
    tasks = {
        "knowrl": knowrl.training_rows(run),
        "klcf": klcf.training_rows(run),
        "recrit": recrit.training_rows(run),
        "checkrlm": [{"prompt": prompt.messages(question=q.text), "question": q.text} for q in reasoning],
    }
    unit = max(len(rows) / shares[task] for task, rows in tasks.items())
    return [
        _BLANK | row | {"task": task}
        for task, rows in tasks.items()
        for row in islice(cycle(rows), round(unit * shares[task]))
    ]


def reward_of(run: Run) -> CombinedReward:
    settings = run.profile.combined.knowrl or run.profile.knowrl.reward
    short = knowrl.KnowRLReward(run.judges, knowrl.knowledge_base(run), settings)
    rewards = {"knowrl": short, "klcf": klcf.experiment.reward_of(run, Recipe())}
    questioned = [row["prompt"][-1]["content"] for row in recrit.training_rows(run)]
    return CombinedReward(rewards, recrit.experiment.reward_of(run), questioned)


def trained_model(run: Run) -> Checkpoint:
    return run.grpo(knowrl.starting_model(run), training_rows(run), reward_of(run), run.profile.combined.training)
