import pandas as pd
import pytest

from factlab.archive import open_results
from factlab.core.paths import home
from factlab.methods.checkrlm.figures import checkrlm
from factlab.methods.klcf.truthfulness import truthfulness_summary
from factlab.publishing import redraw
from factlab.report.export import write_for_papers
from factlab.report.intervals import Estimate
from factlab.report.ledger import verdict
from factlab.report.report import write_tables
from factlab.report.results import Results


def scores(model="m", **hits):
    return pd.DataFrame(
        {
            "model": model,
            "method": method,
            "dataset": "NA",
            "seed": 1,
            "id": f"{n:03}",
            "group": f"{n:03}",
            "f1": float(n < count),
        }
        for method, count in hits.items()
        for n in range(100)
    )


def report_of(folder, **tables):
    Results(folder, {"name": "mine"}).save(tables)
    return open_results(folder, folder / "figures")


@pytest.fixture
def report(tmp_path):
    return report_of(tmp_path, checkrlm=scores("=SUM($A$1)", direct=20, rag=50, checkrlm=52, post_check=80))


def test_summary_and_claims(report, tmp_path):
    write_tables([report], tmp_path)
    summary = pd.read_csv(tmp_path / "summary.csv", keep_default_na=False)
    assert ",".join(summary) == "profile,paper,model,method,dataset,metric,value,low,high,n,seeds"
    assert summary.iloc[0].tolist()[:7] == ["mine", "checkrlm", "'=SUM($A$1)", "direct", "NA", "f1", 0.2]
    claims = pd.read_csv(tmp_path / "claims.csv", index_col="claim")
    assert claims.verdict[["C1", "C3", "K2"]].tolist() == ["unresolved", "contradicted", "not_tested"]
    assert claims.effect[["C1", "C3"]].tolist() == [0.02, -0.28]


@pytest.mark.parametrize(
    ("low", "high", "above", "same"),
    [
        (0.01, 0.02, "reproduced", "reproduced"),
        (0, 0.1, "unresolved", "unresolved"),
        (-0.2, -0.04, "contradicted", "contradicted"),
    ],
)
def test_verdicts(low, high, above, same):
    effect = Estimate((low + high) / 2, low, high, 100)
    assert (verdict(effect), verdict(effect, same=True)) == (above, same)


def test_a_claim_may_compare_gains_across_test_sets(tmp_path):
    sets = scores(rag=50, checkrlm=80).assign(dataset="2hop"), scores(rag=60, checkrlm=70).assign(dataset="my-1hop")
    found = report_of(tmp_path, checkrlm=pd.concat(sets)).claims.set_index("claim")
    assert (found.effect["C4"], found.verdict["C4"]) == (pytest.approx(0.2), "reproduced")
    assert len(found) == 45 and found.note["C12"].startswith("Needs checkers")


@pytest.mark.parametrize(("more", "effect"), [({}, -0.1), ({"checkrlm_before_dpo": 50}, 0.2)])
def test_a_trained_checker_is_compared_with_the_one_that_it_started_from(tmp_path, more, effect):
    found = report_of(tmp_path, checkrlm=scores(checkrlm=80, checkrlm_dpo=70, **more)).claims.set_index("claim")
    assert found.effect["C5"] == pytest.approx(effect)


def test_text_stays_text_in_markdown_and_latex(tmp_path):
    write_for_papers(pd.DataFrame({"f1_score": ["5% | <b> $x$"]}, index=["my_model"]), "Title", tmp_path / "t")
    assert r"| my_model | 5% \| \<b> \$x\$ |" in (tmp_path / "t.md").read_text()
    assert r"my\_model & 5\% | <b> \$x\$" in (tmp_path / "t.tex").read_text()


def test_a_figure_shows_the_table_s_numbers(report):
    [axes] = checkrlm(report.tables["checkrlm"])
    assert [bar.get_width() for bar in axes.patches] == [0.2, 0.5, 0.52, 0.8]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["direct", "rag", "checkrlm", "post_check"]
    assert report.figure("checkrlm")._repr_png_().startswith(b"\x89PNG") and "nothing to draw" in report.figure(
        "knowrl"
    )


def test_dollar_signs_in_a_long_name_stay_text_in_a_figure(tmp_path):
    name = "cost_$5_to_$10 " * 12
    report_of(tmp_path, mine=scores(name, **{"a_$_b_$^": 5}).assign(dataset=name)).figure("mine")
    assert (tmp_path / "figures" / "mine.pdf").exists()


def test_narrowing_twice_keeps_both_conditions_and_saves_no_figure(tmp_path):
    report = report_of(tmp_path, mine=pd.concat(scores(base=1, knowrl=2).assign(seed=seed) for seed in (1, 2, 3)))
    narrowed = report.only(seed=1).only(method="knowrl")
    assert narrowed.tables["mine"][["seed", "method"]].drop_duplicates().to_numpy().tolist() == [[1, "knowrl"]]
    narrowed.figure("mine")
    assert not (tmp_path / "figures").exists()


def test_a_finding_follows_the_scores(report):
    def said(method, other):
        return report.finding("checkrlm", method, other, {"f1": "F1"})

    assert "F1: 0.200 with direct and 0.500 with rag; a rise, +0.300" in said("rag", "direct")
    assert "a fall" in said("direct", "rag") and "no clear change" in said("checkrlm", "rag")


def test_a_table_shows_failures_that_were_not_asked_for(tmp_path):
    report = report_of(
        tmp_path, sound=scores(a=5).assign(unscored=0), flawed=scores(a=5).assign(unscored=[1] + [0] * 99)
    )
    assert "unscored" not in report.table("sound", ["f1"])
    assert report.table("flawed", ["f1"]).unscored.item().startswith("0.010")


def test_auroc_counts_ties_as_a_half():
    claims = pd.DataFrame({"true": [1, 1, 0, 0], "score": [0.9, 0.4, 0.4, 0.1], "group": range(4), "seed": 1})
    assert (
        truthfulness_summary(claims.assign(model="m", method="trained")).set_index("metric").value["auroc"] == 3.5 / 4
    )


def test_the_published_tables_follow_from_the_published_records(tmp_path):
    published, copy = home() / "data" / "results", tmp_path / "data" / "results"
    copy.mkdir(parents=True)
    (tmp_path / "run_all.sh").touch()
    for folder in published.glob("*/"):
        (copy / folder.name).symlink_to(folder)
    redraw(tmp_path)
    for table in copy.glob("*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(table), pd.read_csv(published / table.name), rtol=1e-4)
    drawn, kept = ({path.relative_to(root) for path in root.glob("figures/**/*")} for root in (tmp_path, home()))
    assert drawn == kept


def test_figures_are_not_drawn_over_a_user_s_own(tmp_path):
    (tmp_path / "figures").mkdir()
    (tmp_path / "figures" / "mine.png").touch()
    with pytest.raises(FileExistsError, match=r"mine\.png"):
        redraw(tmp_path)
