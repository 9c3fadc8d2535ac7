"""A simulated searcher's body: it draws the looks (Eq. 1) and scores the belief against the truth."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agent.arrays import Array, Cells
from agent.body import Body
from agent.core import AWAY, HIT, MISS, Log
from agent.direct import direct
from agent.draws import uniform
from agent.jit import inline_kernel, kernel
from agent.search.belief import probability
from agent.search.planner import Mind, choose
from agent.search.searcher import SearchCore, Searcher, learn


class Truth(NamedTuple):
    target: Cells  # by step
    score: NDArray[np.float32]  # by step: the belief at the target when the step ended
    start: int
    key: int
    false_positive: float
    false_negative: float


@inline_kernel
def look(truth: Truth, step: int, cell: int) -> int:
    chance = 1 - truth.false_negative if cell == truth.target[step] else truth.false_positive
    return HIT if uniform(truth.key, step) < chance else MISS


@direct
@kernel
def _stretch(mind: Mind, log: Log, truth: Truth, cell: int, first: int, last: int) -> int:
    """`SearchBody.take_steps` in one call, over the kernels that its single steps reach through the core."""
    for step in range(first, last + 1):
        if log.cells[step - 1] != AWAY:
            truth.score[step - 1] = probability(mind.belief, truth.target[step - 1])
        cell = truth.start if cell == AWAY else choose(mind, step, cell)
        log.cells[step], log.looks[step] = cell, look(truth, step, cell)
        learn(mind.belief, mind.sensor, cell, log.looks[step])
    return cell


class SearchBody(Body):
    """A step is scored when the next begins, so that the score has what the radio brought during it."""

    def __init__(
        self, core: SearchCore, target: Cells, start: int, key: int, rates: tuple[float, float]
    ) -> None:
        self._core = core
        self._searcher = core if isinstance(core, Searcher) else None
        self._truth = Truth(target, np.full(target.size, np.nan, np.float32), start, key, *rates)

    def _score(self) -> None:
        step = self._core.step
        if step:
            self._truth.score[step] = self._core.probability(int(self._truth.target[step]))

    def take_steps(self, first: int, last: int) -> None:
        core, searcher, truth = self._core, self._searcher, self._truth
        if searcher is not None and searcher.compiled:
            core.step, core.cell = last, _stretch(searcher.mind, core.log, truth, core.cell, first, last)
            return
        for step in range(first, last + 1):
            if core.step == step - 1:
                self._score()
            cell = truth.start if core.cell == AWAY else core.choose(step)
            core.observe(step, cell, look(truth, step, cell))

    def trail(self, since: int, until: int) -> dict[str, Array]:
        if since < self._core.step <= until:
            self._score()
        steps = slice(since + 1, until + 1)
        return {"target": self._truth.target[steps], "score": self._truth.score[steps]}
