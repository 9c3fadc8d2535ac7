"""A searching agent that keeps to itself. The policies that talk build on it."""

import math
from typing import Any, NamedTuple

import numpy as np

from agent.arrays import Bytes, Floats
from agent.core import HIT, NO_LOOK, Core, Seat
from agent.direct import direct
from agent.grid import Grid
from agent.jit import inline_kernel, kernel
from agent.search.belief import Belief, clamped, entropy, make_belief, probability, total_weight, update
from agent.search.planner import AIM, ENTROPY, Mind, choose, make_window
from agent.search.policies import Policy
from agent.search.route import make_route
from agent.search.sensor import Sensor
from agent.search.settings import SearchSettings
from agent.sketch import LEAST_BELIEF, LEVELS_PER_NAT, TOP_LEVEL, Sketch, coarsen
from netem.inputs import InputError


class Knowledge(NamedTuple):
    """What every agent knows before the search starts."""

    grid: Grid
    log_prior: Floats  # at any offset; minus infinity on walls alone
    sensors: list[Sensor]  # by agent
    settings: SearchSettings
    policy: Policy
    far_sighted: bool  # the map has walls, or a prior that may be flat
    own_key: int  # of this agent's random stream
    team_key: int  # of a stream that the team shares


class SearchCore(Core):
    """Any core with a belief over the target's cell."""

    def probability(self, cell: int) -> float:
        return float(self.view()[cell])


@inline_kernel
def learn(belief: Belief, sensor: Sensor, cell: int, look: int) -> None:
    if look != NO_LOOK:
        update(belief, cell, sensor.hit_log_ratio if look == HIT else sensor.miss_log_ratio)


@direct
@kernel
def _draw(belief: Belief, levels: Bytes) -> float:
    """`agent.sketch.sketch` from the log weights and the running sums, so with no logarithm for each cell."""
    log_total, least = math.log(total_weight(belief)), math.log(LEAST_BELIEF)
    for cell in range(levels.size):
        nats = max(clamped(belief.log_weight[cell]) - log_total, least)
        levels[cell] = np.int32(TOP_LEVEL + LEVELS_PER_NAT * nats)
    return entropy(belief) / math.log(2)


_choose, _learn, _probability = direct(choose), direct(learn), direct(probability)


class Searcher(SearchCore):
    def __init__(self, seat: Seat, knowledge: Knowledge) -> None:
        super().__init__(seat)
        self.knowledge = knowledge
        grid, settings, policy = knowledge.grid, knowledge.settings, knowledge.policy
        belief = make_belief(knowledge.log_prior)
        looks_back = policy.objective == "blend" or policy.decay != "none"
        self.mind = Mind(
            grid,
            knowledge.sensors[seat.agent],
            belief,
            make_route(grid, settings.horizon, knowledge.far_sighted),
            np.array(
                [(ENTROPY, settings.gain == "assume-miss", settings.horizon, knowledge.own_key, 0, 0)], AIM
            ),
            belief.weight / total_weight(belief) if looks_back else np.empty(0),
            make_window(settings.horizon),
        )
        # True if a step is just the kernels `choose` and `learn`, so that a stretch can be one compiled call.
        self.compiled = policy.planner is None

    def choose(self, step: int) -> int:
        planner, grid = self.knowledge.policy.planner, self.mind.grid
        if planner is None:
            return _choose(self.mind, step, self.cell)
        row, col = divmod(self.cell, grid.cols)
        options = [(row + m // 3 - 1, col + m % 3 - 1) for m in range(9) if grid.moves[self.cell] >> m & 1]
        chosen = planner(self.view().reshape(grid.rows, grid.cols), (row, col), options)
        if not isinstance(chosen, tuple | list) or tuple(chosen) not in options:
            raise InputError(
                f"the planner chose {chosen!r} from {(row, col)}, which is not among its options"
            )
        return int(chosen[0] * grid.cols + chosen[1])

    def observe(self, step: int, cell: int, look: int) -> None:
        super().observe(step, cell, look)
        _learn(self.mind.belief, self.mind.sensor, cell, look)

    def probability(self, cell: int) -> float:
        return _probability(self.mind.belief, cell)

    def view(self) -> Floats:
        return self.mind.belief.weight / total_weight(self.mind.belief)

    def sketch(self, block: int) -> Sketch:
        levels = np.empty(self.mind.belief.weight.size, np.uint8)
        entropy_bits = _draw(self.mind.belief, levels)
        return coarsen(levels.reshape(-1, self.seat.cols), block, np.maximum), entropy_bits

    def snapshot(self) -> dict[str, Any]:
        return {"log_weight": self.mind.belief.log_weight}

    def restore(self, state: dict[str, Any]) -> None:
        self.mind = self.mind._replace(belief=make_belief(state["log_weight"]))
