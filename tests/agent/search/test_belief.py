"""The belief's kernels against plain statements of Eqs. 2, 3 and 11."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core import HIT, MISS
from agent.search.belief import adopt, entropy, make_belief, map_entropy, probability
from agent.search.logarithm import log, log1p
from agent.search.searcher import learn
from agent.search.sensor import make_sensor
from agent.simulation.world import gaussian_log_prior

CELLS = 12
rates = st.sampled_from([0.0, 1e-6, 0.01, 0.1, 0.2, 0.45])
priors = st.lists(st.floats(-40, 0), min_size=CELLS, max_size=CELLS).map(np.array)


def normalised(log_weight):
    weight = np.exp(log_weight - log_weight.max())
    return weight / weight.sum()


def bayes(belief, cell, hit, false_positive, false_negative):
    likelihood = np.full(belief.size, false_positive if hit else 1 - false_positive)
    likelihood[cell] = 1 - false_negative if hit else false_negative
    return likelihood * belief / (likelihood @ belief)


def assert_agrees(belief, plain):
    held = np.array([probability(belief, cell) for cell in range(plain.size)])
    np.testing.assert_allclose(held, plain, rtol=1e-8, atol=1e-60)
    assert np.all(held > 0)
    assert entropy(belief) == pytest.approx(-(plain[plain > 0] * np.log(plain[plain > 0])).sum(), abs=1e-8)


def test_the_prior_is_the_gaussian_of_eq_3():
    rows, cols = np.indices((8, 20))
    plain = np.exp(-((rows - 3) ** 2 + (cols - 15) ** 2) / (2 * (0.15 * 8) ** 2)).ravel()
    assert_agrees(make_belief(gaussian_log_prior((8, 20), (3, 15), 0.15)), plain / plain.sum())


@given(priors, rates, rates, st.integers(0, 2**32))
def test_updates_follow_bayes_rule_with_any_sensor(log_prior, false_positive, false_negative, seed):
    random = np.random.default_rng(seed)
    belief, plain = make_belief(log_prior), normalised(log_prior)
    sensor = make_sensor(false_positive, false_negative)
    for cell in random.integers(CELLS, size=60):
        hit = random.random() < (1 - false_negative if cell == 0 else false_positive)
        learn(belief, sensor, cell, HIT if hit else MISS)
        plain = bayes(plain, cell, hit, false_positive, false_negative)
        assert_agrees(belief, plain)


@given(priors, st.lists(st.tuples(st.integers(0, CELLS - 1), st.booleans(), st.integers(1, 500)), max_size=8))
def test_peaks_may_rise_and_collapse_in_any_order(log_prior, streaks):
    belief, sensor, exact = make_belief(log_prior), make_sensor(0.1, 0.2), log_prior.copy()
    for cell, hit, length in streaks:
        for _ in range(length):
            learn(belief, sensor, cell, HIT if hit else MISS)
        exact[cell] += length * math.log(0.8 / 0.1 if hit else 0.2 / 0.9)
        assert_agrees(belief, normalised(exact))


def test_after_100_000_steps_on_a_peak_the_rest_is_intact_and_returns_when_it_collapses():
    log_prior = gaussian_log_prior((10, 10), (4, 4), 0.15)
    belief, sensor, exact = make_belief(log_prior), make_sensor(0.1, 0.2), log_prior.copy()
    hits = np.random.default_rng(0).random(100_000) < 0.8
    for hit in hits:
        learn(belief, sensor, 44, HIT if hit else MISS)
    exact[44] += hits.sum() * math.log(8) + (~hits).sum() * math.log(2 / 9)
    assert_agrees(belief, normalised(exact))
    misses = int(exact[44] / math.log(9 / 2)) + 30
    for _ in range(misses):
        learn(belief, sensor, 44, MISS)
    exact[44] += misses * math.log(2 / 9)
    np.testing.assert_allclose(
        [probability(belief, cell) for cell in range(100)], normalised(exact), rtol=1e-5
    )
    assert probability(belief, 44) < 1e-15 < 0.05 < probability(belief, 45)


def test_a_perfect_sensor_that_contradicts_itself_leaves_a_valid_belief():
    belief, sensor = make_belief(np.zeros(4)), make_sensor(0, 0)
    for cell, look in [(0, HIT), (0, MISS), (0, MISS), (1, HIT), (2, HIT), (1, MISS)]:
        learn(belief, sensor, cell, look)
    assert_agrees(belief, np.array([0.0, 0.0, 1.0, 0.0]))


@given(priors)
def test_an_adopted_map_is_normalised_and_walls_stay_walls(log_weight):
    walled = np.zeros(CELLS)
    walled[3] = -np.inf
    belief, plain = make_belief(walled), normalised(log_weight + walled)
    adopt(belief, np.exp(log_weight))
    np.testing.assert_allclose([probability(belief, cell) for cell in range(CELLS)], plain, rtol=1e-12)
    assert entropy(belief) == pytest.approx(map_entropy(plain), abs=1e-10)
    learn(belief, make_sensor(0.1, 0.2), 3, HIT)
    assert probability(belief, 3) == 0


@given(st.floats(1e-300, 1e300), st.floats(-0.01, 0.01))
def test_the_quick_logarithms_are_as_good_as_the_slow_ones(value, small):
    assert log(value) == pytest.approx(math.log(value), rel=2e-15, abs=2e-15)
    assert log1p(small) == pytest.approx(math.log1p(small), rel=2e-15, abs=0)
