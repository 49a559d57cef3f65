"""KLCF: reward a long answer for saying what the base model knows, and no more, with no search during training.

    R = 0.25 recall + 0.25 precision + 0.5 truth + 0.1 general + length + format

Recall and precision are against a checklist, and truth comes from a model; `offline.py` builds both beforehand.
`reward.py` has the formula, `training.py` what it trains on, `evaluation.py` the test, and `experiment.py` the
ablations and baselines. `extractor.py` trains the model that cuts real answers into short facts.
"""

from pathlib import Path

from factlab.config.method import Method
from factlab.methods.klcf import figures, offline, plan
from factlab.methods.klcf.evaluation import answers, evaluate
from factlab.methods.klcf.experiment import ABLATIONS, longest_requests, reward_times, run_experiment, trained_model
from factlab.methods.klcf.long_answers import KLCFSettings
from factlab.methods.klcf.offline import judges_of, starting_model, truthfulness_model
from factlab.methods.klcf.reward import KLCFReward, klcf_terms
from factlab.methods.klcf.settings import KLCFPrompts, KLCFSection
from factlab.methods.klcf.training import training_rows
from factlab.methods.klcf.truthfulness import TruthfulnessModel, truthfulness_summary
from factlab.report.summary import summarise

__all__ = [
    "METHOD", "KLCFReward", "KLCFSettings", "TruthfulnessModel", "answers", "evaluate", "judges_of", "klcf_terms",
    "offline", "reward_times", "starting_model", "trained_model", "training_rows", "truthfulness_model",
]  # fmt: skip

METHOD = Method(
    name="klcf",
    title="KLCF",
    experiment=run_experiment,
    settings=KLCFSection,
    prompts=KLCFPrompts,
    profiles=Path(__file__).with_name("profiles.yaml"),
    claims=Path(__file__).with_name("claims.yaml"),
    longest_requests=longest_requests,
    stages=plan.stages,
    metrics=("precision", "supported", "responded", "win_rate"),
    ablations=ABLATIONS,
    tables={"reward_times": summarise, "truthfulness": truthfulness_summary},
    figures={
        "checklists": (figures.checklists, "checklists"),
        "truthfulness": (figures.truthfulness, "truthfulness"),
        "klcf": (figures.klcf, "klcf"),
        "klcf_training": (figures.klcf_training, "klcf_training"),
        "reward_times": (figures.reward_times, "reward_times"),
        "klcf_beside_published": (figures.klcf_beside_published, "klcf"),
    },
    colours={
        **dict.fromkeys(["untrained", "plain_base"], "#8c8c8c"),
        **dict.fromkeys(["klcf", "trained", "plain_klcf", "sft_klcf"], "#009e73"),
        **dict.fromkeys(["grpo_factscore", "factscore", "sft_grpo_factscore"], "#a6761d"),
        **dict.fromkeys(["equal_weights", "sft_dpo_factscore"], "#e69f00"),
        **dict.fromkeys(["more_recall", "sft_claim_count"], "#882255"),
        **dict.fromkeys(["cove", "sft_dpo_klc"], "#56b4e9"),
        **{"checklist_only": "#1f78b4", "truth_only": "#cc79a7", "no_recall": "#d55e00"},
    },
)
