import numpy as np
import pytest
from scipy import stats

from beliefgate.intervals import holm, mean_interval, p_value, saving_interval, share_interval

VALUES = np.random.default_rng(1).normal(0.4, 1, 12)


def test_means_and_shares_agree_with_scipy():
    test = stats.ttest_1samp(VALUES, 0)
    assert mean_interval(VALUES)[1:] == pytest.approx(test.confidence_interval())
    assert p_value(VALUES) == pytest.approx(test.pvalue)
    assert share_interval(7, 9)[1:] == pytest.approx(stats.binomtest(7, 9).proportion_ci(method="wilson"))


def test_too_few_or_equal_values():
    assert mean_interval([3]) == (3, None, None)
    assert [p_value(np.array(values)) for values in ([1.0], [0.0, 0.0], [2.0, 2.0])] == [None, 1, 0.5]
    assert p_value(np.full(3, 0.1)) == stats.binomtest(3, 3).pvalue  # whose spread is not quite 0 in floats
    assert saving_interval([1, 2], [0, 0]) is None


def test_holm_steps_down_and_keeps_the_order():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_a_saving_interval_covers_the_truth():
    draws, covered = np.random.default_rng(2), 0
    for _ in range(400):
        baseline = draws.uniform(50, 150, 30)
        _, low, high = saving_interval(baseline * draws.uniform(0, 0.6, 30), baseline)
        covered += low < 0.7 < high
    assert 0.92 < covered / 400 < 0.98
