"""Lays out a search from its brief: the grid, the prior, the target's path and the agents' first cells."""

import math
import random
from typing import NamedTuple

import numpy as np

from agent.arrays import Cells, Floats
from agent.brief import Brief
from agent.draws import stream_key
from agent.grid import Grid, make_grid
from agent.simulation.targets import target_path

# What a cell of 0 in a user's prior gets, as a share of the greatest: the target may still move there.
_LEAST_PRIOR = 1e-12


class World(NamedTuple):
    grid: Grid
    log_prior: Floats
    target: Cells  # by step
    starts: list[int]


def gaussian_log_prior(shape: tuple[int, int], centre: tuple[float, float], spread: float) -> Floats:
    """Eq. 3."""
    rows, cols = ((np.arange(side) - middle) ** 2 for side, middle in zip(shape, centre, strict=True))
    return np.asarray(np.add.outer(rows, cols).ravel() / (-2 * (spread * min(shape)) ** 2))


def draw_starts(brief: Brief, grid: Grid, avoided: int) -> list[int]:
    """The cells given, or else distinct open ones other than `avoided`. A larger team keeps a smaller one's."""
    if brief.world.starts is not None:
        return [row * grid.cols + col for row, col in brief.world.starts]
    draws, size = random.Random(stream_key(brief.seed, "starts")), grid.moves.size
    taken = {avoided: None}
    while len(taken) <= brief.agents:
        cell = int(draws.random() * size)
        if grid.moves[cell]:
            taken[cell] = None
    return list(taken)[1:]


def _target_start(brief: Brief, grid: Grid, draw: float) -> int:
    if "track" in brief.files:
        return int(brief.files["track"][0])
    if brief.world.last_seen is not None:
        return brief.world.last_seen[0] * grid.cols + brief.world.last_seen[1]
    chances = np.cumsum(brief.files["prior"].ravel() if "prior" in brief.files else grid.moves > 0)
    return int(np.searchsorted(chances, draw * chances[-1], side="right"))


def _log_prior(brief: Brief, start: int, angle: float) -> Floats:
    if "prior" in brief.files:
        prior = brief.files["prior"].ravel()
        return np.asarray(np.log(np.maximum(prior / prior.max(), _LEAST_PRIOR)))
    (rows, cols), offset = brief.shape, brief.world.prior_offset * min(brief.shape)
    row, col = brief.world.last_seen or divmod(start, cols)
    centre = (
        min(max(row + offset * math.sin(angle), 0), rows - 1),
        min(max(col + offset * math.cos(angle), 0), cols - 1),
    )
    return gaussian_log_prior(brief.shape, centre, brief.world.prior_spread)


def make_world(brief: Brief) -> World:
    """It depends on the seed and `[world]` alone, so every policy meets the same one."""
    grid = make_grid(brief.free())
    draws = random.Random(stream_key(brief.seed, "world"))
    start = _target_start(brief, grid, draws.random())
    log_prior = _log_prior(brief, start, 2 * math.pi * draws.random())
    log_prior[grid.moves == 0] = -math.inf
    if "track" in brief.files:  # after its last line the target stays
        track = brief.files["track"]
        target = track[np.clip(np.arange(brief.steps + 1) - 1, 0, track.size - 1)].astype(np.int32)
    else:
        target = target_path(brief.world.target, grid, start, brief.steps, stream_key(brief.seed, "target"))
    return World(grid, log_prior, target, draw_starts(brief, grid, start))
