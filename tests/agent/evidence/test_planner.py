import numpy as np

from agent.evidence.planner import Planner
from agent.evidence.posterior import Stack
from agent.grid import make_grid

OPEN = np.ones((21, 21), np.bool_)


def path(free, belief, start, steps, claims=(), prior=None):
    """The (row, col) of each step of an agent whose belief never changes."""
    planner = Planner(make_grid(free), np.ones(free.size) if prior is None else prior.ravel())
    stack = Stack(belief.ravel(), np.zeros(1, np.int64), float(belief.sum()))
    cells = [start[0] * free.shape[1] + start[1]]
    for step in range(1, steps + 1):
        if planner.wants_survey(step):
            planner.survey(step, stack, cells[-1], list(claims))
        cells.append(planner.choose(stack, cells[-1]))
    return [divmod(cell, free.shape[1]) for cell in cells[1:]]


def test_it_goes_straight_to_a_far_peak_and_stays():
    belief = np.ones(OPEN.shape)
    belief[18, 3] = 500
    assert path(OPEN, belief, (2, 9), 20)[15:] == [(18, 3)] * 5


def test_it_goes_round_a_wall_and_ignores_what_it_cannot_reach():
    free = OPEN.copy()
    free[:18, 10] = free[19:, 1] = free[19, 0] = False
    belief = free * 1.0
    belief[2, 12], belief[20, 0] = 500, 900
    cells = path(free, belief, (2, 8), 34)
    assert cells[-1] == (2, 12) and all(free[cell] for cell in cells)


def test_it_leaves_to_a_teammate_what_is_nearer_to_that_one():
    belief = np.ones(OPEN.shape)
    belief[8:12, :4] = belief[8:12, 16:20] = 10
    assert path(OPEN, belief, (10, 10), 9, [(10, 9, 10, 10, True)])[-1][1] >= 16
    assert path(OPEN, belief, (10, 10), 9, [(10, 11, 10, 10, True)])[-1][1] < 4


def test_it_joins_a_teammate_on_a_likely_cell():
    belief = np.ones(OPEN.shape)
    belief[10, 1], belief[10, 19] = 300, 200
    assert path(OPEN, belief, (10, 10), 9, [(10, 1, 10, 10, True)])[-1] == (10, 1)


def test_it_checks_the_priors_peak_a_few_times_and_moves_on():
    prior, belief = np.full(OPEN.shape, 1 / OPEN.size), np.ones(OPEN.shape)
    prior[3, 3] *= 1.01
    belief[3, 3] = 0.5
    assert 2 <= path(OPEN, belief, (10, 10), 40, prior=prior).count((3, 3)) <= 5
