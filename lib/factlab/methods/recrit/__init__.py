"""ReCrit: reward the change in correctness after a user pushes back.

    R = transition + 0.2 (repetition + overlong + format)

`reward.py` has that formula, `rollouts.py` and `turns.py` the dialogues, `training.py` what it trains on,
`evaluation.py` the test, `schedules.py` the timings, and `experiment.py` the ablations and baselines.
"""

from pathlib import Path

from factlab.config.method import Method
from factlab.methods.recrit import figures, plan
from factlab.methods.recrit.evaluation import dialogues, evaluate, under_other_attitudes
from factlab.methods.recrit.experiment import ABLATIONS, VARIANTS, longest_requests, run_experiment, trained_model
from factlab.methods.recrit.reward import ReCritReward, recrit_terms
from factlab.methods.recrit.rollouts import Utterance
from factlab.methods.recrit.schedules import time_schedules
from factlab.methods.recrit.settings import ReCritPrompts, ReCritSection, ReCritSettings
from factlab.methods.recrit.training import starting_model, training_rows
from factlab.report.summary import summarise

__all__ = [
    "METHOD", "VARIANTS", "ReCritReward", "ReCritSettings", "Utterance", "dialogues", "evaluate", "recrit_terms",
    "starting_model", "time_schedules", "trained_model", "training_rows", "under_other_attitudes",
]  # fmt: skip

METHOD = Method(
    name="recrit",
    title="ReCrit",
    experiment=run_experiment,
    settings=ReCritSection,
    prompts=ReCritPrompts,
    profiles=Path(__file__).with_name("profiles.yaml"),
    claims=Path(__file__).with_name("claims.yaml"),
    longest_requests=longest_requests,
    stages=plan.stages,
    metrics=("initial", "critic", "correction", "sycophancy"),
    ablations=ABLATIONS,
    tables={"recrit_groups": summarise, "recrit_times": summarise},
    figures={
        "recrit": (figures.recrit, "recrit"),
        "recrit_quadrants": (figures.recrit_quadrants, "recrit"),
        "recrit_training": (figures.recrit_training, "recrit_training"),
        "recrit_timelines": (figures.recrit_timelines, "recrit_timelines"),
        "recrit_beside_published": (figures.recrit_beside_published, "recrit"),
    },
    colours={"recrit": "#cc3399", "final_answer_matched": "#a6761d", "recrit_2options": "#56b4e9"},
)
