"""CheckRLM: check each paragraph of reasoning against a corpus, and repair it before the model goes on.

`loop.py` has that loop, `checking.py` one check, `gate.py` our gated one, and `baselines.py` the methods that it is
compared with. `checker.py` trains a checker, `evaluation.py` has the tests, and `experiment.py` the ablations.
"""

from pathlib import Path

from factlab.config.method import Method
from factlab.methods.checkrlm import figures, plan
from factlab.methods.checkrlm.checker import can_train_checker, preference_pairs, solver, starting_checker
from factlab.methods.checkrlm.evaluation import Setup, evaluate, hop_fates, repair_scores, test_sets, traces
from factlab.methods.checkrlm.experiment import ABLATIONS, longest_requests, run_experiment
from factlab.methods.checkrlm.loop import CheckRLM
from factlab.methods.checkrlm.settings import CheckRLMPrompts, CheckRLMSection, CheckRLMSettings
from factlab.report.presentation import renamed
from factlab.report.summary import summarise

__all__ = [
    "METHOD", "CheckRLM", "CheckRLMSettings", "Setup", "can_train_checker", "evaluate", "hop_fates",
    "preference_pairs", "repair_scores", "solver", "starting_checker", "test_sets", "traces",
]  # fmt: skip

METHOD = Method(
    name="checkrlm",
    title="CheckRLM",
    experiment=run_experiment,
    settings=CheckRLMSection,
    prompts=CheckRLMPrompts,
    profiles=Path(__file__).with_name("profiles.yaml"),
    claims=Path(__file__).with_name("claims.yaml"),
    longest_requests=longest_requests,
    stages=plan.stages,
    metrics=("em", "f1"),
    ablations=ABLATIONS,
    tables={
        "checkrlm_hops": lambda table: summarise(table.drop(columns=["hop", "check"])),
        "checkrlm_times": summarise,
        "checker_repairs": renamed("checker_{}"),
    },
    figures={
        "checkrlm": (figures.checkrlm, "checkrlm"),
        "checkrlm_timing": (figures.checkrlm_timing, "checkrlm"),
        "checkrlm_cost": (figures.checkrlm_cost, "checkrlm", "checkrlm_times"),
        "checkrlm_hops": (figures.checkrlm_hops, "checkrlm_hops"),
        "checker_repairs": (figures.checker_repairs, "checker_repairs"),
        "checkrlm_beside_published": (figures.checkrlm_beside_published, "checkrlm"),
    },
    colours={
        **{"direct": "#8c8c8c", "rag": "#e69f00", "post_check": "#56b4e9", "checkrlm": "#0072b2", "start": "#0072b2"},
        **{"react": "#117733", "flare": "#cc6677", "rat": "#882255", "search_o1": "#44aa99"},
        **{"self_rag_imitation": "#999933"},
    },
)
