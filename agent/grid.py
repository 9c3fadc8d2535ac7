"""The grid, and the moves that it allows.

A cell is `row * cols + col`. Move `m` of 0..8 changes the row by `m // 3 - 1` and the column by `m % 3 - 1`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.arrays import Cells
from agent.draws import below
from agent.jit import inline_kernel, kernel

STAY = 4
UP, LEFT, RIGHT, DOWN = 1, 3, 5, 7
STRAIGHT_MOVES = 1 << UP | 1 << LEFT | 1 << RIGHT | 1 << DOWN


class Grid(NamedTuple):
    rows: int
    cols: int
    moves: NDArray[np.uint16]  # per cell, bit m is set if move m is allowed; a wall allows none


def make_grid(free: NDArray[np.bool_]) -> Grid:
    """A diagonal move needs both cells beside it free, so that nothing cuts a wall's corner."""
    rows, cols = free.shape
    padded = np.zeros((rows + 2, cols + 2), np.bool_)
    padded[1:-1, 1:-1] = free
    moves = np.zeros(free.shape, np.uint16)
    for move in range(9):
        to_rows, to_cols = slice(move // 3, move // 3 + rows), slice(move % 3, move % 3 + cols)
        allowed = free & padded[to_rows, to_cols] & padded[to_rows, 1:-1] & padded[1:-1, to_cols]
        moves |= allowed.astype(np.uint16) << move
    return Grid(rows, cols, moves.ravel())


@inline_kernel
def allows(grid: Grid, cell: int, move: int) -> bool:
    return bool(grid.moves[cell] >> move & 1)


@inline_kernel
def moved(grid: Grid, cell: int, move: int) -> int:
    return cell + (move // 3 - 1) * grid.cols + move % 3 - 1


@inline_kernel
def draw_move(moves: int, key: int, index: int) -> int:
    """One of the moves in a bit mask, each as likely; `STAY` if there is none."""
    if moves == 0b111111111:
        return below(key, index, 9)
    count = 0
    for move in range(9):
        count += moves >> move & 1
    skip = below(key, index, count)
    for move in range(9):
        skip -= moves >> move & 1
        if skip < 0:
            return move
    return STAY


@inline_kernel
def reach_neighbours(grid: Grid, cell: int, distance: Cells, queue: Cells, queued: int) -> int:
    """One turn of a breadth-first search, where unreached cells have distance -1. Returns the queue's length."""
    for move in range(9):
        if allows(grid, cell, move):
            neighbour = moved(grid, cell, move)
            if distance[neighbour] < 0:
                distance[neighbour] = distance[cell] + 1
                queue[queued] = neighbour
                queued += 1
    return queued


@kernel
def fill_distances(grid: Grid, origin: int, distance: Cells, queue: Cells) -> None:
    """The fewest moves from `origin` to each cell, or -1."""
    distance[:] = -1
    distance[origin], queue[0] = 0, origin
    done, queued = 0, 1
    while done < queued:
        queued = reach_neighbours(grid, queue[done], distance, queue, queued)
        done += 1
