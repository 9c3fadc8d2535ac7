"""What an agent knows of one agent's history: a byte for each step, with holes where it has not heard yet.

A byte holds the look, and the move that led to its cell. Where the cell before is unknown or out of reach, the
cell itself is kept as an anchor, and so is that of every 32nd step. What an entry says never changes.
"""

import sys
from array import array
from collections.abc import Iterator, Sequence

from agent.core import AWAY, NO_LOOK
from agent.evidence.stretches import Stretches

Entry = tuple[int, int]
"""(cell, look). An agent that was dead or paused has `ABSENT`."""

ABSENT = (AWAY, NO_LOOK)

_MILESTONE_STEPS = 32  # bounds the walk to any entry's cell
_UNKNOWN = 0
_ANCHORED, _AWAY = 10, 11  # beside moves 1 to 9, in a byte's upper six bits


def offset(move: int, cols: int) -> int:
    """What a move adds to a cell."""
    return (move // 3 - 1) * cols + move % 3 - 1


class Logbook:
    """Attributes:
    latest: the last step that is known.
    holes: the steps before it that are not.
    """

    def __init__(self, cols: int) -> None:
        self._codes = bytearray(1)  # by step; step 0 is never known
        self._anchors: dict[int, int] = {}
        self._milestones = array("i", [AWAY])
        self._offsets = [0, *(offset(move, cols) for move in range(9))]
        self._moves = {change: move for move, change in enumerate(self._offsets) if move}
        self._latest_cell = AWAY
        self.latest, self.holes = 0, Stretches()

    @property
    def complete(self) -> int:
        """Every step up to this one is known."""
        return self.holes.parts[0][0] - 1 if self.holes.parts else self.latest

    def cell(self, step: int) -> int:
        """`AWAY` if the agent was, or if the step is unknown."""
        if step >= self.latest:
            return self._latest_cell if step == self.latest else AWAY
        travelled = 0
        while _UNKNOWN < (move := self._codes[step] >> 2) < _ANCHORED:
            if step % _MILESTONE_STEPS == 0:
                return self._milestones[step // _MILESTONE_STEPS] + travelled
            travelled, step = travelled + self._offsets[move], step - 1
        return self._anchors[step] + travelled if move == _ANCHORED else AWAY

    def write(self, first: int, entries: Sequence[Entry]) -> list[tuple[int, int, int]]:
        """Records entries for the steps from `first` on. Returns the (step, cell, look) of those that are new."""
        codes, last, news = self._codes, first + len(entries) - 1, []
        before = self.cell(first - 1)
        codes.extend(bytes(max(0, last - self.latest)))
        self._milestones.extend([AWAY] * (last // _MILESTONE_STEPS + 1 - len(self._milestones)))
        for step, (cell, look) in enumerate(entries, first):
            if codes[step]:
                before = AWAY  # what was recorded stands, so it need not be `cell`
                continue
            move = _AWAY if cell == AWAY else self._moves.get(cell - before, _ANCHORED)
            if cell != AWAY and (move == _ANCHORED or before == AWAY):
                move, self._anchors[step] = _ANCHORED, cell
            codes[step], before = move << 2 | look, cell
            if step % _MILESTONE_STEPS == 0:
                self._milestones[step // _MILESTONE_STEPS] = cell
            news.append((step, cell, look))
        if first != self.latest + 1:
            self._release_anchors(news)
            self.holes.remove(first, last)
            self.holes.add(self.latest + 1, first - 1)
        if last > self.latest:
            self.latest, self._latest_cell = last, before
        return news

    def _release_anchors(self, news: list[tuple[int, int, int]]) -> None:
        """An entry that came before the one that precedes it was anchored, which takes a hundred bytes."""
        for step, cell, _ in news:
            if (
                cell != AWAY
                and step + 1 in self._anchors
                and (move := self._moves.get(self._anchors[step + 1] - cell))
            ):
                self._codes[step + 1] = move << 2 | self._codes[step + 1] & 3
                del self._anchors[step + 1]

    def read(self, first: int, last: int) -> Iterator[tuple[int, int, int]]:
        """The (step, cell, look) of each step that is known from `first` to `last`."""
        cell = None
        for step in range(first, min(last, self.latest) + 1):
            if code := self._codes[step]:
                move = code >> 2
                cell = self.cell(step) if cell is None or move >= _ANCHORED else cell + self._offsets[move]
                yield step, cell, code & 3

    def read_back(self, first: int, last: int) -> Iterator[tuple[int, int, int]]:
        """As `read`, from `last` down to `first`. All of those steps must be known."""
        cell = self.cell(last)
        for step in range(last, first - 1, -1):
            move, look = divmod(self._codes[step], 4)
            yield step, cell, look
            cell = cell - self._offsets[move] if move < _ANCHORED else self.cell(step - 1)

    def size_bytes(self) -> int:
        parts = self._codes, self._milestones, self._anchors, *self._anchors, *self._anchors.values()
        return sum(map(sys.getsizeof, parts))
