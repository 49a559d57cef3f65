"""Our own recipe: one policy trained on three rewards. A full run sets it and each method against the others."""

from pathlib import Path

from factlab.config.method import Method
from factlab.profiles.combined import figures, plan
from factlab.profiles.combined.experiment import across_tasks, run_experiment
from factlab.profiles.combined.training import CombinedSection, trained_model
from factlab.report.presentation import renamed

__all__ = ["METHOD", "across_tasks", "trained_model"]

METHOD = Method(
    name="all",
    experiment=run_experiment,
    settings=CombinedSection,
    profiles=Path(__file__).with_name("profiles.yaml"),
    stages=plan.stages,
    metrics=("correct", "incorrect", "precision", "supported", "critic", "sycophancy", "correction", "em"),
    tables={"judge_errors": renamed("judge errors: {}"), "training_costs": None},
    figures={"head_to_head": (figures.head_to_head, "all"), "judge_errors": (figures.judge_errors, "judge_errors")},
    colours={"combined": "#332288", "combined_checked": "#8f84d6"},
)
