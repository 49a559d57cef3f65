import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from factlab.report.intervals import auroc, contrast, mean_interval, rate_interval, wilson


def test_wilson_worked_examples():
    assert wilson(173, 300) == pytest.approx((0.5201, 0.6313), abs=1e-4)
    assert wilson(10, 30) == pytest.approx((0.1923, 0.5122), abs=1e-4)


def test_a_rate_of_zero_is_not_certain():
    assert rate_interval([0] * 20) == (0, 0, pytest.approx(0.161, abs=1e-3), 20)


def test_missing_values_leave_the_mean_and_the_count():
    estimate = mean_interval([1, np.nan, 0])
    assert (estimate.value, estimate.n) == (0.5, 2)
    assert mean_interval([np.nan]).n == 0


def test_copies_within_a_group_do_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=40)
    copied = mean_interval(np.repeat(values, 10), np.repeat(np.arange(40), 10))
    assert copied[:3] == pytest.approx(mean_interval(values)[:3])


def test_a_difference_is_paired():
    noise = np.random.default_rng(0).normal(size=50)
    assert contrast([noise + 0.01, noise], None, np.subtract)[:3] == pytest.approx([0.01] * 3)


def test_intervals_cover_the_truth_about_95_times_in_100():
    rng = np.random.default_rng(1)
    covered = [(e := mean_interval(rng.normal(size=60))).low < 0 < e.high for _ in range(100)]
    assert 88 <= sum(covered) <= 99


def test_auroc_agrees_with_scikit_learn():
    rng = np.random.default_rng(2)
    true = rng.random(200) < 0.3
    scores = (true + rng.normal(size=200)).round(1)
    found = auroc(true, scores, np.arange(200) // 2)
    assert found.value == pytest.approx(roc_auc_score(true, scores))
    assert 0.05 < found.high - found.low < 0.2
