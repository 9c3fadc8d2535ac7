"""Where to look next.

Every so often the agent surveys the whole belief, block by block, for a goal: the block with the most belief per
step spent on getting there and searching it. At each step it then weighs that goal against the cells within two
moves, on the belief as predicted for the moment of the look. A peak nearby wins, which is how it follows up a
hit and stays on a target that moves.

A cell counts for less if a teammate was nearer to it when last heard of. Both apply that rule to the same pair of
cells, so they split the ground without a word about plans. A likely cell is exempt: there, all looks help.

A prior's peak is often where the target was last seen, and then likelier than the prior says. So the planner,
though not the belief, counts that cell many times over until the agent has been there a few times.
"""

from typing import NamedTuple

import numpy as np

from agent.arrays import Cells, Floats
from agent.direct import direct
from agent.evidence.filter import flatten, weight_at
from agent.evidence.motion import Integers
from agent.evidence.posterior import Stack
from agent.grid import STAY, Grid, allows, fill_distances, moved
from agent.jit import inline_kernel, kernel

_BLOCK_SIDE = 4
_SEARCH_STEPS = 16  # that a block is expected to take
_NEARBY_WORTH = 0.7  # of a cell next door, against a goal's worth per step
_SECOND_MOVE_WORTH = 2 / 3  # of a cell two moves away, against one next door
_TEAMMATES_WORTH = 0.3
_LIKELY = 0.05
_HUNCH = 0.25  # the belief that the prior's peak is taken to hold
_HUNCH_KEPT = 0.25  # what a visit leaves of that
_SURVEY_STEPS, _SOONEST_SURVEY_STEPS = 16, 4
MEMORY_STEPS = 200  # after which a teammate could be anywhere

Claim = tuple[int, int, int, int, bool]
"""A teammate's row and column when last heard of, this agent's at that step, and whether it has the lower id."""


class Outlook(NamedTuple):
    grid: Grid
    distances: Cells  # by cell, from the latest origin given to `_measure_from`; empty if there are no walls
    queue: Cells
    claims: Integers  # a `Claim` in each row


class Aim(NamedTuple):
    goal: int
    goal_worth: float
    last_seen: int  # the prior's peak
    hunch: float  # how many times over that cell counts, beyond once


@kernel
def _measure_from(outlook: Outlook, origin: int) -> None:
    if outlook.distances.size:
        fill_distances(outlook.grid, origin, outlook.distances, outlook.queue)


@inline_kernel
def _distance(outlook: Outlook, origin: int, cell: int) -> int:
    """In moves, or -1 if there is no way."""
    if outlook.distances.size:
        return int(outlook.distances[cell])
    cols = outlook.grid.cols
    return max(abs(cell // cols - origin // cols), abs(cell % cols - origin % cols))


@inline_kernel
def _share(outlook: Outlook, cell: int, probability: float) -> float:
    """How much of a cell's worth is this agent's to take."""
    if probability < _LIKELY:
        row, col, claims = cell // outlook.grid.cols, cell % outlook.grid.cols, outlook.claims
        for mate in range(claims.shape[0]):
            theirs = (row - claims[mate, 0]) ** 2 + (col - claims[mate, 1]) ** 2
            ours = (row - claims[mate, 2]) ** 2 + (col - claims[mate, 3]) ** 2
            if theirs < ours or (theirs == ours and (row + col) % 2 == claims[mate, 4]):
                return _TEAMMATES_WORTH
    return 1.0


@kernel
def survey(outlook: Outlook, belief: Floats, here: int) -> tuple[int, float]:
    """The likeliest cell of the best block, and that block's worth per step."""
    grid, goal, best = outlook.grid, here, 0.0
    _measure_from(outlook, here)
    for top in range(0, grid.rows, _BLOCK_SIDE):
        for left in range(0, grid.cols, _BLOCK_SIDE):
            total, peak, peak_cell = 0.0, 0.0, here
            for row in range(top, min(top + _BLOCK_SIDE, grid.rows)):
                for cell in range(
                    row * grid.cols + left, row * grid.cols + min(left + _BLOCK_SIDE, grid.cols)
                ):
                    if outlook.distances.size and outlook.distances[cell] < 0:
                        continue
                    total += belief[cell]
                    if belief[cell] > peak:
                        peak, peak_cell = belief[cell], cell
            if total > best * _SEARCH_STEPS:
                worth = total / (_distance(outlook, here, peak_cell) + _SEARCH_STEPS)
                worth *= _share(outlook, peak_cell, peak)
                if worth > best:
                    goal, best = peak_cell, worth
    _measure_from(outlook, goal)
    return goal, best


@kernel
def next_cell(outlook: Outlook, stack: Stack, aim: Aim, here: int) -> int:
    """Of the moves that lead to the best cell nearby or else to the goal, the one onto the likeliest cell."""
    grid, choice, best = outlook.grid, here, (-1.0, -1.0)
    for move in range(9):
        if not allows(grid, here, move):
            continue
        cell = moved(grid, here, move)
        closer = _distance(outlook, aim.goal, cell) < _distance(outlook, aim.goal, here)
        worth = aim.goal_worth if closer else 0.0
        chance_here = 0.0
        for second in range(9):
            if allows(grid, cell, second):
                beyond = moved(grid, cell, second)
                chance = weight_at(stack.weights, stack.origins, beyond) / stack.total
                chance *= 1 + aim.hunch if beyond == aim.last_seen else 1
                nearby = _NEARBY_WORTH * chance * (1.0 if second == STAY else _SECOND_MOVE_WORTH)
                if nearby > worth:
                    worth = max(worth, nearby * _share(outlook, beyond, chance))
                if second == STAY:
                    chance_here = chance
        if (worth, chance_here) > best:
            choice, best = cell, (worth, chance_here)
    return choice


_next_cell = direct(next_cell)


class Planner:
    def __init__(self, grid: Grid, prior: Floats) -> None:
        scratch = np.zeros((2, 0 if grid.moves.all() else grid.moves.size), np.int32)
        self._outlook = Outlook(grid, scratch[0], scratch[1], np.zeros((0, 5), np.int64))
        self._belief = np.empty(grid.moves.size)
        peak = int(prior.argmax())
        has_one_peak = np.count_nonzero(prior == prior[peak]) == 1
        self._aim = Aim(peak, 0.0, peak, float(_HUNCH / prior[peak]) if has_one_peak else 0.0)
        self._surveyed_step = -_SURVEY_STEPS
        self.has_news = False  # set when the radio has brought something since the last survey

    def wants_survey(self, step: int) -> bool:
        return step - self._surveyed_step >= (_SOONEST_SURVEY_STEPS if self.has_news else _SURVEY_STEPS)

    def survey(self, step: int, stack: Stack, here: int, claims: list[Claim]) -> None:
        self._outlook = self._outlook._replace(claims=np.array(claims, np.int64).reshape(-1, 5))
        flatten(*stack, self._belief)
        self._belief[self._aim.last_seen] *= 1 + self._aim.hunch
        goal, worth = survey(self._outlook, self._belief, here)
        self._aim = self._aim._replace(goal=goal, goal_worth=worth)
        self._surveyed_step, self.has_news = step, False

    def choose(self, stack: Stack, here: int) -> int:
        if here == self._aim.goal and self._aim.goal_worth:
            self._aim = self._aim._replace(goal_worth=0.0)
        if here == self._aim.last_seen:
            self._aim = self._aim._replace(hunch=self._aim.hunch * _HUNCH_KEPT)
        return _next_cell(self._outlook, stack, self._aim, here)
