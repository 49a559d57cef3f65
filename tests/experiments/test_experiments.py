import pytest

from factlab import KnowledgeBase, Run
from factlab.core.failures import TooManyFailures
from factlab.core.identity import digest
from factlab.core.files import read_json
from factlab.data.tasks import main
from factlab.experiments import checkrlm, combined, klcf, klcf_offline, klcf_training, knowrl, recrit, recrit_training
from factlab.report.ledger import ledger


def changed(run, overrides=None, **options):
    return Run("smoke", overrides, out=run.out, **options)


def test_a_setting_rebuilds_only_the_stages_that_depend_on_it(smoke):
    other = changed(smoke, {"knowrl.reward.refusal": 0})
    assert other.base_model == smoke.base_model
    assert knowrl.trained_model(other) != knowrl.trained_model(smoke) == knowrl.trained_model(changed(smoke))


def test_a_changed_run_finds_the_stages_of_one_opened_with_those_settings():
    overrides = {"world.seed": 2, "knowrl.reward.refusal": 0}
    assert digest(Run().changed(overrides).profile) == digest(Run("world", overrides).profile)


def test_a_changed_corpus_file_gives_a_new_index(tmp_path):
    corpus = tmp_path / "docs.jsonl"
    for text in ("Old text.", "New text."):
        corpus.write_text(f'{{"text": "{text}"}}')
        assert Run("small", {"benchmarks.corpus": [str(corpus)]}, out=tmp_path).kb[0].text == text


def test_a_second_run_loads_no_model(smoke, monkeypatch):
    first = checkrlm.tables(smoke)["checkrlm"]
    monkeypatch.setattr(Run, "engine", None)
    assert checkrlm.tables(changed(smoke))["checkrlm"].equals(first)


def test_replicates_differ_in_their_world(smoke):
    runs = changed(smoke, full=True).replicates()
    assert [run.seed for run in runs] == [1, 2, 3]
    assert len({str(run.world.truth) for run in runs}) == 3


def test_klcf_trains_without_retrieval_and_the_factscore_reward_does_not(smoke, monkeypatch):
    run, searches = changed(smoke, {"klcf.training.steps": 3}), []
    klcf_offline.checklists(run)
    search = KnowledgeBase.search
    monkeypatch.setattr(KnowledgeBase, "search", lambda *args: searches.append(args) or search(*args))
    model = klcf_training.trained_model(run, "klcf")
    assert len(read_json(run.store.root / model.path / "log.json")) == 3 and not searches
    klcf_training.trained_model(run, "grpo_factscore")
    assert len(searches) == 3


def test_every_method_runs_and_every_claim_that_the_world_can_test_gets_a_verdict(smoke, monkeypatch):
    monkeypatch.setattr("factlab.experiments.run.SEEDS_IN_FULL", 1)
    run = changed(smoke, full=True)
    tables = {
        name: table for each in (checkrlm, klcf, knowrl, recrit, combined) for name, table in each.tables(run).items()
    }
    assert (
        set(tables["klcf"].method) == {*klcf_training.RECIPES, "cove"} and len(set(tables["judge_errors"].method)) == 13
    )
    claims = ledger(tables, "smoke")
    assert set(claims.claim[claims.verdict == "not_tested"]) - {"C10"} == {"C7", "C11", "C12", "K8"}  # it fixes no hop


def test_a_failing_grader_stops_every_comparison(smoke, server):
    server.reply = lambda request: "nonsense"
    run = changed(smoke, {"judges.grader": {"kind": "llm", "model": {"url": server.url, "model": "m"}}})
    asked = main(run.tasks.one_hop("test"))[:10]
    with pytest.raises(TooManyFailures):
        knowrl.graded(run, asked, ["Loxport"] * 10)
    assert knowrl.graded(run, asked[:2], ["", None]) == ["no_answer"] * 2


def test_the_head_to_head_s_baseline_is_each_task_s_own_starting_model(smoke):
    run = changed(smoke, {"recrit.warm_start": {"steps": 4, "learning_rate": 3e-2}})
    [pushback] = [table for table in combined._on_its_own(run, "base", None) if "critic" in table]
    assert pushback.equals(recrit.scores(run, "base", recrit_training.starting_model(run)))
    assert not pushback.equals(recrit.scores(run, "base", run.base_model))


def test_the_combined_reward_pays_nothing_for_reasoning(smoke):
    columns = {"question": ["Who?"] * 2, "answers": [["Ala"]] * 2, "topic": [""] * 2, "checklist": [[]] * 2}
    replies = ["<think>So.</think><answer>Ala</answer>"] * 2
    assert combined.reward_of(smoke)(replies, task=["checkrlm", "knowrl"], turns=[[], []], **columns) == [0, 3]


def test_judges_err_at_the_rate_asked_for(smoke):
    judges, questions = smoke.changed({"judge_errors": 0.2}).judges, [str(number) for number in range(1000)]
    assert judges.grade(questions, ["red"] * 1000, ["red"] * 1000).count("incorrect") == pytest.approx(200, abs=40)
    assert set(judges.grade(questions, ["red"] * 1000, ["I don't know"] * 1000)) == {"not_attempted"}
    assert sum(verdict.support for verdict in judges.verify(questions, [[]] * 1000)) == pytest.approx(200, abs=40)


def test_a_win_judge_adds_the_win_rate(smoke, server):
    server.reply = lambda request: "first"
    run = changed(smoke, {"klcf.win_judge.model": {"url": server.url, "model": "m"}})
    assert klcf.scores(run, "klcf", "people", klcf_offline.queries(run, "test")).win_rate.mean() == 0.5


def test_a_truth_about_someone_else_is_not_supported(smoke):
    first, second = (smoke.world.facts(name)[0] for name in smoke.world.entities("person", "test")[:2])
    scores = klcf._by_truth(smoke.world, f"{first.say()} {second.say()} Nonsense.", first.subject, 6)
    assert scores["precision"] == pytest.approx(1 / 3)


def test_a_warm_start_and_lora_stack_their_adapters(smoke):
    lora = {"steps": 2, "learning_rate": 1e-3, "lora_rank": 2}
    run = changed(smoke, {"knowrl.warm_start": lora, "knowrl.training.lora_rank": 2})
    model = knowrl.trained_model(run)
    assert (model.path, len(model.adapters)) == (smoke.base_model.path, 2)
    assert len(knowrl.scores(run, "knowrl", model)) == 30
