"""Where to look next.

A coin that the whole team shares picks each step's kind. Heads: go to the cells of highest score. Tails: stay on a
cell until it has a label, and then go to the nearest that has none. Agents are matched to cells for least movement.

An agent that holds the team's whole record, and whose link is still up, plans for the whole team and takes its own
part: that is the paper's algorithm. Any other plans alone, within its share of the unlabelled cells. When that
share is finished it turns to the rest, so no cell depends on any one agent.
"""

from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from agent.arrays import Array
from agent.core import AWAY
from agent.direct import direct
from agent.draws import uniform
from agent.jit import inline_kernel, kernel
from agent.survey.bounds import UNLABELLED
from agent.survey.tally import (
    ALL_THE_REST,
    CLOSED,
    OWN_SHARE,
    TOGETHER,
    Tally,
    along_snake,
    is_whole,
    set_rank,
)

_PATIENCE = 4  # an agent is left out of a division after this many rounds of hearing the others but not of it
PLACES, GOALS, MOVERS = range(3)  # the rows of a plan: by place in the crew, but MOVERS lists such places


@inline_kernel
def _is_at_work(tally: Tally, agent: int) -> bool:
    silence = tally.state[0].hearings - tally.peers[agent].seen
    return bool(agent == tally.rule[0].agent or silence <= _PATIENCE * (tally.peers.size - 1))


@kernel
def _allow(tally: Tally, mode: int, share: int, shares: int) -> None:
    """Opens one of several equal stretches of the unlabelled cells, taken along the snake."""
    state, cells, ranks = tally.state[0], tally.cells, tally.ranks
    unlabelled, passed, leaves = cells.size - state.labelled, 0, ranks.size // 2
    state.mode, state.open = mode, 0
    for place in range(cells.size):
        cell = along_snake(tally.rule[0].cols, place)
        held = cells[cell]
        held.allowed = (
            held.label == UNLABELLED and share * unlabelled <= passed * shares < (share + 1) * unlabelled
        )
        passed += held.label == UNLABELLED
        state.open += held.allowed
        ranks[leaves + cell] = held.score if held.allowed else CLOSED
    for node in range(leaves - 1, 0, -1):
        ranks[node] = max(ranks[2 * node], ranks[2 * node + 1])


@inline_kernel
def _divide(tally: Tally, linked: bool) -> bool:
    """Opens the cells that this agent may go to. Says whether it plans for the whole team."""
    rule, state, team = tally.rule[0], tally.state[0], tally.peers.size
    together = (linked or team == 1) and is_whole(tally)
    share = crew = last_look = 0
    others_are_looking = False
    for agent in range(team):
        peer = tally.peers[agent]
        together &= peer.heard_step == state.step and peer.cell != AWAY
        at_work = _is_at_work(tally, agent)
        share += at_work and agent < rule.agent
        crew += at_work
        others_are_looking |= agent != rule.agent and peer.last_look == state.step
        last_look = max(last_look, peer.last_look)
    # A team that has stopped looking holds a label which this agent has lost, so it must earn that again alone.
    together &= state.step - last_look <= (rule.rows + rule.cols if rule.stepwise else 0)
    if together:
        if state.mode != TOGETHER:
            _allow(tally, TOGETHER, 0, 1)
        return True
    if state.hearings != state.divided_hearings or state.mode < OWN_SHARE:
        if state.mode != OWN_SHARE or state.labelled != state.divided_labels or crew != state.divided_crew:
            _allow(tally, OWN_SHARE, share, crew)
        state.divided_hearings, state.divided_labels = state.hearings, state.labelled
        state.divided_crew = crew
    if not state.open and state.mode == OWN_SHARE and (rule.pooling or not (linked and others_are_looking)):
        _allow(tally, ALL_THE_REST, 0, 1)
    return False


@inline_kernel
def _best_cells(tally: Tally, count: int, found: Array) -> None:
    ranks, leaves = tally.ranks, tally.ranks.size // 2
    for index in range(count):
        node = 1
        while node < leaves:
            node = 2 * node + (ranks[2 * node] < ranks[node])
        found[index] = node - leaves
        set_rank(ranks, found[index], CLOSED)
    for index in range(count):
        set_rank(ranks, found[index], tally.cells[found[index]].score)


@inline_kernel
def _add_nearest(tally: Tally, centre: int, wanted: int, found: Array, count: int) -> int:
    """Adds the `wanted` nearest open cells to the first `count` of `found`, but for those already taken."""
    rows, cols = tally.rule[0].rows, tally.rule[0].cols
    centre_row, centre_col = divmod(centre, cols)
    for distance in range(rows + cols):
        for row in range(max(centre_row - distance, 0), min(centre_row + distance + 1, rows)):
            across = distance - abs(row - centre_row)
            for col in range(centre_col - across, centre_col + across + 1, max(2 * across, 1)):
                if 0 <= col < cols and tally.cells[row * cols + col].allowed:
                    if not tally.cells[row * cols + col].taken:
                        tally.cells[row * cols + col].taken = True
                        found[count] = row * cols + col
                        count += 1
                    wanted -= 1
                    if not wanted:
                        return count
    return count


@inline_kernel
def _is_heads(rule: Any, step: int) -> bool:
    """Where a move is one cell, a toss stands for as long as it takes to cross the grid."""
    toss = step // (rule.rows + rule.cols) if rule.stepwise else step
    return bool(rule.sweep or uniform(rule.coin_key, toss) < rule.bandit_share)


@kernel
def shortlist(
    tally: Tally, plan: Array, found: Array, step: int, cell: int, linked: bool
) -> tuple[int, int, int]:
    """Starts a plan in which everyone stays. Returns the crew's size, its movers and the cells `found` for them.

    An agent that is on a cell which is wanted stays there, which no other matching betters. If this agent is such a
    one and may jump, the others' moves are nothing to it, and no movers are returned.
    """
    rule, cells = tally.rule[0], tally.cells
    crew = tally.peers.size if _divide(tally, linked) else 1
    for member in range(crew):
        plan[PLACES, member] = plan[GOALS, member] = tally.peers[member].cell if crew > 1 else cell
    movers = count = 0
    if _is_heads(rule, step) or tally.state[0].open <= crew:
        distinct = min(tally.state[0].open, crew)
        _best_cells(tally, distinct, found)
        count = crew if rule.pooling and distinct else distinct
        for index in range(distinct, count):
            found[index] = found[index - distinct]
        for member in range(crew):
            index = 0
            while index < count and found[index] != plan[PLACES, member]:
                index += 1
            if index < count:
                count -= 1
                found[index] = found[count]
            else:
                plan[MOVERS, movers] = member
                movers += 1
    else:
        for member in range(crew):
            held = cells[plan[PLACES, member]]
            if held.allowed and (rule.pooling or not held.taken):
                held.taken = True
            else:
                plan[MOVERS, movers] = member
                movers += 1
        for index in range(movers):  # of its `crew` nearest, the others cannot take all
            count = _add_nearest(tally, plan[PLACES, plan[MOVERS, index]], crew, found, count)
        for member in range(crew):
            cells[plan[PLACES, member]].taken = False
        for index in range(count):
            cells[found[index]].taken = False
    concerned = rule.stepwise
    for index in range(movers):
        concerned |= crew == 1 or plan[MOVERS, index] == rule.agent
    return crew, movers if concerned and count else 0, count


@kernel
def _fill_distances(plan: Array, found: Array, cols: int, distances: Array) -> None:
    for index in range(distances.shape[1]):
        row, col = divmod(found[index], cols)
        for mover in range(distances.shape[0]):
            from_row, from_col = divmod(plan[PLACES, plan[MOVERS, mover]], cols)
            distances[mover, index] = abs(row - from_row) + abs(col - from_col)


def _walk(places: list[int], goals: list[int], cols: int, pooling: bool) -> list[int]:
    """Each agent in turn goes one row or one column towards its goal, or waits if others are in its way."""
    for member, (place, goal) in enumerate(zip(places, goals, strict=True)):
        down, right = goal // cols - place // cols, goal % cols - place % cols
        for way, stride in sorted(((down, cols), (right, 1)), key=lambda axis: -abs(axis[0])):
            ahead = place + (stride if way > 0 else -stride)
            if way and (pooling or ahead not in places):
                places[member] = ahead
                break
    return places


_shortlist = direct(shortlist)


class Planner:
    def __init__(self, tally: Tally) -> None:
        self._tally = tally
        rule = tally.rule[0]
        self._agent, self._cols = int(rule["agent"]), int(rule["cols"])
        self._pooling, self._stepwise = bool(rule["pooling"]), bool(rule["stepwise"])
        self._plan = np.zeros((3, tally.peers.size), np.int64)
        self._found = np.zeros(max(tally.cells.size, tally.peers.size), np.int64)

    def choose(self, step: int, cell: int, linked: bool) -> int:
        plan, found = self._plan, self._found
        crew, movers, count = _shortlist(self._tally, plan, found, step, cell, linked)
        if not movers:
            return cell
        if movers == count == 1:
            plan[GOALS, plan[MOVERS, 0]] = found[0]
        else:
            distances = np.empty((movers, count))
            _fill_distances(plan, found, self._cols, distances)
            matched, targets = linear_sum_assignment(distances)
            plan[GOALS][plan[MOVERS][matched]] = found[targets]
        member = self._agent if crew > 1 else 0
        if self._stepwise:
            places, goals = plan[:MOVERS, :crew].tolist()
            return _walk(places, goals, self._cols, self._pooling)[member]
        return int(plan[GOALS, member])
