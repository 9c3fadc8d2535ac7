"""The agent core: what every mission and policy has in common.

A core does no I/O and reads no clock. Its driver calls it in this order, with time never going back:

- at each step, `choose` (not at an agent's very first step) and then `observe`;
- at each turn of the radio, `link` for each change of peers, `receive` for each sender, and then `act`.

After `act` the driver takes `outbox` and reads `deadline_us`. A turn comes when a link opens, a packet arrives,
the radio's queue has drained, or the deadline is reached; steps between turns run without one, so a core that
must speak at every step sets its deadline to the next step's time. Only `act` may decide to send: while the
deadline is `NEVER`, the loss of a peer may be told late, in its right place among the steps but with no turn.
"""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from agent.arrays import Array, Bytes, Cells
from agent.sketch import Sketch, sketch
from netem.medium import NEVER
from netem.settings import RadioProfile

MISS, HIT, NO_LOOK = 0, 1, 2
AWAY = -1


class Seat(NamedTuple):
    """An agent's place in its team."""

    agent: int
    team: int
    steps: int
    cols: int  # of the grid
    step_us: int
    slack_us: int
    audit: bool  # record what an invariant check needs, at some cost in time
    radio: RadioProfile


class Log(NamedTuple):
    """An agent's own history, indexed by step. A step at which it was dead or paused has the cell `AWAY`."""

    cells: Cells
    looks: Bytes


class Core(ABC):
    def __init__(self, seat: Seat) -> None:
        self.seat = seat
        self.log = Log(np.full(seat.steps + 1, AWAY, np.int32), np.full(seat.steps + 1, NO_LOOK, np.uint8))
        self.step = 0  # the latest step taken
        self.cell = AWAY
        self.peers: tuple[int, ...] = ()
        self.room = NEVER  # packets that the radio can take now
        self.retry_us = seat.slack_us  # how long an answer may take
        self.outbox: list[tuple[str, list[bytes]]] = []  # (the ledger's name for their kind, packets)
        self.deadline_us = NEVER
        self.done = False  # a run ends early once every live agent is done
        self.unsaved = False  # set to have `snapshot` journalled before anything more is sent
        self.notes: list[Any] | None = None  # those not yet journalled; None if there is no journal
        self.events: list[tuple[Any, ...]] = []  # (kind, step, ...), for the run's record
        self.counts: Counter[str] = Counter()  # added up over the team, for the run's summary

    def step_at(self, time_us: int) -> int:
        return time_us // self.seat.step_us + 1

    def next_step_us(self, time_us: int) -> int:
        """When the first step after `time_us` happens."""
        return self.step_at(time_us) * self.seat.step_us

    def send(self, kind: str, packets: list[bytes]) -> None:
        self.outbox.append((kind, packets))
        self.room -= len(packets)

    def take_note(self, note: Any) -> None:
        """Has a journal, if there is one, keep it for `recall`."""
        if self.notes is not None:
            self.notes.append(note)

    def observe(self, step: int, cell: int, look: int) -> None:
        """The agent stands on `cell` and saw `look`: `MISS`, `HIT`, or `NO_LOOK` if its sensor failed."""
        self.step, self.cell = step, cell
        self.log.cells[step], self.log.looks[step] = cell, look

    def link(self, now_us: int, peers: tuple[int, ...], opened: bool) -> None:
        """`peers` can now be heard. `opened` says that a window began or a peer was gained."""
        self.peers = peers

    def receive(self, now_us: int, sender: int, packets: list[bytes]) -> None:  # noqa: B027 (a core may be deaf)
        """Packets may be lost, repeated, late, out of order or damaged. A bad one is counted and dropped."""

    def act(self, now_us: int) -> None:  # noqa: B027 (a core may be mute)
        """Sends what is due and sets the deadline, which must lie after `now_us`."""

    def rejoin(self, now_us: int) -> None:  # noqa: B027 (most need nothing)
        """The agent joins a mission under way, after `restore` if it has a journal."""

    def recall(self, note: Any) -> None:  # noqa: B027 (most take no notes)
        """Gives a new core one of the `notes` of its earlier selves. They come in order, before `restore`."""

    @abstractmethod
    def choose(self, step: int) -> int:
        """The cell to move to."""

    @abstractmethod
    def view(self) -> Array:
        """What the agent holds, with one value for each cell. It goes into the digest."""

    def sketch(self, block: int) -> Sketch:
        """A small picture of `view`, with that many cells to a pixel's side."""
        return sketch(self.view().reshape(-1, self.seat.cols), block)

    @abstractmethod
    def snapshot(self) -> dict[str, Any]:
        """What a restart must keep besides `log`: numbers, strings, bytes, arrays, lists and dicts."""

    @abstractmethod
    def restore(self, state: dict[str, Any]) -> None:
        """Undoes `snapshot` on a new core whose `log`, `step` and `cell` are already as they were then.

        Later steps follow through `observe`.
        """
