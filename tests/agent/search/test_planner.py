"""Gains and planners against plain statements of the entropy drop and of Eqs. 13 and 14."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import beliefgate
from agent.core import HIT
from agent.member import build_members
from agent.search.belief import entropy, make_belief, total_weight
from agent.search.gains import drop_if_missed, expected_drop
from agent.search.joint_plan import joint_score, plan_jointly
from agent.search.planner import BLEND, DETECTION, ENTROPY
from agent.search.sensor import make_sensor

ROWS, COLS = 5, 6
seeds = st.integers(0, 2**32)
rates = st.sampled_from([0.0, 0.02, 0.1, 0.2, 0.4])


def random_belief(seed, spread=2.0):
    weight = np.exp(np.random.default_rng(seed).normal(0, spread, ROWS * COLS))
    return weight / weight.sum()


def plain_entropy(weight):
    belief = weight[weight > 0] / weight.sum()
    return -(belief * np.log(belief)).sum()


def plain_drops(belief, cell, alpha, beta):
    """The expected entropy drop, and the drop if the look misses."""
    here = np.arange(belief.size) == cell
    hit, miss = belief * np.where(here, 1 - beta, alpha), belief * np.where(here, beta, 1 - alpha)
    now = plain_entropy(belief)
    return now - hit.sum() * plain_entropy(hit) - miss.sum() * plain_entropy(miss), now - plain_entropy(miss)


def searcher(belief, **search):
    values = {"world.size": [ROWS, COLS], **{f"search.{key}": value for key, value in search.items()}}
    (member,) = build_members(beliefgate.load_scenario(None, values).brief(), [0])
    member.core.mind = member.core.mind._replace(belief=make_belief(np.log(belief)))
    return member.core


def neighbours(cell):
    row, col = divmod(cell, COLS)
    around = itertools.product(range(row - 1, row + 2), range(col - 1, col + 2))
    return [r * COLS + c for r, c in around if 0 <= r < ROWS and 0 <= c < COLS]


@given(seeds, st.sampled_from([0.5, 2.0, 6.0]), rates, rates)
def test_both_gains_are_the_entropy_drop(seed, spread, alpha, beta):
    plain = random_belief(seed, spread)
    belief, sensor = make_belief(np.log(plain)), make_sensor(alpha, beta)
    total = total_weight(belief)
    for cell in range(plain.size):
        expected, if_missed = plain_drops(plain, cell, alpha, beta)
        assert expected_drop(sensor, plain[cell], np.delete(plain, cell).sum()) == pytest.approx(
            expected, abs=1e-10
        )
        missed = drop_if_missed(sensor, belief, cell, total, math.log(total), entropy(belief))
        assert missed == pytest.approx(if_missed, abs=1e-8)


def test_gains_keep_their_slope_where_plain_arithmetic_gives_zero():
    sensor = make_sensor(0.1, 0.2)
    slope = expected_drop(sensor, 1e-7, 1) / 1e-7
    assert expected_drop(sensor, 1e-200, 1) == pytest.approx(slope * 1e-200, rel=1e-5, abs=0)
    assert expected_drop(sensor, 1, 1e-200) > 0


@given(seeds, st.integers(1, 3), st.sampled_from([ENTROPY, DETECTION, BLEND]), st.booleans())
def test_a_lone_agent_takes_the_first_move_of_the_best_of_all_paths(seed, horizon, objective, assume_miss):
    belief, cell = random_belief(seed), seed % (ROWS * COLS)
    core = searcher(belief, policy="eg-istep", horizon=horizon, gain=["expected", "assume-miss"][assume_miss])
    core.mind.aim["objective"], core.cell = objective, cell
    drop = np.array([plain_drops(belief, there, 0.1, 0.2)[assume_miss] for there in range(belief.size)])
    trust = beliefgate.trust(9, 3, 0.1, 0.2)
    gain = {
        ENTROPY: drop,
        DETECTION: 0.1 + belief * 0.7,
        BLEND: trust * (0.1 + core.mind.anchor * 0.7) + (1 - trust) * drop / math.log(belief.size),
    }[objective]
    paths = [[there] for there in neighbours(cell)]
    for _ in range(horizon - 1):
        paths = [[*path, there] for path in paths for there in neighbours(path[-1])]
    chosen = core.choose(10)
    best = max(gain[path].sum() for path in paths)
    assert max(gain[path].sum() for path in paths if path[0] == chosen) == pytest.approx(best, abs=1e-11)


def test_ties_fall_evenly():
    core = searcher(np.ones(ROWS * COLS), horizon=1)
    core.cell = 2 * COLS + 2
    counts = np.unique([core.choose(step) for step in range(2, 1802)], return_counts=True)[1]
    assert len(counts) == 9
    assert counts.min() > 150


@given(seeds, st.lists(st.integers(0, 5), min_size=1, max_size=5))
def test_the_joint_score_is_eq_13(seed, cells):
    belief = random_belief(seed)
    plain = (0.1 + belief[cells] * 0.7).sum() - 0.5 * (len(cells) - len(set(cells)))
    score = joint_score(make_belief(np.log(belief)), np.full(len(cells), 0.7), np.array(cells, np.int32), 0.5)
    assert score + 0.1 * len(cells) == pytest.approx(plain)


@pytest.mark.parametrize(("penalty", "on_peak"), [(0.0, 3), (1.0, 1)])
def test_members_reach_one_joint_plan_apart_and_the_penalty_spreads_them(penalty, on_peak):
    belief, peak = np.full(ROWS * COLS, 1e-6), 2 * COLS + 2
    belief[peak], starts, moves = 1, [peak - 1, peak + 1, peak + COLS], []
    for own, start in enumerate(starts):
        core = searcher(belief)
        mind, places = core.mind, np.array([starts, starts], np.int32)
        plan_jointly(mind.route, mind.grid, mind.belief, np.full(3, 0.7), places, own, 7, 5000, 1, penalty)
        core.observe(1, start, HIT)
        moves.append(core.choose(2))
    assert moves.count(peak) == on_peak
    assert penalty == 0 or len(set(moves)) == 3
