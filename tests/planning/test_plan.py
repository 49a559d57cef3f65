"""The plan's arithmetic and text. `tests/rehearsal/test_commands.py` holds the documented commands to it."""

import re
import socket
import subprocess
import sys

import pytest
from tests.architectures import ARCHITECTURES, tiny

from factlab import Run, plan
from factlab.cli import main
from factlab.config.overrides import parse_overrides
from factlab.core.paths import home
from factlab.planning.duration import Speed, seconds
from factlab.planning.hardware import GB, Hardware
from factlab.planning.shapes import KNOWN, configuration, measure, shape_of, world_shape
from factlab.planning.stages import Generation, Training
from factlab.training.settings import GrpoSettings

ONE_PROCESS = {"launch.accelerate": None}


@pytest.fixture(autouse=True)
def offline(monkeypatch, tmp_path, request):
    if not request.node.get_closest_marker("slow"):
        monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a plan used the network"))
    monkeypatch.setattr("factlab.run.home", lambda: tmp_path)
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)


def test_the_plan_names_all_that_the_paper_profile_needs_and_writes_nothing(tmp_path, capsys):
    main(["--plan", "--profile", "paper", "--hardware", "8x80GB"])
    shown = capsys.readouterr().out
    for line in (
        r"KnowRL: GRPO +\d+\.\d GB +[\d.]+ (h|min)",
        r"Qwen/Qwen2.5-14B +27.5 GB",
        r"Llama-3.3-70B-Instruct: accept its terms",
        r"gpqa: accept its terms",
        r"trqa: give --data a folder",
        r"gpt-4o-mini: about [\d.,]+ (million )?requests.*OPENAI_API_KEY\s+is\s+not\s+set",
        r"not measurements",
    ):
        assert re.search(line, shown, re.DOTALL), line
    assert not list(tmp_path.iterdir())


def test_paid_calls_by_hand():
    knowrl = {"questions": 10, "training": {"steps": 3, "questions": 2, "rollouts": 4, "max_tokens": 200}}
    found = plan(Run("paper", {"knowrl": knowrl}), "08", "80GB")
    [(requests, _)] = found.calls().values()
    rewards = 3 * 2 * 4 * (1 + 1 + 4)  # a grade, an extraction, and four claims of 25 tokens in half of 200
    assert requests == rewards + 2 * (3 + 3) * 10  # two models, on three tests of facts and three of other skills


def test_time_by_hand():
    speed = Speed(read=1, write=10)
    assert seconds(Generation(None, requests=2, prompt=30, limit=8), speed) == 2 * (30 + 4 * 10)
    assert seconds(Generation(None, 2, 30, 8), speed._replace(reply=1)) == 2 * (30 + 10)
    settings = GrpoSettings(steps=5, learning_rate=1, questions=2, rollouts=3)
    assert seconds(Training(None, settings, prompt=30, limit=8), speed) == 5 * 6 * (4.5 * (10 + 4) + 4 * 10)


def test_training_all_of_a_7b_model_takes_its_16_bytes_a_weight_and_fsdp_shares_them():
    def sft(overrides, hardware):
        found = plan(Run("paper", {"knowrl.sft.lora_rank": 0, **overrides}, full=True), "08", hardware)
        return next(cost.memory for cost in found.costs if cost.stage.name == "KnowRL: SFT baseline")

    state = 16 * 7.6e9
    assert state < sft(ONE_PROCESS, "80GB") < 1.25 * state
    assert state / 8 < sft({"launch.accelerate": "fsdp"}, "8x80GB") < state / 4


@pytest.mark.parametrize(
    ("overrides", "hardware", "setting"),
    [
        ({"recrit.training.micro_batches": 1}, "4x80GB", "recrit.training.micro_batches"),
        (ONE_PROCESS, "4x80GB", "launch.accelerate"),
        (ONE_PROCESS, "40GB", "recrit.training.lora_rank"),
        ({"launch.processes": 8}, "4x80GB", "launch.processes"),
    ],
)
def test_the_named_change_makes_it_fit(overrides, hardware, setting):
    before = plan(Run("paper", overrides), "09", hardware)
    changes = parse_overrides(re.findall(r"--set ([\w.]+=\w+)", str(before)))
    assert not before.fits and setting in changes
    assert plan(Run("paper", overrides | changes), "09", hardware).fits


def test_a_model_that_no_setting_saves_is_named():
    [first, *_] = plan(Run("paper"), "06", "16GB").refusals()
    assert "`klcf.model` to a smaller model" in first
    same = dict.fromkeys(["checkrlm.reasoner", "recrit.model"], "Qwen/Qwen2.5-14B-Instruct")
    assert "`recrit.model` to a smaller model" in plan(Run("paper", same), "09", "16GB").refusals()[0]


def test_only_a_run_whose_weights_are_beyond_the_margin_is_refused():
    run = Run("small")
    [dpo] = (cost for cost in plan(run, "05", "cpu:64GB").costs if cost.stage.name == "CheckRLM: DPO")
    for share, is_refused in ((0.85, False), (0.6, True)):
        found = plan(run, "05", f"cpu:{share * dpo.least / GB:.2f}GB")
        assert not found.fits and ("CheckRLM: DPO" in " ".join(found.refusals())) == is_refused


def test_only_the_chosen_notebooks_count():
    def names(notebooks):
        return {cost.stage.name for cost in plan(Run("gpu"), notebooks, "24GB").costs}

    assert names("06") == {"KLCF: checklists", "KLCF: truthfulness model"}
    assert names("06") < names("07") < names("10")
    assert all(name.startswith("Own files") for name in names("11"))


def test_a_user_s_method_is_planned_if_it_has_stages_and_named_if_not(tmp_path):
    head = "from factlab import Method\nfrom factlab.planning.stages import Generation, Stage\n"
    stages = ", stages=lambda run: [Stage('votes', [Generation(None, 100, 50, 20)])]"
    for name, more in {"silent": "", "voting": stages}.items():
        (tmp_path / f"{name}.py").write_text(f"{head}METHOD = Method(name='{name}', experiment=dict{more})")
    run = Run("smoke", {f"methods.{name}": str(tmp_path / f"{name}.py") for name in ("silent", "voting")})
    found = plan(run, "10", "cpu:8GB")
    assert found.left_out == ["silent"] and found.costs[-1].stage.name == "voting: votes"


def test_a_sweep_shows_its_largest_run(capsys):
    main(["--plan", "--profile", "gpu", "--hardware", "24GB", "08", "--sweep", "knowrl.training.lora_rank=[8,256,16]"])
    assert "3 runs. The one that needs the most memory has knowrl.training.lora_rank=256" in capsys.readouterr().out


@pytest.mark.parametrize("text", ["", "80", "0GB", "0x80GB", "8x", "cpu:2x8GB", "-1GB", "A100"])
def test_hardware_that_cannot_be_read(text):
    with pytest.raises(ValueError, match="write it as 24GB"):
        Hardware.named(text)


def test_other_hardware_is_for_plans_only():
    assert Hardware.named("8 x 80 gb")[:3] == ("cuda", 80 * GB, 8)
    with pytest.raises(SystemExit, match="goes with --plan"):
        main(["--hardware", "24GB"])


@pytest.mark.parametrize("name", [name for name in ARCHITECTURES if "vision" not in name])
def test_a_configuration_gives_the_model_s_own_count(name):
    model = tiny(name)
    assert measure(model.config).parameters == model.num_parameters()


def test_the_world_s_shape_is_that_of_its_model():
    [folder] = home().glob("data/models/base-model-*")
    real, ours = shape_of(str(folder)), world_shape(Run().profile.pretraining)
    assert (ours.linear, ours.edges, ours.cached) == (real.linear, real.edges, real.cached)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name in KNOWN["models"] if re.match("HuggingFaceTB|MoritzLaurer|cross-encoder|.*all-Mini", name)]
)
def test_the_table_agrees_with_the_hub(name):
    ours, theirs = shape_of(name), measure(configuration(name))
    assert ours[:-1] == pytest.approx(theirs[:-1], rel=0.01)


def test_the_world_s_checks_load_neither_pytorch_nor_transformers(tmp_path):
    code = (
        "import sys; from factlab import Run, runner\n"
        "run, stems = Run(out='run'), ['10_benchmarks']\n"
        "runner.preflight.check(run, list(run.profile.registered), list(runner._stages(run, stems)))\n"
        "sys.exit(bool({'torch', 'transformers'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0
