"""Frames: the whole team's sketches, taken now and then as a run goes."""

import math
import time
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from agent.arrays import Array, Bytes
from agent.sketch import sketch

if TYPE_CHECKING:
    from beliefgate.session import Session

_MAX_SIDE = 220
_MAX_FRAME_CELLS = 1_000_000  # of the whole team
# A search is decided early, so the gap between frames grows with the step, up to a share of the run.
# A survey's labels keep coming until it ends, which is long before its last allowed step.
_GAP_SHARE_OF_STEP = {"search": 1 / 10, "survey": 1 / 40}
_GAP_SHARE_OF_RUN = 1 / 40
# A team that holds more cells than this is filmed less often, in proportion and up to a point.
_CHEAP_CELLS, _MAX_SLOWING = 100_000, 8
_WHOLE_VIEW_SECONDS = 5.0  # how often whole beliefs are fetched, for the record of a run that is interrupted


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
        self._open_cells = int(brief.files["free"].sum()) if "free" in brief.files else cells
        self._slowing = min(max(brief.agents * cells / _CHEAP_CELLS, 1), _MAX_SLOWING)
        self._kept = 0
        self._viewed_at = -math.inf
        self._due_step = session.extra_watch_step = 1
        session.watchers.append(self._watch)

    def _watch(self, session: "Session") -> None:
        if session.step >= self._due_step:
            self.take()
            if self._due_step - session.step < session.chunk_steps:  # or else a chunk's end is soon enough
                session.extra_watch_step = self._due_step

    def take(self) -> None:
        """Asks the agents. One that is away keeps its last sketch."""
        now = time.monotonic()
        if view := now - self._viewed_at > _WHOLE_VIEW_SECONDS:
            self._viewed_at = now
        self._add(self._session.collect(view, self.block).sketches)

    def conclude(self) -> None:
        """The last frame of a finished run, from the views that it ended with."""
        views, shape = self._session.history.views, self._brief.shape
        self._add([None if view is None else sketch(view.reshape(shape), self.block) for view in views])

    def _add(self, sketches: list[tuple[Bytes, float] | None]) -> None:
        step, brief = max(self._session.step, 1), self._brief
        levels = np.zeros((brief.agents, *(-(-side // self.block) for side in brief.shape)), np.uint8)
        measures = np.full(brief.agents, np.nan, np.float32)
        for agent, drawn in enumerate(sketches):
            if drawn is not None:
                levels[agent], measures[agent] = drawn
        is_search = brief.mission == "search"
        doubt = measures / math.log2(self._open_cells) if is_search else 1 - measures / self._open_cells
        again = bool(self.frames) and self.frames[-1].step == step
        self.frames[len(self.frames) - 1 if again else self._kept :] = [Frame(step, levels, doubt)]
        if step >= self._due_step:
            gap = min(step * _GAP_SHARE_OF_STEP[brief.mission], brief.steps * _GAP_SHARE_OF_RUN)
            self._due_step, self._kept = step + round(max(gap, 1) * self._slowing), len(self.frames)
