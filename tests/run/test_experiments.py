import pandas as pd
import pytest

from factlab import KnowledgeBase, Run, load_profile
from factlab.core.failures import TooManyFailures
from factlab.core.identity import digest
from factlab.core.settings import find_all
from factlab.data.tasks import main_set
from factlab.engines.settings import Server
from factlab.methods import checkrlm, klcf, knowrl, recrit
from factlab.methods.klcf.evaluation import _by_truth
from factlab.methods.klcf.experiment import RECIPES
from factlab.methods.knowrl.training import grade_answers, warm_start_lessons
from factlab.profiles.combined.experiment import _on_its_own
from factlab.profiles.combined.training import reward_of
from factlab.report.curves import training_log
from factlab.training.checks import trainer_config
from factlab.training.settings import TrainSettings


def test_a_setting_rebuilds_only_the_stages_that_depend_on_it(smoke, fresh):
    other = fresh({"knowrl.reward.refusal": 0})
    assert other.base_model == smoke.base_model
    assert knowrl.trained_model(other) != knowrl.trained_model(smoke) == knowrl.trained_model(fresh())


def test_a_changed_run_finds_the_stages_of_one_opened_with_those_settings():
    overrides = {"world.seed": 2, "knowrl.reward.refusal": 0}
    assert digest(Run().changed(overrides).profile) == digest(Run("world", overrides).profile)


def test_changed_settings_are_printed():
    assert repr(Run("world", {"knowrl.reward.refusal": 0})).endswith("\nchanged: knowrl.reward.refusal = 0.0")
    assert "changed" not in repr(Run("world"))


def test_a_changed_corpus_file_gives_a_new_index(tmp_path):
    corpus = tmp_path / "docs.jsonl"
    for text in ("Old text.", "New text."):
        corpus.write_text(f'{{"text": "{text}"}}')
        assert Run("small", {"benchmarks.corpus": [str(corpus)]}, out=tmp_path / "run").kb[0].text == text


def test_a_second_run_loads_no_model(smoke, fresh, monkeypatch):
    first = checkrlm.METHOD.experiment(smoke)["checkrlm"]
    monkeypatch.setattr(Run, "engine", None)
    assert checkrlm.METHOD.experiment(fresh())["checkrlm"].equals(first)


def test_replicates_differ_in_their_world(fresh):
    runs = fresh(full=True).replicates()
    assert [run.seed for run in runs] == [1, 2, 3]
    assert len({str(run.world.truth) for run in runs}) == 3


def test_klcf_trains_without_retrieval_and_the_factscore_reward_does_not(fresh, monkeypatch):
    run, searches = fresh({"klcf.training.steps": 3}), []
    klcf.offline.checklists(run)
    search = KnowledgeBase.search
    monkeypatch.setattr(KnowledgeBase, "search", lambda *args: searches.append(args) or search(*args))
    assert len(training_log(klcf.trained_model(run, "klcf"))) == 3 and not searches
    klcf.trained_model(run, "grpo_factscore")
    assert len(searches) == 3


def test_klcf_s_online_stage_gets_what_the_offline_one_saved(fresh):
    run = fresh({"klcf.timed_answers": 7})
    usual = klcf.offline.load(run)
    mine = {klcf.offline.queries(run, "train")[0].id: ["My own fact."]}, run.base_model
    klcf.offline.save(run, *mine)
    assert klcf.offline.load(fresh({"klcf.timed_answers": 7})) == mine != usual
    assert klcf.offline.load(fresh({"klcf.timed_answers": 9})) == usual
    assert [row["checklist"] for row in klcf.training_rows(run, mine[0])] == [["My own fact."]]


def test_every_method_runs_and_a_shorter_run_then_takes_nothing_away(fresh, monkeypatch):
    monkeypatch.setattr("factlab.run.SEEDS_IN_FULL", 1)
    whole = fresh(full=True).complete()
    assert set(whole.tables["klcf"].method) == {*RECIPES, "cove"}
    assert whole.tables["judge_errors"].method.nunique() == 13
    untested = set(whole.claims.claim[whole.claims.verdict == "not_tested"])
    assert untested - {"C10"} == {"C7", "C11", "C12", "K8"}  # the smoke model may fix no hop
    pd.testing.assert_frame_equal(fresh().complete("knowrl", "klcf").summary, whole.summary)
    assert not (fresh().out / "earlier").exists()


def test_a_failing_grader_stops_every_comparison(fresh, server):
    server.reply = lambda request: "nonsense"
    run = fresh({"judges.grader": {"kind": "llm", "model": {"url": server.url, "model": "m"}}})
    asked = main_set(run.tasks.one_hop("test"))[:10]
    with pytest.raises(TooManyFailures):
        grade_answers(run, asked, ["Loxport"] * 10)
    assert grade_answers(run, asked[:2], ["", None]) == ["no_answer", None]


@pytest.mark.parametrize(
    ("evaluate", "metric", "failure"),
    [
        (knowrl.evaluate, "incorrect", "unscored"),
        (klcf.evaluate, "precision", "unscored"),
        (recrit.evaluate, "critic", "unscored"),
    ],
)
def test_a_failed_request_is_unscored_and_counted(fresh, server, evaluate, metric, failure, warns):
    server.reply = lambda request: (
        (500, "down") if len(server.requests) == 1 else "<think>So.</think><answer>No.</answer>"
    )
    model = Server(url=server.url, model=metric, retries=0, concurrency=1)
    with warns(r"1 of \d+ requests failed"):
        scores = evaluate(fresh(), {"mine": model}, main_only=True)
    assert scores[failure].sum() == scores[metric].isna().sum() == 1


def test_a_failed_request_in_checkrlm_is_no_wrong_answer(fresh, server):
    server.reply = lambda request: (500, "down") if len(server.requests) == 1 else "[]"
    checker = Server(url=server.url, model="flaky", retries=0, concurrency=1)
    scores = checkrlm.evaluate(fresh(), {"mine": checkrlm.Setup("checkrlm", checker)}, main_only=True)
    assert scores.failed.sum() == scores.em.isna().sum() == 1


def test_unreadable_claim_lists_stop_the_run_with_the_reply(fresh, server):
    server.reply = lambda request: "Sure! Here are the claims"
    setup = checkrlm.Setup("checkrlm", Server(url=server.url, model="chatty"))
    with pytest.raises(TooManyFailures, match=r"claim lists are unreadable.*Sure! Here are the claims"):
        checkrlm.evaluate(fresh(), {"mine": setup})


def test_a_loop_of_one_s_own_is_stored_under_its_code(fresh):
    def answering(text):
        async def loop(inquiry):
            inquiry.trace.answer = text

        return checkrlm.Setup(loop)

    run = fresh()
    questions = main_set(checkrlm.test_sets(run))[:1]
    assert [checkrlm.traces(run, answering(text), questions)[0].answer for text in "ab"] == ["a", "b"]


def test_the_head_to_head_s_baseline_is_each_task_s_own_starting_model(fresh):
    run = fresh({"recrit.warm_start": {"steps": 4, "learning_rate": 3e-2}})
    [pushback] = [table for table in _on_its_own(run, "base", None) if "critic" in table]
    assert pushback.equals(recrit.evaluate(run, {"base": recrit.starting_model(run)}, main_only=True))
    assert not pushback.equals(recrit.evaluate(run, {"base": run.base_model}, main_only=True))


def test_the_combined_reward_pays_nothing_for_reasoning(smoke):
    columns = {"question": ["Who?"] * 2, "answers": [["Ala"]] * 2, "topic": [""] * 2, "checklist": [[]] * 2}
    replies = ["<think>So.</think><answer>Ala</answer>"] * 2
    assert reward_of(smoke)(replies, task=["checkrlm", "knowrl"], turns=[[], []], **columns) == [0, 3]


def test_judges_err_at_the_rate_asked_for(smoke):
    judges, questions = smoke.changed({"judge_errors": 0.2}).judges, [str(number) for number in range(1000)]
    assert judges.grade(questions, ["red"] * 1000, ["red"] * 1000).count("incorrect") == pytest.approx(200, abs=40)
    assert set(judges.grade(questions, ["red"] * 1000, ["I don't know"] * 1000)) == {"not_attempted"}
    assert sum(verdict.support for verdict in judges.verify(questions, [[]] * 1000)) == pytest.approx(200, abs=40)


def test_a_win_judge_adds_the_win_rate(fresh, server):
    server.reply = lambda request: "first"
    run = fresh({"klcf.win_judge.model": {"url": server.url, "model": "m"}})
    assert klcf.evaluate(run, {"klcf": klcf.trained_model(run)}).win_rate.mean() == 0.5


def test_a_truth_about_someone_else_is_not_supported(smoke):
    first, second = (smoke.world.facts(name)[0] for name in smoke.world.entities("person", "test")[:2])
    scores = _by_truth(smoke.world, f"{first.say()} {second.say()} Nonsense.", first.subject, 6)
    assert scores["precision"] == pytest.approx(1 / 3)


@pytest.mark.parametrize("seed", range(5))
def test_even_a_short_warm_start_both_declines_and_answers(fresh, seed):
    run = fresh({"seed": seed, "knowrl.warm_start": {"steps": 2, "batch": 5, "learning_rate": 1e-3}})
    declines = ["I don't know" in reply for _, reply in warm_start_lessons(run)]
    assert any(declines) and not all(declines)


def test_the_paper_profile_builds_every_trainer_s_configuration(tmp_path):
    profile = load_profile("paper")
    assert len([trainer_config(each, tmp_path) for each in find_all(TrainSettings, profile)]) == 11
    config = trainer_config(profile.knowrl.training, tmp_path)
    assert (config.per_device_train_batch_size, config.generation_batch_size, config.num_generations) == (20, 80, 10)
    assert config.use_vllm and recrit.starting_model(Run("paper")).name == "Qwen3.5-4B"
    assert len(Run("paper").tasks.credits()) > 15
