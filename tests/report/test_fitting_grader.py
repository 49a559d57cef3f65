import numpy as np
import pytest
from scipy.special import expit

from factlab.report.fitting_grader import fit_acceptance


def test_the_weights_that_made_the_labels_are_recovered():
    rng = np.random.default_rng(0)
    readings = np.column_stack([rng.normal(0, 4, 20_000), rng.random(20_000), rng.random(20_000)])
    correct = rng.random(20_000) < expit(readings[:, :2] @ [0.3, 2.5] - 1)
    assert fit_acceptance(readings, correct) == pytest.approx((0.3, 2.5, -1), abs=0.15)
