"""The plan's memory against the peak of real runs. No constant of the plan was fitted on these three."""

import pytest
from tests.planning.peaks import EXAMPLE_FILES, planned_and_measured

ONE_VERIFIER = {"judges": {"verifier": {"kind": "nli", "second_model": None}, "grader": {"kind": "rules"}}}
STEPS = {"steps": 2, "questions": 2, "rollouts": 4, "micro_batches": 1}
RUNS = {  # each one's notebook and profile
    "world": ("08", {"extends": "world", "knowrl": {"training": {"steps": 50}}}),
    "SmolLM2-135M": (
        "08",
        {"extends": "small", **EXAMPLE_FILES, **ONE_VERIFIER}
        | {"knowrl": {"questions": 12, "screen": 0, "warm_start": {"steps": 2}, "skill_tokens": 32}}
        | {"knowrl.decoding.max_tokens": 32, "knowrl.training": STEPS | {"max_tokens": 48}},
    ),
    "SmolLM2-360M": (
        "09",
        {"extends": "small", **EXAMPLE_FILES, **ONE_VERIFIER}
        | {"recrit": {"questions": 6, "timed_batches": 1, "warm_start": None, "reward": {"longest_turn": 16}}}
        | {
            "recrit.model": {"path": "HuggingFaceTB/SmolLM2-360M-Instruct", "dtype": "bfloat16"},
            "recrit.training": STEPS | {"max_tokens": 16},
        },
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RUNS)
def test_the_figure_is_within_a_quarter_of_the_peak(name, tmp_path, monkeypatch):
    monkeypatch.setenv("FACTLAB_DEVICE", "cpu")
    planned, measured = planned_and_measured(*RUNS[name], tmp_path)
    print(f"{name}: planned {planned:.2f} GB, measured {measured:.2f} GB")
    assert planned == pytest.approx(measured, rel=0.25)
