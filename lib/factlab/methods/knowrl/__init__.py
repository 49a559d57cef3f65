"""KnowRL: reward supported facts in the thinking, and pay more for declining than for being wrong.

    R = format + correctness + fact

`reward.py` has that formula, `training.py` what it trains on, `evaluation.py` the tests, and `experiment.py` the
ablations and baselines.
"""

from pathlib import Path

from factlab.config.method import Method
from factlab.methods.knowrl import figures, plan
from factlab.methods.knowrl.evaluation import evaluate, over_training, replies, skills
from factlab.methods.knowrl.experiment import ABLATIONS, longest_requests, run_experiment, trained_model
from factlab.methods.knowrl.reward import KnowRLReward, KnowRLSettings, knowrl_terms
from factlab.methods.knowrl.settings import KnowRLPrompts, KnowRLSection
from factlab.methods.knowrl.training import knowledge_base, starting_model, training_rows
from factlab.report.presentation import renamed
from factlab.report.summary import summarise

__all__ = [
    "METHOD", "KnowRLReward", "KnowRLSettings", "evaluate", "knowledge_base", "knowrl_terms", "over_training",
    "replies", "skills", "starting_model", "trained_model", "training_rows",
]  # fmt: skip

METHOD = Method(
    name="knowrl",
    title="KnowRL",
    experiment=run_experiment,
    settings=KnowRLSection,
    prompts=KnowRLPrompts,
    profiles=Path(__file__).with_name("profiles.yaml"),
    claims=Path(__file__).with_name("claims.yaml"),
    longest_requests=longest_requests,
    stages=plan.stages,
    metrics=("correct", "incorrect", "refusal", "refusal_known", "refusal_unknown"),
    ablations=ABLATIONS,
    tables={"knowrl_skills": summarise, "knowrl_steps": renamed("knowrl after {}"), "base_model": None},
    figures={
        "exposure": (figures.exposure, "base_model"),
        "knowrl": (figures.knowrl, "knowrl"),
        "knowrl_exposure": (figures.knowrl_exposure, "knowrl"),
        "knowrl_training": (figures.knowrl_training, "knowrl_training"),
        "knowrl_steps": (figures.knowrl_steps, "knowrl_steps"),
        "knowrl_beside_published": (figures.knowrl_beside_published, "knowrl"),
    },
    colours={"knowrl": "#d55e00", "truthrl": "#1f78b4", "refusal_penalised": "#7b3294", "no_fact_term": "#e6ab02"},
)
