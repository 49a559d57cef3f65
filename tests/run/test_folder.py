"""A run's folder: who may write there, and what becomes of earlier results."""

import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

from factlab import KnowledgeBase, Run, compare_results, list_results, open_results
from factlab.cli import main
from factlab.data.benchmarks import BENCHMARKS
from factlab.methods import knowrl
from factlab.publishing import publish

FORMAT_1 = Path(__file__).with_name("format_1")


def record(run, table="mine", seeds=(1,), keep=False, **hits):
    parts = [
        run.scores(method, "set", ({"id": n, "right": int(n < count)} for n in range(20))).assign(seed=seed)
        for method, count in hits.items()
        for seed in seeds
    ]
    return run.record({table: pd.concat(parts)}, keep)


def contents(folder):
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def means(report, table="mine"):
    return report.tables[table].groupby(["method", "seed"]).right.sum().to_dict()


@pytest.mark.parametrize("name", ["summary.csv", "judges.csv", "figures/a.png", "notebooks/01_data.ipynb", "own/x"])
@pytest.mark.parametrize("option", ["--out", "--store"])
def test_a_folder_of_other_files_is_refused_and_left_alone(tmp_path, name, option):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(SystemExit, match="files that factlab did not write"):
        main(["01", "--profile", "smoke", option, str(tmp_path)])
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / name]


def test_results_of_other_settings_move_aside_whole_and_come_back(tmp_path):
    record(Run("smoke", out=tmp_path), a=5, b=8).export()
    first = contents(tmp_path)
    record(Run("smoke", {"seed": 3}, out=tmp_path), a=15)

    listed = list_results(tmp_path)
    assert list(listed["differs in"]) == ["", "seed=0"]
    aside = Path(listed.folder[1])
    assert contents(aside) == first and not (tmp_path / "figures").exists()
    assert set(pd.read_csv(tmp_path / "summary.csv").method) == {"a"}
    assert compare_results(tmp_path, aside)["first minus second"].item().startswith("+0.500")

    assert means(Run("smoke", out=tmp_path).report()) == {("a", 1): 5, ("b", 1): 8}
    assert first.items() <= contents(tmp_path).items() and list(list_results(tmp_path)["differs in"]) == ["", "seed=3"]


@pytest.mark.parametrize("moves", range(8))
def test_a_kill_while_results_move_loses_and_mixes_nothing(tmp_path, monkeypatch, moves):
    ours, theirs = Run("smoke", out=tmp_path), Run("smoke", {"seed": 3}, out=tmp_path)
    record(ours, a=5)
    record(theirs, b=9)
    left, replace = [True] * moves, Path.replace
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr(Path, "replace", lambda *paths: left.pop() and replace(*paths))
        ours.report()
    for run in random.Random(moves).sample([ours, theirs], 2):
        assert means(run.report()) == ({("a", 1): 5} if run is ours else {("b", 1): 9})


@pytest.mark.parametrize("changes", ["questions", "corpus", "data folder", "model"])
def test_results_from_changed_files_are_never_mixed(tmp_path, changes):
    paths = {
        "questions": tmp_path / "questions.csv",
        "corpus": tmp_path / "docs" / "a.txt",
        "data folder": tmp_path / "data" / BENCHMARKS["2wiki-train"].files.replace("*", "x"),
        "model": tmp_path / "model" / "model.safetensors",
    }
    for path in paths.values():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("old")
    files = {"benchmarks": {"one_hop_test": str(paths["questions"]), "corpus": [str(tmp_path / "docs")]}}

    def run():
        return Run("small", files | {"model": str(tmp_path / "model")}, tmp_path / "data", tmp_path / "run")

    record(run(), a=5)
    assert set(record(run(), b=5).tables["mine"].method) == {"a", "b"}
    paths[changes].write_text("new")
    assert set(record(run(), c=5).tables["mine"].method) == {"c"}


def test_a_shorter_run_adds_to_a_full_one(tmp_path):
    record(Run("smoke", out=tmp_path, full=True), seeds=(1, 2), a=5, b=6)
    report = record(Run("smoke", out=tmp_path), a=5, c=7)
    assert means(report) == {("a", 1): 5, ("a", 2): 5, ("b", 1): 6, ("b", 2): 6, ("c", 1): 7}
    assert not (tmp_path / "earlier").exists()


def test_a_method_changed_in_a_cell_replaces_all_its_rows_and_its_figure(tmp_path):
    run = Run("smoke", out=tmp_path)
    before = record(run, seeds=(1, 2), a=5, b=6)
    drawn = before.figure("mine").png
    assert means(record(run, a=9)) == {("a", 1): 9, ("b", 1): 6, ("b", 2): 6}
    assert (tmp_path / "figures" / "mine.png").read_bytes() != drawn
    assert means(open_results(list_results(tmp_path).folder[1])) == means(before)
    assert means(record(run, seeds=(1, 2), keep=True, a=5)) == {("a", 1): 9, ("b", 1): 6, ("b", 2): 6}


def test_an_item_that_had_failed_gets_its_score_on_the_next_run(tmp_path):
    run, rest = Run("smoke", out=tmp_path), {"id": 1, "right": 1, "unscored": 0}
    run.record({"mine": run.scores("a", "set", [{"id": 0, "unscored": 1}, rest])})
    report = run.record({"mine": run.scores("a", "set", [rest | {"id": 0}, rest])}, keep=True)
    assert means(report) == {("a", 1): 2} and not (tmp_path / "earlier").exists()


def test_an_input_among_the_results_is_refused(tmp_path):
    record(Run("smoke", out=tmp_path), a=1)
    (tmp_path / "own" / "adapter").mkdir(parents=True)
    with pytest.raises(ValueError, match="among the results"):
        Run("small", {"model.adapters": [str(tmp_path / "own" / "adapter")], "model.path": "a/b"}, out=tmp_path)


def test_a_run_inside_its_own_corpus_is_refused(tmp_path):
    with pytest.raises(ValueError, match="would be read with its documents"):
        Run("small", {"benchmarks.corpus": [str(tmp_path)]}, out=tmp_path / "run")


def test_a_damaged_table_is_named(tmp_path):
    record(run := Run("smoke", out=tmp_path), a=1)
    (tmp_path / "records" / "mine.csv.gz").write_text("oops")
    with pytest.raises(ValueError, match=r"mine\.csv\.gz is damaged.*delete"):
        run.report()


@pytest.mark.parametrize(("profile", "overrides"), [("smoke", {}), ("world", {"world.seed": 7})])
def test_only_a_real_profile_with_its_own_settings_is_published(tmp_path, profile, overrides):
    record(Run(profile, overrides, out=tmp_path / "run"), a=1)
    (tmp_path / "run_all.sh").touch()
    with pytest.raises(ValueError, match="only"):
        publish(tmp_path / "run", tmp_path)
    assert not (tmp_path / "data").exists()


def test_a_run_of_the_first_release_opens_whole(tmp_path, monkeypatch):
    out = Path(shutil.copytree(FORMAT_1, tmp_path / "run"))
    order = ["paper", "method", "dataset", "metric"]
    written, opened = (
        table.sort_values(order, ignore_index=True)
        for table in (pd.read_csv(out / "summary.csv"), open_results(out).summary)
    )
    pd.testing.assert_frame_equal(opened, written, rtol=1e-4, check_dtype=False)
    assert list(open_results(out).claims.verdict) == list(pd.read_csv(out / "claims.csv").verdict)
    [index] = out.glob("store/knowledge-*/kb")
    run = Run("smoke", out=out)
    assert len(KnowledgeBase.open(index)) == len(list(run.world.corpus()))

    monkeypatch.setattr("factlab.world.base_model.train", None)
    monkeypatch.setattr(Run, "engine", None)  # so its model and its samples must be found
    old = open_results(out).tables["knowrl"].query("method == 'base'")
    new = run.record({"knowrl": knowrl.evaluate(run, {"base": run.base_model})}).tables["knowrl"]
    pd.testing.assert_frame_equal(new, old)
    kept = {name: data for name, data in contents(FORMAT_1).items() if not name.startswith("store")}
    assert contents(Path(list_results(out).folder[1])) == kept
