"""A member of the team: a core, its body and its journal. Both drivers reach an agent through this alone."""

import importlib
import os
from collections.abc import Callable, Iterable
from typing import Any

from agent.body import Body
from agent.brief import Brief
from agent.core import AWAY, Core
from agent.grid import make_grid
from agent.journal import Journal
from agent.plugins import load
from broker.hub import Hub
from broker.turns import Inbox, Reply, Signal
from netem.medium import NEVER

_BUILDERS = {"search": "agent.simulation.search", "survey": "agent.simulation.survey"}


class Member:
    def __init__(self, core: Core, body: Body) -> None:
        self.core, self.body = core, body
        self.journal: Journal | None = None
        self.paced = False  # True if the driver calls `catch_up` or takes the steps itself, and turns do not
        self.pulse: Callable[[], int] | None = None  # called between stretches; says how long the next may be
        self.due_step = 0  # every step up to here has been taken or missed
        self._life = os.urandom(4).hex()  # tells this member from its earlier and later selves
        self._reported_events = 0
        self._handed_bytes = 0

    def catch_up(self, now_us: int) -> None:
        """Takes every step that is due."""
        last = min(self.core.step_at(now_us), self.core.seat.steps)
        while self.due_step < last:
            end = last if self.pulse is None else min(last, self.due_step + self.pulse())
            self.body.take_steps(self.due_step + 1, end)
            self.due_step = end

    def rejoin(self, now_us: int) -> None:
        """Comes back from a restart or a pause. The steps up to now were missed."""
        self.core.link(now_us, (), False)
        self.due_step = max(self.core.step, self.core.step_at(now_us))
        self.core.rejoin(now_us)

    def _signal(self, now_us: int, signals: Iterable[Signal]) -> None:
        step_us = self.core.seat.step_us
        for time_us, peers, opened in signals:
            taken_us = time_us if opened else time_us - 1  # a window ends just before a step
            if not self.paced and taken_us >= self.due_step * step_us:
                self.catch_up(taken_us)
            self.core.link(time_us, peers, opened)
        if not self.paced and now_us >= self.due_step * step_us:
            self.catch_up(now_us)

    def turn(
        self, now_us: int, signals: Iterable[Signal], inbox: Inbox, room: int, round_trip_us: int
    ) -> Reply:
        core = self.core
        seat = core.seat
        core.room, core.retry_us = room, round_trip_us + seat.slack_us
        self._signal(now_us, signals)
        if core.cell == AWAY:  # it has nothing to say before its first step
            return [], core.next_step_us(now_us), None, False
        for sender, packets in inbox:
            core.receive(now_us, sender, packets)
        core.act(now_us)
        if self.journal is not None:
            self.journal.write()
        bursts, core.outbox = core.outbox, []
        for _, packets in bursts:
            self._handed_bytes += sum(map(len, packets))
        if seat.radio.needs_positions:
            position = divmod(core.cell, seat.cols)
            return bursts, min(core.deadline_us, core.next_step_us(now_us)), position, core.done
        return bursts, core.deadline_us, None, core.done

    def answer(self, now_us: int, signals: Iterable[Signal], question: dict[str, Any]) -> dict[str, Any]:
        """Tells the launcher what happened. That changes nothing about the run, unless it says `rejoin`.

        The trail covers the steps in (`since`, `until`]. Events are kept until `seen` says that they arrived.
        A question for a `sketch` gets that alone.
        """
        core = self.core
        if question.get("rejoin"):
            self.rejoin(now_us)
        self._signal(now_us, signals)
        if self.journal is not None:
            self.journal.write()
        if "sketch" in question:
            return {"sketch": core.sketch(question["sketch"])}
        seen = question["seen"] if question.get("life") == self._life else 0
        if seen > self._reported_events:
            del core.events[: seen - self._reported_events]
            self._reported_events = seen
        since = question.get("since", 0)
        until = max(since, min(question.get("until", 0), max(self.due_step, core.step)))
        steps = slice(since + 1, until + 1)
        return {
            "life": self._life,
            "until": until,
            "cell": core.cell,
            "trail": {"cell": core.log.cells[steps], "look": core.log.looks[steps]}
            | self.body.trail(since, until),
            "first_event": self._reported_events,
            "events": list(core.events),
            "counts": {**core.counts, "handed_bytes": self._handed_bytes},
            "view": core.view() if question.get("view") else None,
        }

    def close(self) -> None:
        self.body.close()
        if self.journal is not None:
            self.journal.close()


def build_members(brief: Brief, agents: Iterable[int], platform: str | None = None) -> list[Member]:
    """Agents with simulated bodies, or on the user's `platform`, named as module:object."""
    simulation = importlib.import_module(_BUILDERS[brief.mission])  # only that mission's kernels are loaded
    built = simulation.build(brief, map(brief.seat, agents))
    if platform is None:
        return [Member(core, body) for core, body in built]
    from agent.platform import PlatformBody  # with asyncio and the logs, which a simulation need not load

    grid = make_grid(brief.free())
    return [Member(core, PlatformBody(core, grid, load(platform))) for core, _ in built]


def play(hub: Hub, members: list[Member], until_us: int, rounds: int = NEVER) -> bool:
    """The in-process driver. Plays at most that many rounds, and says whether none is left before `until_us`."""
    for _ in range(rounds):
        turns = hub.next_turns(until_us)
        if not turns:
            return True
        for node, turn in turns:
            hub.commit(node, members[node].turn(*turn))
    return False
