"""Frames: the whole team's sketches, taken now and then as a run goes."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from agent.arrays import Array, Bytes
from agent.sketch import Sketch, sketch

if TYPE_CHECKING:
    from beliefgate.session import Session

_MAX_SIDE = 220
_MAX_FRAME_CELLS = 1_000_000  # of the whole team
# A search is decided early, so the gap between frames grows with the step, up to a share of the run.
# A survey's labels keep coming until it ends, which is long before its last allowed step.
_GAP_SHARE_OF_STEP = {"search": 1 / 6, "survey": 1 / 40}
_GAP_SHARE_OF_RUN = 1 / 40
# A team that holds more cells than this is filmed less often, in proportion and up to a point.
_CHEAP_CELLS, _MAX_SLOWING = 100_000, 8


class Frame(NamedTuple):
    step: int
    levels: Bytes  # (agents, rows of blocks, columns of blocks)
    doubt: Array  # by agent: the entropy ratio, or the share of cells with no label; NaN if never heard from


class Film:
    """Watches a session. The last frame is always the latest; it stays only if it was due."""

    def __init__(self, session: "Session") -> None:
        self.frames: list[Frame] = []
        self._session = session
        self._brief = brief = session.brief
        cells = math.prod(brief.shape)
        # The side, in cells, of one of a frame's pixels.
        self.block = math.ceil(
            max(max(brief.shape) / _MAX_SIDE, math.sqrt(brief.agents * cells / _MAX_FRAME_CELLS))
        )
        self._blank = np.zeros([-(-side // self.block) for side in brief.shape], np.uint8)
        self._open_cells = int(brief.files["free"].sum()) if "free" in brief.files else cells
        self._slowing = min(max(brief.agents * cells / _CHEAP_CELLS, 1), _MAX_SLOWING)
        self._kept = 0  # frames that were due
        self._sketches: list[Sketch | None] = [None] * brief.agents
        self._due_step = session.extra_watch_step = 1
        session.watchers.append(self._watch)

    def _watch(self, session: "Session") -> None:
        if session.step >= self._due_step:
            self.take()
            if self._due_step - session.step < session.chunk_steps:  # or else a chunk's end is soon enough
                session.extra_watch_step = self._due_step

    def take(self) -> None:
        """Asks the agents. One that is away keeps its last sketch."""
        questions = {agent: {"sketch": self.block} for agent in self._session.health.live()}
        for agent, answer in self._session.team.ask(questions).items():
            self._sketches[agent] = answer["sketch"]
        self._add(self._sketches)

    def conclude(self) -> None:
        """The last frame of a finished run, from the views that it ended with."""
        views, shape = self._session.history.views, self._brief.shape
        self._add([None if view is None else sketch(view.reshape(shape), self.block) for view in views])

    def _doubt(self, measure: float) -> float:
        if self._brief.mission == "search":
            return measure / math.log2(self._open_cells)
        return 1 - measure / self._open_cells

    def _add(self, sketches: list[Sketch | None]) -> None:
        step, brief = max(self._session.step, 1), self._brief
        levels = np.array([drawn[0] if drawn else self._blank for drawn in sketches])
        doubt = np.array([self._doubt(drawn[1]) if drawn else np.nan for drawn in sketches], np.float32)
        again = bool(self.frames) and self.frames[-1].step == step
        staying = len(self.frames) - 1 if again else self._kept
        # In one assignment, since the live view's thread reads them.
        self.frames[staying:] = [Frame(step, levels, doubt)]
        if step >= self._due_step:
            gap = min(step * _GAP_SHARE_OF_STEP[brief.mission], brief.steps * _GAP_SHARE_OF_RUN)
            self._due_step, self._kept = step + round(max(gap, 1) * self._slowing), len(self.frames)
