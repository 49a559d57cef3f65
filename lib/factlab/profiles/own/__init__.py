"""A user's model, questions and documents: one comparison table, a trained model, and every trace."""

from factlab.profiles.own.comparison import FAILURES, RATES, compare, overview, test_questions, trained_model
from factlab.profiles.own.estimate import estimate
from factlab.profiles.own.export import export
from factlab.profiles.own.files import run_on_files, with_own_settings
from factlab.profiles.own.plan import stages

__all__ = [
    "FAILURES",
    "RATES",
    "compare",
    "estimate",
    "export",
    "overview",
    "run_on_files",
    "stages",
    "test_questions",
    "trained_model",
    "with_own_settings",
]
