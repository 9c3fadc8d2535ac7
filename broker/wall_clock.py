"""The broker on the wall clock: packets move when they come, and the team goes on without whoever is silent."""

import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any

import structlog

from broker.hub import Change
from broker.server import BrokerOrders, Server
from broker.turns import Bursts, Position
from broker.wire import ABSENT_SECONDS, HEARTBEAT_SECONDS
from netem.medium import NEVER

_log = structlog.get_logger()
_ANSWER_SECONDS = 1.5
_RETURN_CHECK_SECONDS = 0.05  # while a member is absent, the broker looks this often for its return


class WallServer(Server):
    def __init__(self, orders: BrokerOrders) -> None:
        super().__init__(orders)
        self._epoch = 0.0  # when, on this machine's monotonic clock, the mission began
        self._found_epoch: float | None = None  # of a mission that the members were already on
        self._held: set[int] = set((orders.saved or {}).get("held", ()))  # taken out by the operator
        self._told: dict[int, bytes] = {}  # the life of each member that has been told the time
        self._silences: list[tuple[int, int]] = []  # (time in µs, member)
        self._checked_at = 0.0

    async def do_start(self, now_us: int | None) -> int:
        """Starts the clock: at `now_us`; or else where the members already are, or else at 0."""
        self.started = True
        fresh = now_us is None and self._found_epoch is None
        if now_us is None and self._found_epoch is not None:
            self._epoch = self._found_epoch
        else:
            self._epoch = time.monotonic() - (now_us or 0) / 1e6
        if fresh:
            for node in filter(self.roster.is_ready, range(self.orders.nodes)):
                self._start_member(node, late=False)
        else:
            self.hub.resume_at(self._now_us())
        self._check_presence()
        return self._now_us()

    def _now_us(self) -> int:
        return max(self.hub.now_us, int((time.monotonic() - self._epoch) * 1e6))

    def _start_member(self, node: int, late: bool) -> None:
        self._told[node] = self.roster.seats[node].identity
        self.tell(node, "start", self._now_us(), late)

    def on_join(self, node: int, same_life: bool, running: tuple[str, int] | None) -> None:
        if self.started:  # it leaves and enters, so that it is told of its links afresh
            self._told.pop(node, None)
            self._set_present(node, False)
        elif running is not None and self.orders.saved is None and self._found_epoch is None:
            self.mission_id, self._found_epoch = running[0], time.monotonic() - running[1] / 1e6

    def _set_present(self, node: int, present: bool) -> None:
        if present == (node in self.hub.absent):
            self.hub.change(["enter" if present else "leave", node])

    def _check_presence(self) -> None:
        self._checked_at = now = time.monotonic()
        for node in range(self.orders.nodes):
            ready = self.roster.is_ready(node) and node not in self._held
            heard = ready and now - self.roster.seats[node].heard_at < ABSENT_SECONDS
            if heard and self._told.get(node) != self.roster.seats[node].identity:
                self._start_member(node, late=True)
            if ready and not heard and node not in self.hub.absent:
                _log.warning("gone silent", agent=node)
                self._silences.append((self.hub.now_us, node))
            self._set_present(node, heard)

    def keep_time(self) -> float:
        if not self.started:
            return HEARTBEAT_SECONDS
        hub = self.hub
        hub.now_us = self._now_us()
        if time.monotonic() - self._checked_at > self._check_seconds() / 2:
            self._check_presence()
        medium = hub.medium
        medium.advance(hub.now_us)
        for node, seat in self.roster.seats.items():
            signals, inbox = medium.signals[node], medium.inboxes[node]
            if signals or medium.drained[node]:
                medium.signals[node], medium.drained[node] = [], False
                seat.turns += 1
                self.tell(
                    node, "turn", seat.turns, hub.now_us, signals, 0, medium.room[node], hub.round_trip_us
                )
            if inbox:
                medium.inboxes[node] = []
                self.deliver(node, inbox)
        return min((medium.next_us - hub.now_us) / 1e6, self._check_seconds())

    def _check_seconds(self) -> float:
        return _RETURN_CHECK_SECONDS if self.hub.absent else HEARTBEAT_SECONDS

    def on_radio(self, messages: list[tuple[int, Bursts]]) -> None:
        """A sender's packets of one kind in a row go to the medium as one batch, which costs less."""
        if not self.started:
            for node, _ in messages:
                self.refuse("not_started", agent=node)
            return
        joined: defaultdict[int, Bursts] = defaultdict(list)
        for node, bursts in messages:
            batches = joined[node]
            for kind, packets in bursts:
                if batches and batches[-1][0] == kind:
                    batches[-1][1].extend(packets)
                else:
                    batches.append((kind, packets))
        now_us = self.hub.now_us = self._now_us()
        for node, batches in joined.items():
            for kind, packets in batches:
                self.hub.medium.send(now_us, node, kind, packets)

    def on_done(
        self, node: int, messages: int, deadline_us: int, position: Position | None, done: bool
    ) -> None:
        if self.started:
            self.hub.commit(node, ([], NEVER, position, done))
            if position:
                self.hub.apply_moves()

    def on_failure(self, node: int, reason: str) -> None:
        self.warn("failed", agent=node, reason=reason)

    async def do_missing(self, nodes: list[int], seconds: float) -> list[int]:
        missing = await super().do_missing(nodes, seconds)
        if self.started:
            self._check_presence()
        return missing

    async def wait_for(self, missing: Callable[[], list[int]]) -> None:
        until = time.monotonic() + _ANSWER_SECONDS
        while missing() and time.monotonic() < until:
            await self.pump()

    async def do_change(self, change: Change) -> None:
        self.keep_time()
        match change:
            case ["leave", node]:
                self._held.add(node)
            case ["enter", node]:
                self._held.discard(node)
                if seat := self.roster.seats.get(node):
                    seat.heard_at = time.monotonic()
            case _:
                self.hub.change(change)
        self._check_presence()
        self.keep_time()

    async def do_state(self) -> dict[str, Any]:
        silences, self._silences = self._silences, []
        return await super().do_state() | {
            "held": sorted(self._held),
            "silences": silences,
            "all_done": self.hub.done,
        }
