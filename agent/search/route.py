"""Routes: cells that an agent has settled on for its next steps, from a joint plan or as a detour."""

from typing import NamedTuple

import numpy as np

from agent.arrays import Array, Cells, Floats
from agent.grid import Grid, allows, draw_move, moved, reach_neighbours
from agent.jit import inline_kernel, kernel
from agent.search.belief import Belief, heaviest, total_weight

NO_ROUTE = -1
_HALVING_STEPS = 8.0  # a cell this far away is worth half as much
_RETHINK_STEPS = 8

_STATE = np.dtype(
    [
        ("at", np.int64),  # where in `cells` the agent should be now
        ("end", np.int64),
        ("is_detour", np.bool_),
        ("rethink_step", np.int64),
    ]
)


class Route(NamedTuple):
    cells: Cells
    state: Array
    scratch: Cells  # a distance and a queue place for each cell; empty for an agent that takes no detours


def make_route(grid: Grid, horizon: int, far_sighted: bool) -> Route:
    size = grid.moves.size if far_sighted else 0
    return Route(
        np.zeros(max(size, horizon + 1), np.int32), np.zeros(1, _STATE), np.full((2, size), -1, np.int32)
    )


@inline_kernel
def _worth(weight: float, distance: int) -> float:
    return weight / (1 + distance / _HALVING_STEPS)


@inline_kernel
def follow(route: Route, weight: Floats, cell: int) -> int:
    """The next cell, or `NO_ROUTE` if the route has ended, the agent has left it, or a hit is worth a stop."""
    state = route.state[0]
    left = state["end"] - state["at"]
    if left <= 0 or route.cells[state["at"]] != cell:
        state["end"] = 0
        return NO_ROUTE
    if state["is_detour"] and weight[cell] > _worth(weight[route.cells[state["end"]]], left):
        state["end"] = 0
        return NO_ROUTE
    state["at"] += 1
    return int(route.cells[state["at"]])


@kernel
def consider_detour(route: Route, grid: Grid, weight: Floats, step: int, cell: int, horizon: int) -> None:
    """Every few steps, finds the cell with the most belief for its distance. Routes there if it is out of sight."""
    state = route.state[0]
    if step < state["rethink_step"]:
        return
    state["rethink_step"] = step + _RETHINK_STEPS
    distance, queue = route.scratch[0], route.scratch[1]
    ceiling = weight[heaviest(weight)]
    distance[cell], queue[0] = 0, cell
    goal, done, queued = cell, 0, 1
    best = weight[cell]
    while done < queued and _worth(ceiling, distance[queue[done]]) > best:
        reached = queue[done]
        if _worth(weight[reached], distance[reached]) > best:
            goal, best = reached, _worth(weight[reached], distance[reached])
        queued = reach_neighbours(grid, reached, distance, queue, queued)
        done += 1
    if distance[goal] > horizon:
        state["at"], state["end"], state["is_detour"] = 0, distance[goal], True
        route.cells[distance[goal]] = goal
        for place in range(distance[goal] - 1, -1, -1):
            after, richest = route.cells[place + 1], -1.0
            for move in range(9):
                before = moved(grid, after, move)
                if allows(grid, after, move) and distance[before] == place and weight[before] > richest:
                    route.cells[place], richest = before, weight[before]
    for place in range(queued):
        distance[queue[place]] = -1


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
        consider_detour(route, grid, belief.weight, 0, int(starts[own]), horizon)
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
