import pytest

from factlab.report.answers import exact_match, token_f1


@pytest.mark.parametrize(
    ("prediction", "gold", "em", "f1"),
    [
        ("The Eiffel Tower!", ["eiffel tower"], 1, 1),
        ("20 October 1952", ["October 20, 1952"], 0, 1),
        ("1952", ["October 20, 1952"], 0, 0.5),
        ("new new york", ["New York"], 0, 0.8),
        ("Jean-Paul", ["Jean Paul"], 0, 0),
        ("yes it is", ["yes"], 0, 0.5),
        ("Bonn", ["University of Bonn.", "Bonn University"], 0, 2 / 3),
        ("the", ["a"], 1, 0),
    ],
)
def test_worked_examples(prediction, gold, em, f1):
    assert exact_match(prediction, gold) == em
    assert token_f1(prediction, gold) == pytest.approx(f1)


def test_yes_no_rule_gives_no_part_credit():
    assert token_f1("yes it is", ["yes"], yes_no_rule=True) == 0
    assert token_f1("Yes.", ["yes"], yes_no_rule=True) == 1
