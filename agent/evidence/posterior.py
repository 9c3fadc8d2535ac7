"""The exact posterior given every look in a team's logbooks, however late and in whatever order they came."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from agent.arrays import Floats
from agent.core import HIT, NO_LOOK
from agent.direct import direct
from agent.evidence import filter
from agent.evidence.logbook import Logbook
from agent.evidence.motion import Integers, make_model
from agent.search.belief import LEAST_PROBABILITY, make_belief, total_weight
from agent.search.searcher import Knowledge, learn
from agent.search.sensor import Sensor

MAX_CHECKPOINTS, _MIN_CHECKPOINTS = 8, 3
_CHECKPOINT_BYTES = 256 << 20  # for them all, on a grid so large that the full number would take more
_CHECKPOINT_STEPS = 64
_LEAST_LOG_PRIOR = -300.0  # against the prior's peak; smaller numbers would underflow, and slowly

_predict, _weigh = direct(filter.predict), direct(filter.weigh)


class Stack(NamedTuple):
    """A cell's probability is the sum of `weights[origin + cell]` over the origins, divided by `total`."""

    weights: Floats
    origins: Integers
    total: float


class Posterior(ABC):
    def __init__(self, knowledge: Knowledge) -> None:
        self._sensors, self._free = knowledge.sensors, knowledge.grid.moves > 0

    @abstractmethod
    def add(self, agent: int, news: list[tuple[int, int, int]]) -> None:
        """These (step, cell, look), in order of step, have just entered that agent's logbook."""

    @abstractmethod
    def after(self, step: int) -> Stack:
        """The belief when that step's looks have been taken. It is valid until the next call."""

    def before(self, step: int) -> Stack:
        """The belief when the target has made that step's move, and nobody has looked."""
        return self.after(step)

    def view(self, step: int) -> Floats:
        belief = np.empty(self._free.size)
        filter.flatten(*self.after(step), belief)
        return np.asarray(np.maximum(belief, LEAST_PROBABILITY) * self._free)


class StillPosterior(Posterior):
    """For a target that never moves, time does not matter: each look is applied once, when it comes."""

    def __init__(self, knowledge: Knowledge) -> None:
        super().__init__(knowledge)
        self._belief, self._origins = make_belief(knowledge.log_prior), np.zeros(1, np.int64)

    def add(self, agent: int, news: list[tuple[int, int, int]]) -> None:
        for _, cell, look in news:
            learn(self._belief, self._sensors[agent], cell, look)

    def after(self, step: int) -> Stack:
        return Stack(self._belief.weight, self._origins, total_weight(self._belief))


def prior_of(log_prior: Floats) -> Floats:
    prior = np.exp(np.maximum(log_prior - log_prior.max(), _LEAST_LOG_PRIOR)) * np.isfinite(log_prior)
    return np.asarray(prior / prior.sum())


def likelihood_ratio(sensor: Sensor, look: int) -> float:
    log_ratio = sensor.hit_log_ratio if look == HIT else sensor.miss_log_ratio
    return math.exp(min(max(log_ratio, -filter.MAX_LOG_RATIO), filter.MAX_LOG_RATIO))


class Tracker(Posterior):
    """A filter that goes back for late looks: to the last checkpoint before them, and forward again from there.

    Looks are always applied in order of step and then of agent, so the result depends only on which are known.
    Checkpoints are taken where each peer's logbook ends or has its first hole, since news starts there, and at
    regular steps. They are thinned so that they lie further apart the older they are.
    """

    def __init__(self, knowledge: Knowledge, books: list[Logbook], own: int) -> None:
        super().__init__(knowledge)
        self._books, self._own, self._prior = books, own, prior_of(knowledge.log_prior)
        self._model = make_model(knowledge.settings.motion, knowledge.grid)
        self._layers = filter.make_layers(self._model)
        self._ratios = [
            [likelihood_ratio(sensor, look) for look in range(NO_LOOK)] for sensor in self._sensors
        ]
        self._shape = self._model.layers.size, self._model.cells
        fitting = _CHECKPOINT_BYTES // (8 * math.prod(self._shape))
        self._capacity = min(max(fitting, _MIN_CHECKPOINTS), MAX_CHECKPOINTS)
        self.checkpoints: dict[int, tuple[Floats, Floats]] = {}  # by step, in order: (weights, totals)
        self._unused: list[Floats] = []
        self._moved_step = self._looked_step = 0  # the layers hold the moves and the looks up to these steps
        self._peers_books = [book for peer, book in enumerate(books) if peer != own]
        self._fronts = self._find_fronts()
        self._checkpoint_due_step = 0
        self._stale = True  # they lack a look of a step that they have passed
        self.predictions = 0  # steps of the filter, replays included

    def add(self, agent: int, news: list[tuple[int, int, int]]) -> None:
        if agent != self._own:
            self._fronts = self._find_fronts()
        oldest = next((step for step, _, look in news if look != NO_LOOK), None)
        if oldest is not None and oldest <= self._looked_step:
            self._stale = True
            self._drop([step for step in self.checkpoints if step >= oldest])

    def _find_fronts(self) -> set[int]:
        """Of the steps at which peers' logbooks end or have their first holes, the oldest and the two newest."""
        ends = sorted({step for book in self._peers_books for step in (book.complete, book.latest)})
        return {*ends[:1], *ends[-2:]}

    def after(self, step: int) -> Stack:
        if self._stale or self._moved_step > step:
            self._rewind(step)
        if self._looked_step < step:
            self._advance(step)
        return self._stack()

    def before(self, step: int) -> Stack:
        self.after(step - 1)
        self._move_to(step)
        return self._stack()

    def _stack(self) -> Stack:
        return Stack(self._layers.weights, self._layers.origins, self._layers.totals[0])

    def _move_to(self, step: int) -> None:
        if self._moved_step < step:
            _predict(self._model, self._layers, step)
            self._moved_step, self.predictions = step, self.predictions + 1

    def _rewind(self, limit: int) -> None:
        self._drop([step for step in self.checkpoints if step > limit])
        step = max(self.checkpoints, default=0)
        if step:
            weights, self._layers.totals[:] = self.checkpoints[step]
            filter.load(self._layers, weights)
        else:
            filter.start(self._model, self._layers, self._prior)
        self._moved_step, self._looked_step, self._stale = step, step, False
        self._checkpoint_due_step = step + _CHECKPOINT_STEPS

    def _advance(self, until: int) -> None:
        while self._looked_step < until:
            first = self._looked_step + 1
            looks: list[list[tuple[int, float]]] = [
                [] for _ in range(min(until - first + 1, _CHECKPOINT_STEPS))
            ]
            for book, ratios in zip(self._books, self._ratios, strict=True):
                for step, cell, look in (
                    book.read(first, first + len(looks) - 1) if book.latest >= first else ()
                ):
                    if look != NO_LOOK:
                        looks[step - first].append((cell, ratios[look]))
            for step, weighings in enumerate(looks, first):
                self._move_to(step)
                for cell, ratio in weighings:
                    _weigh(self._model, self._layers, cell, ratio)
                self._looked_step = step
                if step in self._fronts or step >= self._checkpoint_due_step:
                    self._keep(step)

    def _keep(self, now: int) -> None:
        self._checkpoint_due_step = now + _CHECKPOINT_STEPS
        settled = [step for step in [*self.checkpoints, now] if step <= min(self._fronts, default=now)]
        self._drop(settled[:-1])  # no look can come for a step that every logbook has
        if len(self.checkpoints) == self._capacity:
            steps = [0, *self.checkpoints, now]

            def harm(at: int) -> tuple[bool, float]:
                """Without this checkpoint, the most steps that would be replayed for each step of a look's age."""
                return steps[at] in self._fronts, (now - steps[at - 1]) / (
                    now - steps[at + 1] + _CHECKPOINT_STEPS
                )

            self._drop([steps[min(range(1, len(steps) - 1), key=harm)]])
        weights = self._unused.pop() if self._unused else np.empty(self._shape)
        filter.save(self._layers, weights)
        self.checkpoints[now] = weights, self._layers.totals.copy()

    def _drop(self, steps: list[int]) -> None:
        self._unused += [self.checkpoints.pop(step)[0] for step in steps]
