"""What one agent holds: every agent's counts as far as it has heard them, their sums, and the labels.

Each agent is the origin of a stream of entries, stamped in half-steps. Stamp 2t is its running count for the cell
that it looked at in step t, and replaces its earlier count for that cell. Stamp 2t − 1 announces a label that no
count of its own has carried. A count is a total, never a difference, so hearing it twice or by two routes changes
nothing; and it follows from the origin's own log alone, so a restart from the journal repeats it exactly.
"""

import math
from typing import NamedTuple

import numpy as np

from agent.arrays import Array, Floats
from agent.core import AWAY, HIT, NO_LOOK, Seat
from agent.jit import inline_kernel, kernel
from agent.survey.bounds import UNLABELLED, WHOLE, make_tests, radius, verdict
from agent.survey.settings import MethodSettings

LOOKS, HITS, LABEL_STAMP, COUNT_STAMP = range(4)
UNDIVIDED, TOGETHER, OWN_SHARE, ALL_THE_REST = range(4)  # the modes of planning
# Cells in the order of their labels, and cells with looks that `review` has not seen.
LABELLED, UNREVIEWED = range(2)
MAX_SPANS = 256
CLOSED = -math.inf  # the rank of a cell that is not to be visited


def _record(**names_by_type: str) -> np.dtype[np.void]:
    return np.dtype(
        [(name, kind) for kind, names in names_by_type.items() for name in names.split()], align=True
    )


RULE = _record(
    f8="threshold tolerance log_odds bandit_share",
    i8="agent rows cols steps coin_key",
    b1="paper sweep pooling stepwise",
)
STATE = _record(
    i8="step labelled announced unreviewed open spans hearings learned "
    "mode divided_labels divided_hearings divided_crew"
)
CELL = _record(f8="score", i4="looks hits", i2="origins", i1="label", b1="untold unreviewed allowed taken")
PEER = _record(
    # clock: every entry of its stream up to this stamp is held. offered: somebody has said that they hold this much.
    # wanted: the stamp after which a peer has asked for its entries, or -1. seen: `hearings` when it last was at work.
    i8="clock offered wanted last_stamp last_look heard_step cell seen",
    b1="linked",
)


class Tally(NamedTuple):
    rule: Array  # one RULE
    state: Array  # one STATE
    tests: Array
    cells: Array  # a CELL each
    peers: Array  # a PEER for each agent, this one included
    entries: Array  # by origin and cell: LOOKS, HITS, LABEL_STAMP, COUNT_STAMP
    lists: Array  # rows LABELLED and UNREVIEWED
    ranks: Floats  # a tournament tree whose leaves are the scores of the open cells


def make_tally(seat: Seat, rows: int, method: MethodSettings, coin_key: int) -> Tally:
    size = rows * seat.cols
    rule = {
        "threshold": method.threshold,
        "tolerance": method.tolerance,
        "log_odds": math.log(size / method.error_rate),
        "bandit_share": method.bandit_share,
        "agent": seat.agent,
        "rows": rows,
        "cols": seat.cols,
        "steps": seat.steps,
        "coin_key": coin_key,
        "paper": method.bound == "paper",
        "sweep": method.strategy == "sweep",
        "pooling": method.pooling,
        "stepwise": method.one_cell_a_step,
    }
    tally = Tally(
        np.array([tuple(rule[name] for name in RULE.names or ())], RULE),
        np.zeros(1, STATE),
        make_tests(size, seat.team, method.error_rate),
        np.zeros(size, CELL),
        np.zeros(seat.team, PEER),
        np.zeros((seat.team, size, 4), np.int32),
        np.zeros((2, size), np.int32),
        np.full(2 << (size - 1).bit_length(), CLOSED),
    )
    tally.peers["wanted"], tally.peers["cell"] = -1, AWAY
    _score_all(tally)
    return tally


@inline_kernel
def along_snake(cols: int, place: int) -> int:
    """The cell at a place on the path that runs along each row in turn, there and back; and the reverse."""
    row, col = divmod(place, cols)
    return row * cols + (cols - 1 - col if row & 1 else col)


@kernel
def _score(tally: Tally, cell: int) -> float:
    """The bandit's optimistic mean. For the sweep, how soon the cell's turn comes.

    Pass p of the sweep, from 0, takes a cell to 2^(p+1) − 1 looks. It runs along one stretch of the snake for each
    agent, forwards and backwards by turns.
    """
    rule, looks, size, team = tally.rule[0], tally.cells[cell].looks, tally.cells.size, tally.peers.size
    if not rule.sweep:
        return float(tally.cells[cell].hits / looks + radius(rule, looks)) if looks else math.inf
    passes = int(math.log2(looks + 1.5))
    progress = along_snake(rule.cols, cell) * team % size
    return -float(passes * size + (size - 1 - progress if passes & 1 else progress))


@kernel
def _score_all(tally: Tally) -> None:
    for cell in range(tally.cells.size):
        tally.cells[cell].score = _score(tally, cell)


@kernel
def set_rank(ranks: Floats, cell: int, rank: float) -> None:
    node = ranks.size // 2 + cell
    while node and ranks[node] != rank:
        ranks[node] = rank
        rank = max(rank, ranks[node ^ 1])
        node >>= 1


@kernel
def commit(tally: Tally, cell: int, label: int, untold: bool) -> None:
    """A label is for good."""
    state, held = tally.state[0], tally.cells[cell]
    if label != UNLABELLED and held.label == UNLABELLED:
        held.label, held.untold = label, untold
        tally.lists[LABELLED, state.labelled] = cell
        state.labelled += 1
        if held.allowed:
            held.allowed = False
            state.open -= 1
            set_rank(tally.ranks, cell, CLOSED)


@kernel
def take_count(tally: Tally, origin: int, cell: int, looks: int, hits: int, stamp: int) -> None:
    """Keeps an origin's count for a cell if it is later than the one held."""
    state, held = tally.state[0], tally.cells[cell]
    entry, peer = tally.entries[origin, cell], tally.peers[origin]
    if stamp <= entry[COUNT_STAMP]:
        return
    held.origins += entry[LOOKS] == 0
    held.looks += looks - entry[LOOKS]
    held.hits += hits - entry[HITS]
    state.learned += looks - entry[LOOKS]
    entry[LOOKS], entry[HITS], entry[COUNT_STAMP] = looks, hits, stamp
    peer.last_stamp, peer.last_look = max(peer.last_stamp, stamp), max(peer.last_look, stamp // 2)
    peer.seen = state.hearings
    held.score = _score(tally, cell)
    if held.allowed:
        set_rank(tally.ranks, cell, held.score)
    if not held.unreviewed:
        held.unreviewed = True
        tally.lists[UNREVIEWED, state.unreviewed] = cell
        state.unreviewed += 1


@kernel
def take_label(tally: Tally, origin: int, cell: int, stamp: int) -> None:
    """Notes that an origin has announced a cell's label, so that this can be relayed."""
    entry, peer = tally.entries[origin, cell], tally.peers[origin]
    entry[LABEL_STAMP], peer.last_stamp = max(entry[LABEL_STAMP], stamp), max(peer.last_stamp, stamp)


@kernel
def is_whole(tally: Tally) -> bool:
    """Whether this agent holds every look that the team has taken up to its own latest step."""
    for agent in range(tally.peers.size):  # noqa: SIM110 (numba has no generator expressions)
        if tally.peers[agent].clock != 2 * tally.state[0].step:
            return False
    return True


@kernel
def review(tally: Tally) -> None:
    """Labels what the team's whole record settles, if this agent holds that."""
    state = tally.state[0]
    if not is_whole(tally):
        return
    for index in range(state.unreviewed):
        cell = tally.lists[UNREVIEWED, index]
        held = tally.cells[cell]
        held.unreviewed = False
        if held.label == UNLABELLED:
            label = verdict(tally.rule[0], tally.tests[WHOLE], held.looks, held.hits)
            commit(tally, cell, label, tally.peers.size > 1)
    state.unreviewed = 0


@kernel
def take_step(tally: Tally, fresh: Array, step: int, cell: int, look: int, able: bool) -> int:
    """Adds this agent's own step to its stream, and returns how many cells have labels.

    `fresh` gets the step's entries, in the form that `wire.write_counts` takes.
    """
    rule, state, held = tally.rule[0], tally.state[0], tally.cells[cell]
    own, entry = tally.peers[rule.agent], tally.entries[rule.agent, cell]
    state.step, own.clock, own.heard_step, own.cell = step, 2 * step, step, cell if able else AWAY
    while state.announced < state.labelled:
        labelled = tally.lists[LABELLED, state.announced]
        state.announced += 1
        if tally.cells[labelled].untold:
            take_label(tally, rule.agent, labelled, 2 * step - 1)
            fresh[0] = 2 * labelled
            break
    if look != NO_LOOK:
        looks, hits = entry[LOOKS] + 1, entry[HITS] + (look == HIT)
        take_count(tally, rule.agent, cell, looks, hits, 2 * step)
        fresh[1] = 2 * cell + 1
        if state.mode != TOGETHER:  # or else the team's whole record is about to decide, as in the paper
            label = verdict(rule, tally.tests[1], looks, hits)
            if label == UNLABELLED and held.origins > 1:
                label = verdict(rule, tally.tests[held.origins], held.looks, held.hits)
            commit(tally, cell, label, False)  # the count carries it
    review(tally)
    return int(state.labelled)
