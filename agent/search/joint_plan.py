"""The plan that agents make together after a merge, once the gate is open: Eq. 13."""

import numpy as np

from agent.arrays import Cells, Floats
from agent.grid import Grid, draw_move, moved
from agent.jit import inline_kernel, kernel
from agent.search.belief import Belief, total_weight
from agent.search.route import Route, consider_detour


@inline_kernel
def _advance(grid: Grid, cell: int, key: int, candidate: int, ahead: int, member: int) -> int:
    return moved(grid, cell, draw_move(grid.moves[cell], key, (candidate << 16) + (ahead << 8) + member))


@kernel
def joint_score(belief: Belief, lifts: Floats, cells: Cells, overlap_penalty: float) -> float:
    """Eq. 13, less its constant: the expected detections, and a penalty for each agent on a cell already taken."""
    score, total = 0.0, total_weight(belief)
    for member in range(cells.size):
        score += lifts[member] * belief.weight[cells[member]] / total
        for other in range(member):
            if cells[other] == cells[member]:
                score -= overlap_penalty
                break
    return score


@kernel
def plan_jointly(
    route: Route,
    grid: Grid,
    belief: Belief,
    lifts: Floats,
    places: Cells,
    own: int,
    key: int,
    candidates: int,
    horizon: int,
    overlap_penalty: float,
) -> None:
    """Routes member `own` along its part of the best of some sampled joint plans.

    `places[0]` holds the members' cells and `places[1]` is scratch. Members with one map and one key agree.
    A detour comes first: joint plans see no further than the horizon, and frequent ones would never leave a room.
    """
    starts, cells, state = places[0], places[1], route.state[0]
    if route.scratch.size:
        state["end"] = state["rethink_step"] = 0
        consider_detour(route, grid, belief.weight, 0, starts[own], horizon)
        if state["end"]:
            return
    best, best_score = 0, -np.inf
    for candidate in range(candidates):
        score = 0.0
        for ahead in range(horizon):
            for member in range(cells.size):
                cell = cells[member] if ahead else starts[member]
                cells[member] = _advance(grid, cell, key, candidate, ahead, member)
            score += joint_score(belief, lifts, cells, overlap_penalty)
        if score > best_score:
            best, best_score = candidate, score
    state["at"], state["end"], state["is_detour"] = 0, horizon, False
    route.cells[0] = starts[own]
    for ahead in range(horizon):
        route.cells[ahead + 1] = _advance(grid, route.cells[ahead], key, best, ahead, own)
