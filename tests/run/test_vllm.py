"""Against a real vLLM server of SmolLM2-135M-Instruct, with LoRA updates allowed. Training needs vLLM here too."""

import os

import pytest

from factlab import Run, load_judges, read_questions
from factlab.core.files import read_json
from factlab.core.paths import bundled
from factlab.methods import CheckRLM, knowrl, recrit
from factlab.methods.checkrlm.loop import METHODS
from factlab.report.curves import folder_of

URL, MODEL = os.environ.get("FACTLAB_VLLM_URL", ""), "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVER = {"url": URL, "model": MODEL, "dialect": "vllm"}
EXAMPLES = bundled() / "data" / "examples"
QUESTIONS = str(EXAMPLES / "questions.csv")
pytestmark = [pytest.mark.slow, pytest.mark.skipif(not URL, reason="set FACTLAB_VLLM_URL")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    training = {"steps": 2, "learning_rate": 1e-2, "questions": 1, "rollouts": 4, "micro_batches": 1, "max_tokens": 20}
    training |= {"vllm": "server", "trl": {"vllm_server_base_url": URL.removesuffix("/v1")}}
    overrides = {
        "judges": {"verifier": {"second_model": None}, "grader": {"kind": "rules"}},
        "checkrlm.loop": {"max_checks": 2, "reasoning.max_tokens": 24, "checking.max_tokens": 24, "answer_tokens": 8},
        "benchmarks": {"corpus": [str(EXAMPLES / "docs")], "closed_test": [QUESTIONS]}
        | dict.fromkeys(["closed_train", "one_hop_train", "one_hop_test"], QUESTIONS),
        "knowrl": {"training": training, "warm_start": None},
        "recrit": {"training": training, "reward.longest_turn": 20},
    }
    return Run("small", overrides, out=tmp_path_factory.mktemp("vllm"))


@pytest.mark.parametrize("method", METHODS)
def test_checkrlm_and_its_baselines(run, method):
    solver = CheckRLM(SERVER, kb=run.kb, prompts=run.profile.prompts, settings=run.profile.checkrlm.loop)
    [trace] = solver.answer(read_questions(QUESTIONS)[:1], method)
    assert trace.counts["reasoner_completion_tokens"] > 0 and (trace.thinking or trace.answer)


def test_the_llm_judges_are_held_to_their_labels():
    roles = {
        f"judges.{role}": {"kind": "llm", "model": SERVER, "max_tokens": 48}
        for role in ("extractor", "verifier", "grader")
    }
    judges = load_judges("small", roles, cache=False)
    assert (
        judges.verify(["Orla is a dam."], [["Orla is a dam."]])[0].label
        and judges.grade(["Who?"], ["Ilse"], ["Ilse"])[0]
    )
    assert judges.extract(["Orla is a dam."])[0] or judges.failures


@pytest.mark.parametrize("experiment", [knowrl, recrit])
def test_two_steps_of_grpo(run, experiment):
    log = read_json(folder_of(experiment.trained_model(run)) / "log.json")
    assert [entry["step"] for entry in log] == [1, 2] and log[0]["completions/mean_length"] > 1
