"""Builds the agents of a survey."""

from collections.abc import Iterable, Iterator

import numpy as np

from agent.arrays import Array, Floats
from agent.body import Body, Built
from agent.brief import Brief
from agent.core import AWAY, HIT, MISS, Core, Seat
from agent.draws import stream_key, uniform
from agent.grid import make_grid
from agent.simulation.field import make_field
from agent.simulation.world import draw_starts
from agent.survey.surveyor import Surveyor


class SurveyBody(Body):
    def __init__(self, core: Core, field: Floats, start: int, key: int) -> None:
        self._core, self._field, self._start, self._key = core, field, start, key

    def take_steps(self, first: int, last: int) -> None:
        core = self._core
        for step in range(first, last + 1):
            cell = self._start if core.cell == AWAY else core.choose(step)
            core.observe(step, cell, HIT if uniform(self._key, step) < self._field.item(cell) else MISS)

    def trail(self, since: int, until: int) -> dict[str, Array]:
        cells = self._core.log.cells[since + 1 : until + 1]
        return {"mean": np.where(cells == AWAY, np.nan, self._field[cells]).astype(np.float32)}


def build(brief: Brief, seats: Iterable[Seat]) -> Iterator[Built]:
    field, method = make_field(brief), brief.survey.method()
    starts = draw_starts(brief, make_grid(brief.free()), AWAY)
    for seat in seats:
        core = Surveyor(seat, brief.shape[0], method, stream_key(brief.seed, "coin"))
        yield core, SurveyBody(core, field, starts[seat.agent], stream_key(brief.seed, "sensor", seat.agent))
