"""The planner of an agent on its own.

It weighs every path of `horizon` moves by the sum of its cells' gains, by dynamic programming over the window
around the agent, takes the best path's first move, and plans again at the next step.
"""

import math
from typing import NamedTuple

import numpy as np

from agent.arrays import Array, Cells, Floats
from agent.draws import below
from agent.grid import Grid, allows, moved
from agent.jit import inline_kernel, kernel
from agent.search.belief import Belief, entropy, total_weight
from agent.search.gains import detection_chance, drop_if_missed, expected_drop
from agent.search.route import NO_ROUTE, Route, consider_detour, follow
from agent.search.sensor import Sensor

ENTROPY, DETECTION, BLEND = range(3)

AIM = np.dtype(
    [
        ("objective", np.int64),
        ("assume_miss", np.bool_),
        ("horizon", np.int64),
        ("key", np.int64),
        ("contact_step", np.int64),  # from here γ decays, by `trust_decay` a step
        ("trust_decay", np.float64),
    ]
)


class Mind(NamedTuple):
    """All that a step reads and writes."""

    grid: Grid
    sensor: Sensor
    belief: Belief
    route: Route
    aim: Array
    anchor: Floats  # the latest merged map, for the policies that look back at it
    window: Floats  # scratch: each cell's gain, and the best sums from it on, for two depths


def make_window(horizon: int) -> Floats:
    return np.zeros((3, (2 * horizon + 1) ** 2))


@inline_kernel
def _place(horizon: int, down: int, across: int) -> int:
    """Where in the window the cell at this offset from the agent is."""
    return (down + horizon) * (2 * horizon + 1) + across + horizon


@inline_kernel
def _fill_gains(mind: Mind, step: int, cell: int) -> None:
    grid, sensor, belief, aim = mind.grid, mind.sensor, mind.belief, mind.aim[0]
    horizon, objective, total = aim["horizon"], aim["objective"], total_weight(belief)
    log_total = now = trust = 0.0
    if aim["assume_miss"] and objective != DETECTION:
        log_total, now = math.log(total), entropy(belief)
    if objective == BLEND:
        trust = math.exp(-max(0, step - 1 - aim["contact_step"]) * aim["trust_decay"])
    row, col = divmod(cell, grid.cols)
    for down in range(max(-horizon, -row), min(horizon, grid.rows - 1 - row) + 1):
        for across in range(max(-horizon, -col), min(horizon, grid.cols - 1 - col) + 1):
            there = cell + down * grid.cols + across
            chance = belief.weight[there] / total
            if objective == DETECTION:
                gain = detection_chance(sensor, chance)
            elif aim["assume_miss"]:
                gain = drop_if_missed(sensor, belief, there, total, log_total, now)
            else:
                elsewhere = belief.sums[0]["rest"] / total if there == belief.sums[0]["lead"] else 1 - chance
                gain = expected_drop(sensor, chance, elsewhere)
            if objective == BLEND:  # Eq. 14
                exploring = gain / math.log(belief.weight.size)
                gain = trust * detection_chance(sensor, mind.anchor[there]) + (1 - trust) * exploring
            mind.window[0, _place(horizon, down, across)] = gain


@inline_kernel
def _sum_paths(mind: Mind, cell: int) -> int:
    """Turns gains into the best sum of a path that starts on each neighbour. Returns the window row that has them."""
    grid, window, horizon = mind.grid, mind.window, mind.aim[0]["horizon"]
    row, col = divmod(cell, grid.cols)
    later = 0
    for reach in range(horizon - 1, 0, -1):
        sooner = 1 + reach % 2
        for down in range(max(-reach, -row), min(reach, grid.rows - 1 - row) + 1):
            for across in range(max(-reach, -col), min(reach, grid.cols - 1 - col) + 1):
                place, best = _place(horizon, down, across), -math.inf
                for move in range(9):
                    if allows(grid, cell + down * grid.cols + across, move):
                        onward = _place(horizon, down + move // 3 - 1, across + move % 3 - 1)
                        best = max(best, window[later, onward])
                window[sooner, place] = window[0, place] + best
        later = sooner
    return later


@kernel
def best_neighbour(mind: Mind, step: int, cell: int, key: int, taken: Cells) -> int:
    """The first cell of the best path that does not start on a `taken` cell. Ties fall at random."""
    _fill_gains(mind, step, cell)
    sums, horizon = _sum_paths(mind, cell), mind.aim[0]["horizon"]
    best, best_sum, ties = cell, -math.inf, 0
    for move in range(9):
        there = moved(mind.grid, cell, move)
        free = allows(mind.grid, cell, move)
        for index in range(taken.size):
            free = free and taken[index] != there
        if free:
            path_sum = mind.window[sums, _place(horizon, move // 3 - 1, move % 3 - 1)]
            if path_sum > best_sum:
                best, best_sum, ties = there, path_sum, 1
            elif path_sum == best_sum:
                ties += 1
                if below(key, 9 * step + move, ties) == 0:
                    best = there
    return best


@kernel
def routed(mind: Mind, step: int, cell: int) -> int:
    """The next cell of a joint plan or a detour, or `NO_ROUTE`."""
    route, weight = mind.route, mind.belief.weight
    there = follow(route, weight, cell)
    if there == NO_ROUTE and route.scratch.size:
        consider_detour(route, mind.grid, weight, step, cell, mind.aim[0]["horizon"])
        there = follow(route, weight, cell)
    return there


@inline_kernel
def choose(mind: Mind, step: int, cell: int) -> int:
    there = routed(mind, step, cell)
    if there != NO_ROUTE:
        return there
    return best_neighbour(mind, step, cell, mind.aim[0]["key"], mind.route.cells[:0])


@kernel
def choose_in_turn(mind: Mind, step: int, cells: Cells, key: int) -> int:
    """For agents with one belief: each in order takes the best cell that is left. Returns the last one's."""
    there = routed(mind, step, cells[-1])
    if there != NO_ROUTE:
        return there
    for member in range(cells.size):
        cells[member] = best_neighbour(mind, step, cells[member], key + member, cells[:member])
    return int(cells[-1])
