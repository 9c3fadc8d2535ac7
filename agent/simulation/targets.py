"""How the five built-in targets move. A target never enters or cuts through a wall."""

import numpy as np

from agent.arrays import Cells
from agent.draws import uniform
from agent.grid import (
    DOWN,
    LEFT,
    RIGHT,
    STAY,
    STRAIGHT_MOVES,
    UP,
    Grid,
    allows,
    draw_move,
    fill_distances,
    moved,
)
from agent.jit import inline_kernel, kernel


@kernel
def _wander(grid: Grid, key: int, path: Cells) -> None:
    """Stays with probability 0.2, or else steps to one of its four neighbours."""
    for step in range(2, path.size):
        cell = path[step - 1]
        moves = 0 if uniform(key, 2 * step) < 0.2 else grid.moves[cell] & STRAIGHT_MOVES
        path[step] = moved(grid, cell, draw_move(moves, key, 2 * step + 1))


@kernel
def _evade(grid: Grid, key: int, path: Cells) -> None:
    """With probability 0.7 steps away from the centre, if it can; or else to one of its four neighbours."""
    for step in range(2, path.size):
        cell = path[step - 1]
        row, col = divmod(cell, grid.cols)
        away = 1 << (UP if row < grid.rows // 2 else DOWN) | 1 << (LEFT if col < grid.cols // 2 else RIGHT)
        moves = grid.moves[cell] & STRAIGHT_MOVES
        if uniform(key, 2 * step) < 0.7 and moves & away:
            moves &= away
        path[step] = moved(grid, cell, draw_move(moves, key, 2 * step + 1))


@inline_kernel
def _squared_distance(grid: Grid, cell: int, other: int) -> int:
    return (cell // grid.cols - other // grid.cols) ** 2 + (cell % grid.cols - other % grid.cols) ** 2


@inline_kernel
def _nearest_other(grid: Grid, corners: Cells, cell: int) -> int:
    nearest, least = 0, 1 << 62
    for corner in range(4):
        if 0 < _squared_distance(grid, cell, corners[corner]) < least:
            nearest, least = corner, _squared_distance(grid, cell, corners[corner])
    return nearest


@kernel
def _tour(grid: Grid, corners: Cells, distances: Cells, circuit: bool, path: Cells) -> None:
    """Heads for a corner: the next one clockwise on a circuit, or else the nearest that it is not on."""
    goal = _nearest_other(grid, corners, path[1])
    for step in range(2, path.size):
        cell = path[step - 1]
        if not circuit:
            goal = _nearest_other(grid, corners, cell)
        elif cell == corners[goal]:
            goal = (goal + 1) % 4
        best, least = STAY, 1 << 62
        for move in range(9):
            if allows(grid, cell, move):
                there = moved(grid, cell, move)
                by_path = np.int64(distances[goal, there]) << 44 if distances.size else 0
                remoteness = int(by_path + _squared_distance(grid, there, corners[goal]))
                if remoteness < least:
                    best, least = move, remoteness
        path[step] = moved(grid, cell, best)


def _corners(grid: Grid, start: int) -> tuple[Cells, Cells]:
    """The corners clockwise; with walls, the nearest cells to them that can be reached, and the distances to those."""
    size = grid.moves.size
    corners = np.array([0, grid.cols - 1, size - 1, size - grid.cols], np.int32)
    if grid.moves.all():
        return corners, np.empty((4, 0), np.int32)
    distances, queue = np.empty((4, size), np.int32), np.empty(size, np.int32)
    fill_distances(grid, start, distances[0], queue)
    reached = np.flatnonzero(distances[0] >= 0)
    rows, cols = np.divmod(reached, grid.cols)
    for index, corner in enumerate(corners.tolist()):
        row, col = divmod(corner, grid.cols)
        corners[index] = reached[np.argmin((rows - row) ** 2 + (cols - col) ** 2)]
        fill_distances(grid, int(corners[index]), distances[index], queue)
    return corners, distances


def target_path(target: str, grid: Grid, start: int, steps: int, key: int) -> Cells:
    """The target's cell, indexed by step."""
    path = np.full(steps + 1, start, np.int32)
    if target == "random":
        _wander(grid, key, path)
    elif target == "evasive":
        _evade(grid, key, path)
    elif target != "stationary":
        _tour(grid, *_corners(grid, start), target == "patrol", path)
    return path
