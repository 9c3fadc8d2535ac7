"""Fusion rules against plain statements of Eqs. 6 and 7 and of the baselines; gates against Eqs. 11 and 12."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.search.fusion import decay, fusion_rule
from agent.search.policies import lowest_gate, mean_gate

PLAIN = {
    "arithmetic": lambda b, v: b.mean(axis=0),
    "visit-weighted": lambda b, v: ((v + 1) / (v + 1).sum(axis=0) * b).sum(axis=0),
    "geometric": lambda b, v: np.exp(np.log(b).mean(axis=0)),
    "product": lambda b, v: np.maximum(b, 1e-10).astype(np.longdouble).prod(axis=0),
}


def shares(weight):
    return np.asarray(weight / weight.sum(axis=-1, keepdims=True), np.float64)


@pytest.mark.parametrize("name", PLAIN)
@given(st.integers(0, 2**32), st.sampled_from([2, 3, 16, 60]))
def test_a_rule_is_its_equation(name, seed, members):
    random = np.random.default_rng(seed)
    beliefs = shares(np.exp(random.normal(0, 8, (members, 37))))
    visits = (random.integers(0, 50, beliefs.shape) * (random.random(beliefs.shape) < 0.3)).astype(np.int32)
    plain, merged = PLAIN[name](beliefs, visits), np.empty(37)
    fusion_rule(name, (1, 37))(beliefs, visits, merged)
    np.testing.assert_allclose(shares(merged), shares(plain), rtol=1e-9, atol=1e-100)


def test_decay_blends_with_the_anchor():
    merged, previous = np.array([3.0, 1.0]), np.array([0.5, 0.5])
    decay(merged, previous, 0.2)
    np.testing.assert_allclose(merged, [0.55, 0.45])


def test_one_sure_agent_among_five_opens_the_lowest_gate_but_not_the_mean_gate():
    ratios = [0.0, 0.85, 0.85, 0.85, 0.85]
    assert lowest_gate(ratios, 0.6)
    assert not mean_gate(ratios, 0.6)
    assert mean_gate(ratios[:3], 0.6)
    assert not mean_gate([0.5, 0.5], 0.5)
