"""Motion hypotheses as the tables that the filter's kernels read.

The filter's state is a stack of layers: a weight for each cell, in each state of each hypothesis. In open
ground a layer hops by one 3×3 stencil. The rim, which is every cell with a move that is not allowed, goes by a
table instead. Its cells are grouped by their allowed moves, so one row of the table serves a whole wall.
"""

import functools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.arrays import Floats
from agent.evidence.logbook import offset
from agent.evidence.settings import Hypothesis, Motion, hypotheses, jump_chance
from agent.evidence.switching import SWITCH_STEPS
from agent.grid import STAY, Grid

Integers = NDArray[np.int64]
RimCells = NDArray[np.uint32]  # unsigned, so that the compiler need not test an index's sign

CLOCKWISE = (1, 2, 5, 8, 7, 6, 3, 0)  # the grid's moves, from north
_TURN_WEIGHTS = (0, 1, 1, 0.15, 0.15, 0.15, 1, 1)  # at a wall, by eighths of a circle: few targets turn back
_ALL_MOVES = 0b111111111
_SLACK_ROWS = 16  # how far a layer can slide before it must be copied back

LAYER = np.dtype(
    [
        ("moves", np.int64),  # how many it may make, staying included; 0 if its home layer moves it
        ("hops", np.int64),  # the same without staying, which comes last
        ("offsets", np.int64, 10),  # what each adds to a cell, and then zeros
        ("chances", np.float64, 10),
        ("back", np.float64),  # if not 0, a loiterer's home: the next layers are where its hops lead
        ("every", np.int64),
        ("hypothesis", np.int64),
        ("start", np.float64),  # the share of the prior
        ("keep", np.float64),  # at a switch, the share kept of the layer's own weight,
        ("turn", np.float64),  # the share taken of its hypothesis's weight,
        ("entry", np.float64),  # and the share taken of all that leaves any hypothesis
        ("lifts", np.int64, 2),  # the layer's range of rows in `Model.lifts`
        ("flows", np.int64, 2),
    ]
)


class Model(NamedTuple):
    cols: int
    cells: int
    margin: int  # the room on each side of a layer
    layers: NDArray[np.void]
    leave: Floats  # by hypothesis, at a switch
    anywhere: Floats  # by cell: what jumps there at a switch
    rim: RimCells  # in order within each group
    lifts: Integers  # rows of (first place in `rim`, count, first place among the lifted weights)
    flows: Integers  # the same, then the layer that the weight goes to and what is added to its cell
    flow_chances: Floats


def _turned(hypothesis: Hypothesis, heading: int, point: int) -> int:
    """The move that a point of the compass becomes under that heading."""
    return CLOCKWISE[(point + heading * 8 // hypothesis.headings) % 8]


def _open_hops(hypothesis: Hypothesis, heading: int) -> dict[int, float]:
    hops = {_turned(hypothesis, heading, point): chance for point, chance in enumerate(hypothesis.hops)}
    hops[STAY] = 1 - sum(hypothesis.hops)
    return {move: chance for move, chance in hops.items() if chance > (1e-12 if move == STAY else 0)}


def _ways_out(hypothesis: Hypothesis, heading: int, blocked: int) -> dict[tuple[int, int], float]:
    """The (heading, move) pairs that may replace a blocked move, with their weights."""
    if hypothesis.wall == "dodge":
        hops = _open_hops(hypothesis, heading)
        return {(heading, move): chance for move, chance in hops.items() if move != STAY}
    if hypothesis.wall == "rebound":
        return {(heading, 8 - blocked): 1}
    if hypothesis.wall == "wait":
        return {}
    forward = hypothesis.hops.index(max(hypothesis.hops))
    return {
        (new, _turned(hypothesis, new, forward)): _TURN_WEIGHTS[(new - heading) * 8 // hypothesis.headings]
        for new in range(hypothesis.headings)
        if new != heading
    }


@functools.lru_cache(maxsize=4096)
def hop_chances(hypothesis: Hypothesis, state: int, allowed: int) -> dict[tuple[int, int], float]:
    """The chance of each (new state, move), on a cell with that bit mask of allowed moves."""
    if not hypothesis.back:
        return _heading_chances(hypothesis, state, allowed)
    ways_out = [STAY, *(move for move in _open_hops(hypothesis, 0) if move != STAY)]  # by state
    if not state:
        hops = _heading_chances(hypothesis, 0, allowed)
        return {(ways_out.index(move), move): chance for (_, move), chance in hops.items()}
    if allowed >> (home := 8 - ways_out[state]) & 1:
        return {(0, home): hypothesis.back, (state, STAY): 1 - hypothesis.back}
    return {(state, STAY): 1}  # no target is ever in that state on such a cell


def _heading_chances(hypothesis: Hypothesis, heading: int, allowed: int) -> dict[tuple[int, int], float]:
    chances: dict[tuple[int, int], float] = defaultdict(float)
    for move, chance in _open_hops(hypothesis, heading).items():
        ways = {(heading, move): 1.0} if allowed >> move & 1 else _ways_out(hypothesis, heading, move)
        ways = {way: weight for way, weight in ways.items() if allowed >> way[1] & 1} or {(heading, STAY): 1}
        for way, weight in ways.items():
            chances[way] += chance * weight / sum(ways.values())
    return dict(chances)


def _own_hops(hypothesis: Hypothesis, state: int) -> dict[int, float]:
    """Those that a layer makes by itself. A loiterer's are all its home layer's."""
    return {} if hypothesis.back and state else _open_hops(hypothesis, state)


def _layer_table(bank: tuple[Hypothesis, ...], jump: float, cols: int) -> NDArray[np.void]:
    layers = np.zeros(sum(len(hypothesis.shares) for hypothesis in bank), LAYER)
    rows = iter(layers)
    for index, hypothesis in enumerate(bank):
        for state, share in enumerate(hypothesis.shares):
            layer, hops = next(rows), _own_hops(hypothesis, state)
            layer["moves"], layer["hops"], layer["back"] = (
                len(hops),
                len(hops.keys() - {STAY}),
                hypothesis.back,
            )
            layer["offsets"][: len(hops)] = [offset(move, cols) for move in hops]
            layer["chances"][: len(hops)] = list(hops.values())
            layer["every"], layer["hypothesis"] = hypothesis.every, index
            layer["start"] = hypothesis.weight * share
            layer["keep"] = max(0, 1 - (hypothesis.leave + hypothesis.turn + jump) * SWITCH_STEPS)
            layer["turn"] = hypothesis.turn * SWITCH_STEPS * share
            layer["entry"] = (hypothesis.entry or hypothesis.weight) * share
    for field in ("start", "entry"):
        layers[field] /= layers[field].sum()
    return layers


def make_model(motion: Motion, grid: Grid) -> Model:
    bank, jump = hypotheses(motion, grid.moves.size), jump_chance(motion)
    layers, free = _layer_table(bank, jump, grid.cols), grid.moves > 0
    rim = np.flatnonzero(free & (grid.moves != _ALL_MOVES))
    rim = rim[np.argsort(grid.moves[rim], kind="stable")]
    groups = np.column_stack(np.unique(grid.moves[rim], return_index=True, return_counts=True)).tolist()
    lifts: list[tuple[int, ...]] = []
    flows: list[tuple[int, ...]] = []
    flow_chances, lifted = [], 0
    pairs = [(hypothesis, state) for hypothesis in bank for state in range(len(hypothesis.shares))]
    for index, (hypothesis, state) in enumerate(pairs):
        first_lift, first_flow = len(lifts), len(flows)
        needed = sum(1 << move for move in _own_hops(hypothesis, state))
        for allowed, first, count in groups:
            if needed & ~allowed:
                lifts.append((first, count, lifted))
                for (new, move), chance in hop_chances(hypothesis, state, allowed).items():
                    flows.append((first, count, lifted, index - state + new, offset(move, grid.cols)))
                    flow_chances.append(chance)
                lifted += count
        layers["lifts"][index], layers["flows"][index] = (first_lift, len(lifts)), (first_flow, len(flows))
    return Model(
        grid.cols,
        free.size,
        (min(_SLACK_ROWS, grid.rows // 4) + 1) * (grid.cols + 1),
        layers,
        np.array([hypothesis.leave * SWITCH_STEPS for hypothesis in bank], np.float64),
        free * (jump * SWITCH_STEPS / free.sum()),
        rim.astype(np.uint32),
        np.array(lifts, np.int64).reshape(-1, 3),
        np.array(flows, np.int64).reshape(-1, 5),
        np.array(flow_chances, np.float64),
    )
