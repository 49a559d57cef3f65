"""A run on a user's own questions and documents."""

import re

import pandas as pd
import pytest
import torch

from factlab import Run, load_profile
from factlab.core.paths import bundled
from factlab.data.tasks import BenchmarkSettings, BenchmarkTasks, main_set
from factlab.methods.knowrl.training import guesses, prompt_for, warm_start_lessons
from factlab.profiles import own

EXAMPLES = bundled() / "data" / "examples"
QUESTIONS = pd.read_csv(EXAMPLES / "questions.csv", dtype=str, keep_default_na=False)


@pytest.fixture
def on_files(tiny_model, tmp_path):
    def run(**overrides):
        files = {"own.questions": str(EXAMPLES / "questions.csv"), "own.corpus": str(EXAMPLES / "docs")}
        light = {"model": tiny_model.path, "checkrlm.checker": None, "prompts": load_profile().prompts.model_dump()}
        light["judges"] = {"verifier": {"model": tiny_model.path, "second_model": None}}
        return own.run_on_files(Run("small", files | light | overrides, out=tmp_path / "run"))

    return run


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"own.questions": "nowhere.csv"}, "no file nowhere.csv"),
        ({"own.questions": str(EXAMPLES / "docs" / "tom_reyl.md")}, "cannot read"),
        ({"checkrlm.checker": str(EXAMPLES)}, "cannot be loaded"),
        ({"knowrl.training.max_tokens": 2000}, "reads 1024 tokens"),
        ({"knowrl.training.trl": {"bata": 1}}, "bata"),
        ({"knowrl.training.report_to": "wandb"}, "wandb"),
        ({"launch.processes": 5}, "5 processes"),
        ({"own.corpus": None}, "both questions and corpus"),
    ],
)
def test_a_fault_is_found_before_any_work(on_files, tmp_path, overrides, message):
    with pytest.raises((ValueError, OSError, RuntimeError), match=message):
        on_files(**overrides)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("rows", [1, 12])
def test_too_few_questions_are_refused(on_files, tmp_path, rows):
    QUESTIONS[:rows].to_csv(tmp_path / "few.csv", index=False)
    with pytest.raises(ValueError, match="too few questions"):
        on_files(**{"own.questions": str(tmp_path / "few.csv")})


def test_a_corpus_that_can_teach_the_checker_nothing_is_refused(on_files, tmp_path):
    (tmp_path / "empty.txt").write_text("ok")
    with pytest.raises(ValueError, match="nothing to learn"):
        on_files(**{"own.corpus": str(tmp_path / "empty.txt")})


def test_sound_files_pass_and_a_dead_server_does_not(on_files, server):
    checker = {"checkrlm.checker": {"url": server.url, "model": "m", "retries": 0}}
    assert on_files(**checker).kb.search(["Ilse Varga"], 1)[0][0].file == "ilse_varga.md"
    server.reply = lambda request: (404, "no such model")
    with pytest.raises(ValueError, match=r"does not answer.*no such model"):
        on_files(**checker)


def test_the_examples_are_found_from_any_folder_and_only_tested_topics_are_held_out(on_files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tasks = on_files(**{"own.questions": "data/examples/questions.csv", "own.corpus": "data/examples/docs"}).tasks
    train, test = ({question.topic for question in main_set(tasks.one_hop(split))} for split in ("train", "test"))
    assert set(tasks.tested_titles()) == test and train and not train & test


def test_a_user_s_setting_wins_over_the_profile_s_changes_for_own_files(on_files):
    usual, mine = on_files().profile.knowrl, on_files(**{"knowrl.training.steps": 40}).profile.knowrl
    assert usual.training.steps != 40 and mine == usual.changed({"training.steps": 40})


def test_lessons_from_own_answers_decline_just_where_the_model_was_wrong(fresh):
    run = fresh({"knowrl.lessons": "own"})
    declined = {prompt[-1]["content"] for prompt, reply in warm_start_lessons(run) if "I don't know" in reply}
    wrong = {prompt_for(run, question)[-1]["content"] for question, _, grade in guesses(run) if grade != "correct"}
    assert declined == wrong and 0 < len(wrong) < len(guesses(run))


def test_a_file_s_name_changes_nothing(tmp_path):
    def read(name):
        QUESTIONS.to_csv(path := str(tmp_path / name), index=False)
        settings = BenchmarkSettings(corpus=[path], multi_hop=[path], one_hop_train=path, one_hop_test=path)
        return main_set(BenchmarkTasks(settings, None).one_hop("test"))

    assert read("2wiki_mine.csv") == read("mine.csv") != []


def test_the_exported_adapter_works_as_its_card_says(fresh, monkeypatch, warns):
    lora = {"steps": 2, "learning_rate": 1e-2, "lora_rank": 2}
    run = own.run_on_files(fresh({"knowrl.warm_start": lora, "knowrl.training": lora}))
    monkeypatch.setattr("factlab.profiles.own.comparison.KNOWS_TOO_FEW", 0.5)  # above the smoke model's share
    with warns("learn little here but to decline"):
        model = own.trained_model(run)
    report = own.compare(run, model)
    card = (own.export(run, model) / "README.md").read_text()
    assert len(model.adapters) == 2 and report.table("comparison").incorrect.iloc[-1] in card
    assert "but to decline" in (run.out / "warnings.csv").read_text()
    assert {*own.RATES, *own.FAILURES} == set(pd.read_csv(run.out / "comparison.csv").metric)

    monkeypatch.chdir(run.out)
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1], names := {})
    assert names["messages"] == run.profile.prompts.answer.messages(question="Who wrote Hamlet?")
    ids = torch.tensor([[300, 400, 500]])
    models = model.load(), names["model"], run.base_model.load()
    ours, plain, base = (each(ids.to(each.device)).logits.cpu() for each in models)
    assert (ours - plain).abs().max() < 1e-3 < (ours - base).abs().max()
