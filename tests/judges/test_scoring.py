import pandas as pd
import pytest

from factlab import Passage, audit, load_judges, score
from factlab.core.code import code_digest
from factlab.judges import claim_view
from factlab.methods import KnowRLReward

TRUE, FALSE, OPEN = (
    "Ala Borden comes from Loxport.",
    "Ala Borden played the lute.",
    "Ala Borden graduated from Oakhall.",
)


def test_claims_are_counted_by_verdict(kb, judges):
    [row] = score([f"{TRUE} {FALSE} {OPEN} Gibberish here."], kb, judges, full_answer=2).to_dict("records")
    assert (row["claims"], row["supported"], row["refuted"], row["unknown"]) == (4, 1, 1, 2)
    assert (row["precision"], row["recall@2"], row["f1@2"]) == (0.25, 0.5, pytest.approx(1 / 3))


def test_the_exact_verifier_knows_only_its_evidence(judges):
    assert judges.verify([TRUE], [["Iso Kelby comes from Rudford."]])[0].label == "unknown"


def test_nine_refusals_show_beside_one_perfect_answer(kb, judges):
    means = score(["I don't know."] * 8 + ["", TRUE], kb, judges).mean()
    assert (means.factscore_raw, means.responded, means.precision) == pytest.approx((1, 0.1, 0.1))


def test_padding_with_repeats_gains_nothing(kb, judges):
    table = score([f"{TRUE} {FALSE}", f"{TRUE} {TRUE} Ala Borden was born in Loxport. {FALSE}"], kb, judges)
    assert table.iloc[0].equals(table.iloc[1])


def test_a_series_keeps_its_index(kb, judges):
    assert score(pd.Series([TRUE, FALSE], index=[7, 3]), kb, judges).precision.to_dict() == {7: 1, 3: 0}


def test_misshapen_input_is_refused(kb, judges):
    with pytest.raises(TypeError, match="not one string"):
        score(TRUE, kb, judges)
    with pytest.raises(TypeError, match=r"texts\[1\] is nan"):
        score([TRUE, float("nan")], kb, judges)
    with pytest.raises(ValueError, match="2 claims, 1 evidence"):
        judges.verify([TRUE, FALSE], [["x"]])
    with pytest.raises(ValueError, match="characters"):
        judges.extract(["x" * 2_000_000])


def test_the_view_shows_verdicts_and_keeps_text_as_text(kb, judges):
    html = audit([f"{FALSE} <script>alert(1)</script>"], kb, judges)[0]._repr_html_()
    assert "refuted" in html and "played the harp" in html
    assert "<script>" not in html and "&lt;script&gt;" in html


def test_scoring_in_lots_gives_the_same_table(kb, judges, monkeypatch):
    texts = ["Ala Borden was born in Loxport.", "", "Iso Kelby comes from Loxport.", "Ala Borden played the harp."] * 2
    whole = score(texts, kb, judges, ["Ala Borden"] * 8)
    monkeypatch.setattr("factlab.judges.scoring.TEXTS_AT_ONCE", 3)
    assert score(texts, kb, judges, ["Ala Borden"] * 8).equals(whole) and whole.supported.sum() == 4


def test_own_passages_take_the_place_of_a_search(kb, judges):
    passage = Passage("p", "Ala Borden", "Ala Borden played the lute.", "notes/ala.md")
    own, searched = audit([FALSE, FALSE], kb, judges, passages=[[passage], None])
    assert (own.supported, searched.supported) == ([True], [False])
    assert own.claims[0].evidence == [passage]
    table = score([FALSE, FALSE, FALSE], None, judges, passages=pd.Series([FALSE, [TRUE], []]))
    assert list(table.supported) == [1, 0, 0] and list(table.claims) == [1, 1, 1]


def test_evidence_that_is_missing_or_misshapen_is_refused(judges):
    with pytest.raises(ValueError, match="nothing to check against"):
        audit([TRUE], None, judges)
    with pytest.raises(ValueError, match=r"2 texts.*1 passages"):
        audit([TRUE, FALSE], None, judges, passages=[[TRUE]])
    with pytest.raises(TypeError, match="not text"):
        audit([TRUE], None, judges, passages=[[{"text": TRUE}]])


def test_each_claim_has_its_place_whatever_the_extractor(kb, judges):
    local = load_judges("world", {"judges.extractor.kind": "local"}, cache=False)
    for each, text in (judges, f"{TRUE} {FALSE}"), (local, f"# Notes\n\n- {TRUE} [1]\n- {FALSE}"):
        [found] = audit([text], kb, each)
        placed = {text[part.start : part.end]: part.claims[0].verdict.label for part in found.parts if part.claims}
        assert placed == {TRUE: "supported", FALSE: "refuted"}
    assert [part.reason for part in found.parts] == ["a heading", "", "a citation", ""]


def test_showing_an_audit_leaves_the_key_of_a_reward_as_it_was(kb, judges):
    claim_view.TEMPLATES.cache.clear()
    before = code_digest(KnowRLReward)
    audit([TRUE], kb, judges)[0]._repr_html_()
    assert code_digest(KnowRLReward) == before
