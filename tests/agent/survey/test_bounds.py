"""The label tests against their formulas, and against a radio that picks the worst counts."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import betaln

from agent.survey.bounds import KEEP, REJECT, UNLABELLED, WHOLE, make_tests, verdict
from agent.survey.tally import RULE


def make_rule(paper=False, tolerance=0.001, threshold=0.5):
    rule = np.zeros(1, RULE)
    rule["threshold"], rule["tolerance"], rule["paper"] = threshold, tolerance, paper
    rule["log_odds"] = math.log(100 / 0.001)
    return rule[0]


def evidence(looks, hits, mean):
    misses = looks - hits
    return (
        betaln(hits + 0.5, misses + 0.5) - betaln(0.5, 0.5) - hits * np.log(mean) - misses * np.log1p(-mean)
    )


@given(st.integers(1, 3000), st.floats(0, 1), st.floats(0.2, 0.8), st.floats(0.001, 0.15))
def test_verdicts_follow_the_formulas(looks, share, threshold, tolerance):
    hits = round(looks * share)
    mean, whole = hits / looks, make_tests(100, 1, 0.001)[WHOLE]
    label, edge = (KEEP, threshold - tolerance) if mean >= threshold else (REJECT, threshold + tolerance)
    by_mixture = evidence(looks, hits, edge) >= math.log(100 / 0.001)
    radius = 2 * math.sqrt((2 * math.log(math.log2(2 * looks)) + math.log(12 * 100 / 0.001)) / (2 * looks))
    by_paper = mean - radius >= threshold - tolerance or mean + radius <= threshold + tolerance
    for paper, settled in ((False, by_mixture), (True, by_paper)):
        assert verdict(make_rule(paper, tolerance, threshold), whole, looks, hits) == (
            label if settled else UNLABELLED
        )


@pytest.mark.parametrize("team", [1, 2, 5, 250])
def test_the_tests_share_out_no_more_than_the_error_rate(team):
    tests = make_tests(100, team, 0.05)
    risk = math.exp(-tests[WHOLE]["log_bar"])
    for agents in range(1, team + 1 if team > 1 else 0):  # a lone agent's two tests are the same one
        discount, log_bar = tests[agents].item()
        inflation = -(agents - 1) * math.log1p(-discount) if agents > 1 else 0
        risk += math.exp(math.log(math.comb(team, agents)) + inflation - log_bar)
    assert 0.5 * 0.05 <= 100 * risk <= 0.05 * (1 + 1e-9)


def test_a_radio_that_sees_the_looks_fools_a_plain_sum_but_not_the_discounted_one():
    team, error_rate, edge = 12, 0.05, 0.499
    hits = (np.random.default_rng(1).random((400, team, 60)) < edge).cumsum(axis=2)
    cuts = (hits - 0.65 * np.arange(1, 61)).argmax(axis=2)  # each agent's luckiest stretch
    looks, hits = (cuts + 1).sum(axis=1), np.take_along_axis(hits, cuts[..., None], 2).sum(axis=(1, 2))
    plainly_kept = (evidence(looks, hits, edge) >= math.log(team / error_rate)) & (2 * hits > looks)
    test = make_tests(1, team, error_rate)[team]
    kept = [
        verdict(make_rule(), test, n, s) == KEEP for n, s in zip(looks.tolist(), hits.tolist(), strict=True)
    ]
    assert np.mean(kept) <= error_rate < plainly_kept.mean()
