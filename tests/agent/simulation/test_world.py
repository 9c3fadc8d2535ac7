"""The simulated world against its definitions."""

import numpy as np
import pytest

import beliefgate
from agent.draws import stream_key
from agent.grid import make_grid
from agent.simulation.targets import target_path
from agent.simulation.world import make_world

KEY = stream_key(1, "target")


def walk(target, side, start, steps, free=None):
    grid = make_grid(np.ones((side, side), bool) if free is None else free)
    return np.column_stack(
        np.divmod(target_path(target, grid, start[0] * side + start[1], steps, KEY)[1:], side)
    )


def shares(path):
    moves, counts = np.unique(np.diff(path, axis=0), axis=0, return_counts=True)
    return dict(zip(map(tuple, moves.tolist()), counts / counts.sum(), strict=True))


def world(**values):
    return make_world(
        beliefgate.load_scenario(None, {key.replace("__", "."): v for key, v in values.items()}).brief()
    )


def test_a_stationary_target_stays():
    assert shares(walk("stationary", 10, (3, 4), 50)) == {(0, 0): 1}


def test_a_random_target_stays_one_time_in_five_and_else_takes_a_straight_step():
    expected = dict.fromkeys([(0, 0), (0, 1), (1, 0), (0, -1), (-1, 0)], 0.2)
    assert shares(walk("random", 1000, (500, 500), 20_000)) == pytest.approx(expected, abs=0.01)


def test_an_evasive_target_steps_away_from_the_centre_seven_times_in_ten_and_else_at_random():
    expected = {(-1, 0): 0.425, (0, 1): 0.425, (1, 0): 0.075, (0, -1): 0.075}
    assert shares(walk("evasive", 2000, (980, 1020), 2400)) == pytest.approx(expected, abs=0.025)


def test_a_corner_target_ends_up_shuttling_beside_the_nearest_corner():
    path = walk("corner", 10, (2, 6), 9).tolist()
    assert path == [[2, 6], [1, 7], [0, 8], [0, 9], [0, 8], [0, 9], [0, 8], [0, 9], [0, 8]]


def test_a_patrol_goes_round_all_four_corners():
    path = walk("patrol", 10, (0, 1), 38)
    assert path[1::9].tolist() == [[0, 0], [0, 9], [9, 9], [9, 0], [0, 0]]


@pytest.mark.parametrize("target", ["random", "evasive", "corner", "patrol"])
def test_no_target_enters_or_cuts_through_a_wall(target):
    free = np.ones((12, 12), bool)
    free[:9, 5] = free[0, 0] = free[6, 6:10] = False
    path = walk(target, 12, (3, 8), 500, free)
    assert free[path[1:, 0], path[1:, 1]].all()
    assert (free[path[1:, 0], path[:-1, 1]] & free[path[:-1, 0], path[1:, 1]]).all()
    assert target != "patrol" or [11, 0] in path.tolist()


def test_agents_start_on_distinct_cells_away_from_the_target_on_which_the_prior_is_centred():
    for seed in range(30):
        made = world(seed=seed, agents=8, world__size=3)
        assert sorted([*made.starts, made.target[1]]) == list(range(9))
        assert made.log_prior.argmax() == made.target[1]


def test_an_offset_moves_the_prior_and_not_the_target():
    centred, off = (world(world__last_seen=[50, 50], world__prior_offset=share) for share in (0.0, 0.2))
    assert centred.target[1] == off.target[1] == 5050
    assert np.hypot(*(np.array(divmod(off.log_prior.argmax(), 100)) - 50)) == pytest.approx(20, abs=0.8)


def test_looks_follow_eq_1_with_each_agents_own_rates(play):
    rates = {"sensor.false_positive": [0.1, 0.3], "sensor.false_negative": [0.2, 0.4]}
    result = play(
        {"agents": 2, "steps": 30_000, "world.size": 2, "world.target": "random", "link.mean_gap": 1e6}
        | rates
    )
    cell, look, target = (result.history.trail[name][:, 1:] for name in ("cell", "look", "target"))
    for agent, (alpha, beta) in enumerate([(0.1, 0.2), (0.3, 0.4)]):
        on_target = cell[agent] == target[agent]
        assert look[agent, on_target].mean() == pytest.approx(1 - beta, abs=0.02)
        assert look[agent, ~on_target].mean() == pytest.approx(alpha, abs=0.02)
