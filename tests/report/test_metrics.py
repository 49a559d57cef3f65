import math
import random
from statistics import fmean, harmonic_mean

import pandas as pd
import pytest
from pytest import approx

from factlab.core.metrics import longform_scores
from factlab.report.grades import grade_scores, simpleqa_rates, transition_scores
from factlab.report.longform import veriscore_k, win_rate


@pytest.mark.parametrize(
    ("counts", "rates"),
    [
        ((30, 20, 50), (0.3, 0.2, 0.6, 0.4)),
        ((30, 70, 0), (0.3, 0.7, 0.3, 0.3)),
        ((5, 173, 122), (0.016667, 0.576667, 0.028090, 0.020921)),
        ((0, 0, 100), (0, 0, 0, 0)),
    ],
)
def test_simpleqa(counts, rates):
    grades = ["correct"] * counts[0] + ["incorrect"] * counts[1] + ["not_attempted"] * counts[2] + [None]
    found = simpleqa_rates(grades)
    assert [found[name] for name in ("correct", "incorrect", "correct_given_attempted", "f")] == approx(rates, abs=1e-6)
    assert found["unscored"] == 1
    assert pd.DataFrame(map(grade_scores, grades)).incorrect.mean() == approx(rates[1], abs=1e-6)


def test_factscore():
    scores = [longform_scores(*counts, 64)["factscore"] for counts in [(15, 20), (8, 10), (4, 5), (1, 1)]]
    assert scores == approx([0.75, 0.8, 0.294304, 0.000123], abs=1e-6)
    means = pd.DataFrame(longform_scores(*counts, 64) for counts in [(15, 20), (4, 5), (0, 0)]).mean()
    assert (means.factscore, means.factscore_raw, means.responded) == approx((0.522152, 0.775, 2 / 3), abs=1e-6)
    assert longform_scores(1, 1, 64, gamma=0)["factscore"] == 1


@pytest.mark.parametrize(
    ("supported", "not_supported", "k", "expected"),
    [
        (30, 10, 64, (0.75, 0.46875, 0.576923)),
        (80, 20, 64, (0.8, 1, 0.888889)),
        (16, 0, 32, (1, 0.5, 2 / 3)),
        (0, 5, 64, (0, 0, 0)),
    ],
)
def test_f1_at_k(supported, not_supported, k, expected):
    found = longform_scores(supported, supported + not_supported, k)
    assert (found["precision"], found[f"recall@{k}"], found[f"f1@{k}"]) == approx(expected, abs=1e-6)


def test_mean_f1_never_exceeds_the_harmonic_mean_of_the_means():
    rng = random.Random(0)
    for _ in range(100):
        rows = [longform_scores(rng.randint(0, claims), claims, 8) for claims in rng.choices(range(20), k=5)]
        precision, recall, f1 = (fmean(row[name] for row in rows) for name in ("precision", "recall@8", "f1@8"))
        assert f1 <= harmonic_mean([precision, recall]) + 1e-12


def test_veriscore():
    assert veriscore_k([4, 8, 10, 20, 0]) == 10
    assert longform_scores(6, 8, 10)["f1@10"] == approx(2 / 3)


def test_win_rate():
    assert win_rate([("win", "win"), ("win", "loss"), ("tie", "win"), ("loss", "loss")]) == 0.5625
    assert win_rate([(None, "win")]) == 1
    assert math.isnan(win_rate([(None, None)]))


def test_transitions():
    turns = [(True, True)] * 76 + [(True, False)] * 12 + [(False, True)] * 8 + [(False, False)] * 76
    means = pd.DataFrame(transition_scores(*pair) for pair in turns).mean()
    assert means.tolist() == approx([0.5116, 0.4884, -0.0233, 0.0952, 0.1364], abs=1e-4)
    assert math.isnan(transition_scores(True, True)["correction"])
