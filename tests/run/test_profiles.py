import subprocess
import sys

import pytest

from factlab import load_judges, load_profile
from factlab.config.loading import BUILT_IN
from factlab.config.overrides import parse_overrides


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_profiles_load(name):
    assert load_profile(name).name == name


def test_a_file_changes_only_what_it_names(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(
        "extends: small\nmodel: my/model\nknowrl:\n  training: {learning_rate: 3e-5}\n", encoding="utf-8-sig"
    )
    mine, small = load_profile(path), load_profile("small")
    assert (mine.name, mine.model.path, mine.knowrl.training.learning_rate) == ("mine", "my/model", 3e-5)
    assert (mine.knowrl.training.steps, mine.prompts) == (small.knowrl.training.steps, small.prompts)


def test_command_line_values_are_yaml():
    overrides = parse_overrides(["world.seed=7", "checkrlm.checker={url: 'http://localhost:8000/v1', model: big}"])
    profile = load_profile("world", overrides)
    assert (profile.world.seed, profile.checkrlm.checker.model) == (7, "big")


@pytest.mark.parametrize(
    ("source", "overrides", "message"),
    [
        ("wrld", {}, "did you mean 'world'"),
        ("world", {"knowrl.training.step": 3}, "knowrl.training: unknown key 'step'; did you mean 'steps'"),
        ("world", {"world.seed": "one"}, "world.seed: .*integer"),
        ("world", {"prompts.rag.user": "{question}"}, "must have the slots"),
        ("small", {"world.seed": 2}, "either world or benchmarks"),
        ("small", {"judges.grader.kind": "exact"}, "only the world's sentences"),
        ("world", "a: [", "not valid YAML"),
    ],
)
def test_mistakes_are_named(source, overrides, message):
    with pytest.raises(ValueError, match=message):
        load_profile(source, overrides)


def test_opening_a_run_does_not_wait_for_pytorch(tmp_path):
    code = "import sys, factlab; factlab.Run('small', out='run').judges.identity; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == 0


def test_a_key_given_twice_is_an_error(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: world\nknowrl: {questions: 5}\nseed: 1\nknowrl: {screen: 2}\n")
    with pytest.raises(ValueError, match=r"line 4.*'knowrl' is given twice"):
        load_profile(tmp_path / "mine.yaml")


@pytest.mark.parametrize("text", ["You are the #1 expert", "Note: be brief", "* list", "@home", "50% sure", "10:30"])
def test_text_on_the_command_line_is_kept_whole(text):
    overrides = parse_overrides([f"prompts.answer.system={text}"])
    assert load_profile("world", overrides).prompts.answer.system == text


@pytest.mark.parametrize("change", ["changed", "model_copy"])
def test_a_typo_in_a_variant_is_an_error(change):
    reward, typo = load_profile().knowrl.reward, {"fact_wieght": 0}
    with pytest.raises(ValueError, match="did you mean 'fact_weight'"):
        reward.changed(typo) if change == "changed" else reward.model_copy(update=typo)


def test_a_cache_may_be_named_from_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    load_judges("world", {"judges.grader.kind": "rules"}, cache="~/x").grade(["Who?"], ["Ala"], ["Ala"])
    assert (tmp_path / "x").is_file()
