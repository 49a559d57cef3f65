import json

import numpy as np
import pandas as pd
import pytest

from factlab.core.failures import Unscored
from factlab.judges.base import Answered, Verdict
from factlab.judges.nli import Calibration
from factlab.report.agreement import COLUMNS, agreement_table, speed_table
from factlab.report.fact_matching import match_facts
from factlab.report.fitting import fit_calibration
from factlab.report.flagging import AnyUnsupportedClaim
from factlab.report.judge_records import ContainmentGrader, judge_records, reference_judges
from factlab.report.plotting import panels, reliability


def records(judge, task, outcomes):
    shared = {"judge": judge, "task": task, "dataset": "toy", "seconds": 0.5, "unscored": False}
    return [{**shared, "id": str(row), "group": str(row), **outcome} for row, outcome in enumerate(outcomes)]


def values(table, judge):
    return table[table["judge"] == judge].set_index("metric")["value"].to_dict()


def test_verifier_metrics_by_hand():
    rows = [("supported", "supported", 0.9), ("supported", "unknown", 0.2), ("refuted", "refuted", 0.0)]
    rows += [("unknown", "unknown", 0.1), ("unknown", "refuted", 0.1), ("unknown", "supported", 0.5)]
    outcomes = [{"human": human, "output": output, "support": support} for human, output, support in rows]
    ours = records("ours", "verify", [*outcomes, {"unscored": True}])
    table = agreement_table(ours)
    assert list(table) == COLUMNS
    assert values(table, "ours") == pytest.approx(
        {
            "balanced_accuracy": (1 / 2 + 3 / 4) / 2,
            "agreement": 4 / 6,
            "sensitivity": 1 / 2,
            "specificity": 3 / 4,
            "brier": (0.01 + 0.64 + 0.01 + 0.01 + 0.25) / 6,
            "refuted_recall": 1,
            "refuted_precision": 1 / 2,
            "auroc": 7 / 8,
            "unscored": 1,
            "items_per_second": 2,
        }
    )
    assert speed_table(table)[["value", "items_per_second"]].to_numpy().tolist() == [[0.625, 2]]
    [axes], scored = panels(1, ""), pd.DataFrame(ours).query("not unscored")
    reliability(axes, scored["support"], scored["human"] == "supported", "ours", "black", bins=2)
    assert axes.lines[1].get_xydata() == pytest.approx(np.array([[0.1, 1 / 4], [0.7, 1 / 2]]))


def test_flagging_metrics_by_hand():
    rows = [("flagged", "flagged", 5, 2, 1), ("flagged", "clean", 4, 0, 0), ("clean", "flagged", 6, 3, 1)]
    rows += [("clean", "clean", 4, 0, 0), ("clean", "flagged", 10, 1, 0)]
    ours = [dict(zip(("human", "output", "claims", "unsupported", "refuted"), row, strict=True)) for row in rows]
    baseline = [row | {"output": "flagged", "claims": 0} for row in ours]
    table = agreement_table(records("ours", "flag", ours) + records("unseen-words", "flag", baseline))
    expected = {"recall": 1 / 2, "precision": 1 / 3, "f1": 2 / 5, "f1_gain": 2 / 5 - 4 / 7}
    expected |= {"unsupported_in_clean": 4 / 20, "refuted_in_clean": 1 / 20, "unscored": 0, "items_per_second": 2}
    assert values(table, "ours") == pytest.approx(expected)


def test_ragtruth_is_flagged_by_the_chain_and_by_a_word_count_fitted_on_other_sources(tmp_path, judges):
    true, false = "Ala Borden comes from Loxport.", "Ala Borden played the lute."
    responses = [{"model": "a", "response": true, "labels": []}]
    responses += [{"model": "b", "response": f"{true} {false}", "labels": [{"start": 31, "end": 58}]}]
    source = {"question": "Who is Ala?", "passages": f"passage 1:{true}\n\npassage 2:Iso Kelby comes from Rudford."}
    (tmp_path / "ragtruth").mkdir()
    rows = [json.dumps({"source_id": number, "source": source, "responses": responses}) for number in range(12)]
    (tmp_path / "ragtruth/ragtruth_qa.jsonl").write_text("\n".join(rows))
    flaggers = {"ours": AnyUnsupportedClaim(judges), **reference_judges(tmp_path, "ragtruth_qa")}
    table = agreement_table(
        [row for name, judge in flaggers.items() for row in judge_records(name, judge, tmp_path, "ragtruth_qa")]
    )
    assert [values(table, name)["f1"] for name in flaggers] == pytest.approx([1, 1, 2 / 3])


def test_gains_are_paired_on_the_rows_that_both_judges_scored():
    right, wrong = ({"human": "correct", "output": output} for output in ("correct", "not_attempted"))
    ours = records("ours", "grade", [right, right, wrong, {"unscored": True}, wrong, wrong])
    table = agreement_table(ours + records("containment", "grade", [right, wrong, wrong, right]))
    gain = table[table["metric"] == "agreement_gain"]
    assert gain[["judge", "value", "low", "n"]].to_numpy().tolist() == [["ours", pytest.approx(1 / 3), 0, 3]]


def test_facts_match_one_to_one_whatever_the_pronoun():
    facts = ["She is a poet.", "She is a nurse.", "Ann Lee was born in Oslo."]
    assert match_facts(["Ann Lee is a poet and nurse born in Oslo."], facts, "Ann Lee")["matched"] == 0
    assert match_facts([], facts, "Ann Lee")["matched"] == 0
    counts = match_facts(
        ["Ann Lee is a poet.", "Lee is a poet.", "Ann Lee was born in Rome.", "Ann is a nurse."], facts, "Ann Lee"
    )
    found = values(agreement_table(records("ours", "extract", [counts])), "ours")
    assert [found[metric] for metric in ("recall", "precision", "word_recall")] == pytest.approx([2 / 3, 2 / 4, 3 / 4])


def test_records_are_json_in_row_order_with_no_text(tmp_path):
    path = tmp_path / "factcheck_bench/subtask3_claim_evidence_stance.jsonl"
    path.parent.mkdir()
    rows = [{"claim": f"Secret {n}", "evidence": "x" * (40 - n), "stance": "refute"} for n in range(40)]
    path.write_text("\n".join(map(json.dumps, rows)))

    def judge(checks):
        numbers = [int(check.claim.split()[1]) for check in checks]
        return [Verdict("unknown", number / 100) if number % 2 else Unscored("timed out") for number in numbers]

    found = judge_records("ours", judge, tmp_path, "factcheck_bench", limit=12)
    assert len(found) == 12
    assert "Secret" not in json.dumps(found, allow_nan=False)
    assert [row.get("support") for row in found] == [
        int(row["id"]) / 100 if int(row["id"]) % 2 else None for row in found
    ]


def test_containment_normalises_and_ignores_an_empty_alias():
    attempts = [Answered("", ("The Hague", "the"), reply) for reply in ("In hague!", "Oslo")]
    assert ContainmentGrader()(attempts) == ["correct", "incorrect"]


def test_fitting_recovers_the_probabilities_that_made_the_labels():
    rng = np.random.default_rng(0)
    signals = rng.normal(size=(4000, 7)) * [4, 0, 3, 2, 0.5, 0.5, 0.3]
    truth = Calibration(entailed=(0.6, 0.0), covered=(0.3, -0.4, -1.0, 0.0, 2.0, 1.0)).support(signals)
    rows = pd.DataFrame({"dataset": "toy", "answer": None, "supported": rng.random(4000) < truth})
    fitted, threshold = fit_calibration(signals, rows)
    assert np.abs(fitted.support(signals) - truth).mean() < 0.02
    assert threshold == pytest.approx(truth.mean(), abs=0.06)  # where a calibrated score best balances the two errors
