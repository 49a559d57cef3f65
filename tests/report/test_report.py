import pandas as pd
import pytest

from factlab.core.paths import home
from factlab.report.export import write_for_papers
from factlab.report.figures.checkrlm import checkrlm
from factlab.report.intervals import Estimate
from factlab.report.ledger import ledger, rules, verdict
from factlab.report.publish import redraw
from factlab.report.report import Report, write_tables
from factlab.report.results import Results
from factlab.report.summary import truthfulness_summary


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


@pytest.fixture
def report(tmp_path):
    results = Results(tmp_path, {"name": "mine"})
    results.save({"checkrlm": scores("=SUM($A$1)", direct=20, rag=50, checkrlm=52, post_check=80)})
    return Report(results)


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


def test_a_claim_may_compare_gains_across_test_sets():
    sets = scores(rag=50, checkrlm=80).assign(dataset="2hop"), scores(rag=60, checkrlm=70).assign(dataset="my-1hop")
    found = ledger({"checkrlm": pd.concat(sets)}, "mine").set_index("claim")
    assert (found.effect["C4"], found.verdict["C4"]) == (pytest.approx(0.2), "reproduced")
    assert len(found) == len(rules()) == 45 and found.note["C12"].startswith("Needs checkers")


def test_text_stays_text_in_markdown_and_latex(tmp_path):
    write_for_papers(pd.DataFrame({"f1_score": ["5% | <b> $x$"]}, index=["my_model"]), "Title", tmp_path / "t")
    assert r"| my_model | 5% \| \<b> \$x\$ |" in (tmp_path / "t.md").read_text()
    assert r"my\_model & 5\% | <b> \$x\$" in (tmp_path / "t.tex").read_text()


def test_a_figure_shows_the_table_s_numbers(report):
    [axes] = checkrlm(report.tables["checkrlm"])
    assert [bar.get_width() for bar in axes.patches] == [0.2, 0.5, 0.52, 0.8]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["direct", "rag", "checkrlm", "post_check"]
    assert report.figure("checkrlm")._repr_png_().startswith(b"\x89PNG") and report.figure("knowrl") is None


def test_results_of_other_settings_are_not_mixed_in(report, tmp_path):
    Results(tmp_path, {"name": "mine", "seed": 2}).save({"knowrl": scores(base=1)})
    assert list(Results.open(tmp_path).load()) == ["knowrl"]


def test_auroc_counts_ties_as_a_half():
    claims = pd.DataFrame({"true": [1, 1, 0, 0], "score": [0.9, 0.4, 0.4, 0.1], "group": range(4), "seed": 1})
    assert truthfulness_summary(claims, ["seed"]).set_index("metric").value["auroc"] == 3.5 / 4


def test_the_published_tables_follow_from_the_published_records(tmp_path):
    published, copy = home() / "data" / "results", tmp_path / "data" / "results"
    copy.mkdir(parents=True)
    for folder in published.glob("*/"):
        (copy / folder.name).symlink_to(folder)
    redraw(tmp_path)
    for table in copy.glob("*.csv"):
        pd.testing.assert_frame_equal(pd.read_csv(table), pd.read_csv(published / table.name), rtol=1e-4)
    drawn, kept = ({path.relative_to(root) for path in root.glob("figures/**/*")} for root in (tmp_path, home()))
    assert drawn == kept
