import numpy as np
import pandas as pd
import pytest

from factlab import audit, load_judges, score

SQUAD = {"text": ["Loxport"], "answer_start": [23]}
TEXT = "Ala Borden was born in Loxport."


@pytest.mark.parametrize("gold", [SQUAD, [{"text": "Loxport", "answer_start": 23}], None, np.nan, ["Loxport", None]])
def test_gold_that_is_no_text_or_number_is_refused_with_what_to_pass(judges, gold):
    with pytest.raises(ValueError, match=r"pass a text, a number or a list.*answers\['text'\]"):
        judges.grade(["Where?"], [gold], ["Loxport"])


@pytest.mark.parametrize("gold", ["1901", 1901, np.int64(1901), ["1900", 1901], np.array(["1901"])])
def test_gold_may_be_a_text_a_number_or_a_list(judges, gold):
    assert judges.grade(["When?"], [gold], ["1901"]) == ["correct"]


@pytest.mark.parametrize("table", [{"text": [TEXT]}, pd.DataFrame({"text": [TEXT]})], ids=["dict", "frame"])
def test_a_table_is_refused_and_its_column_names_are_not_judged(judges, kb, table):
    calls = [
        lambda: score(table, kb, judges),
        lambda: audit(table, kb, judges),
        lambda: score([TEXT], kb, judges, topics=table),
        lambda: judges.grade(["Where?"], ["Loxport"], table),
        lambda: judges.grade(["Where?"], table, ["Loxport"]),
        lambda: judges.verify([TEXT], [table]),
    ]
    for call in calls:
        with pytest.raises((TypeError, ValueError), match="list"):
            call()


def test_half_of_a_surrogate_pair_is_judged_and_shown_as_a_replacement_character(kb, tmp_path):
    judges = load_judges("world", {"judges.extractor.kind": "local", "judges.grader.kind": "rules"}, tmp_path / "cache")
    half, whole = (audit([f"{TEXT} She liked {mark}."], kb, judges, [mark])[0] for mark in ("\ud83d", "\ufffd"))
    assert half.claims and half == whole
    assert judges.grade(["Where\ud83d?"], [["Loxport", "\ud83d"]], ["Loxport \ud83d"]) == ["correct"]
    assert judges.verify([TEXT], [[TEXT, "\ud83d"]])[0].label == "supported"
