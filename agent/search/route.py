"""Routes: cells that an agent has settled on for its next steps, from a joint plan or as a detour."""

from typing import NamedTuple

import numpy as np

from agent.arrays import Array, Cells, Floats
from agent.grid import Grid, allows, moved, reach_neighbours
from agent.jit import inline_kernel, kernel
from agent.search.belief import heaviest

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
