"""How an agent process follows each of the two clocks."""

import asyncio
import time
from abc import ABC, abstractmethod
from itertools import takewhile
from typing import Any

import structlog

from agent.arrays import pack, unpack
from agent.member import Member
from agent.platform import PlatformBody
from broker.client import Client, Welcome, as_signals
from broker.hub import RunError
from broker.turns import Inbox, Signal
from broker.wire import ABSENT_SECONDS, HEARTBEAT_SECONDS
from netem.medium import NEVER

_log = structlog.get_logger()
_MAX_PACKETS_A_TURN = 5000  # from one sender, on the wall clock; the protocols repair what is dropped


class Driver(ABC):
    def __init__(self, client: Client, member: Member, welcome: Welcome) -> None:
        self.client, self.member, self.welcome = client, member, welcome

    @abstractmethod
    def handle(self, fields: list[Any]) -> None:
        """Takes a control message."""

    @abstractmethod
    def work(self) -> float:
        """Does what is due, and returns the seconds until more is."""

    def now_us(self) -> int | None:
        """The mission's time, if this agent keeps it."""
        return None

    def continued(self) -> None:
        """The process was stopped, and goes on."""
        self.client.heard_at = time.monotonic()


class VirtualDriver(Driver):
    """Acts only when the broker grants a turn, and acknowledges each."""

    def __init__(self, client: Client, member: Member, welcome: Welcome) -> None:
        super().__init__(client, member, welcome)
        self._turn: list[Any] | None = None
        self._messages: list[Inbox] = []
        self._stretch_steps, self._stretch_at = 1, 0.0
        member.pulse = self._pulse
        if isinstance(member.body, PlatformBody):
            member.body.on_wait = client.beat

    def _pulse(self) -> int:
        """Shows the broker that steps are being taken, and keeps each stretch short enough to do so in time."""
        self.client.beat()
        now = time.monotonic()
        slow = now - self._stretch_at > HEARTBEAT_SECONDS / 2
        self._stretch_steps = max(1, self._stretch_steps // 2) if slow else min(2 * self._stretch_steps, 256)
        self._stretch_at = now
        return self._stretch_steps

    def handle(self, fields: list[Any]) -> None:
        match fields:
            case ["turn", _, *turn]:
                self._turn = turn
            case ["ask", serial, now_us, signals, question]:
                answer = self.member.answer(now_us, as_signals(signals), unpack(question))
                self.client.tell("answer", serial, pack(answer))

    def work(self) -> float:
        client, patience = self.client, self.welcome.patience_seconds
        if time.monotonic() - client.heard_at > patience + 1:  # a launcher, if there is one, says so first
            raise RunError(
                f"the broker at {client.address} has been silent for {patience:g} s: it has died or hung"
            )
        self._messages += client.deliveries()
        if self._turn is not None and len(self._messages) >= self._turn[2]:
            now_us, signals, _, room, round_trip_us = self._turn
            inbox = [batch for message in self._messages for batch in message]
            self._turn, self._messages = None, []
            bursts, *rest = self.member.turn(now_us, as_signals(signals), inbox, room, round_trip_us)
            client.tell("done", client.transmit(bursts), *rest)
        return HEARTBEAT_SECONDS


class WallDriver(Driver):
    """Steps on its own monotonic timer, broker or no broker. The broker tells it the mission's time, never a date."""

    def __init__(self, client: Client, member: Member, welcome: Welcome) -> None:
        super().__init__(client, member, welcome)
        member.paced = True
        self._epoch: float | None = None
        self._latest_us = 0
        self._signals: list[Signal] = []
        self._room, self._round_trip_us = NEVER, member.core.seat.radio.round_trip_us
        self._deadline_us = 0
        self._told: list[Any] = []  # the position and doneness that the broker knows
        self._connected = False
        self._rejoin_at = 0.0
        self._platform_step: tuple[int, asyncio.Future[Any]] | None = None

    def now_us(self) -> int | None:
        return None if self._epoch is None else self._read_clock(self._epoch)

    def _read_clock(self, epoch: float) -> int:
        self._latest_us = max(self._latest_us, int((time.monotonic() - epoch) * 1e6))
        return self._latest_us

    def continued(self) -> None:
        super().continued()
        if (now_us := self.now_us()) is not None:
            self.member.rejoin(now_us)
            self.client.join(None)

    def handle(self, fields: list[Any]) -> None:
        now_us = self.now_us()
        match fields:
            case ["start", broker_us, late]:
                self._connected, self._told, self._deadline_us = True, [], 0
                if self._epoch is None:
                    self._epoch = time.monotonic() - broker_us / 1e6
                    if late:
                        self.member.rejoin(broker_us)
            case ["tick", broker_us] if self._epoch is not None and self._connected:
                # A tick can only be late. So this clock jumps ahead to it, and creeps back in case it runs fast.
                self._epoch = min(self._epoch + 0.0002, time.monotonic() - broker_us / 1e6)
            case ["tick", _] if now_us is not None and time.monotonic() > self._rejoin_at:
                self._rejoin_at = time.monotonic() + ABSENT_SECONDS
                self.client.join(None)
            case ["who" | "welcome", *_] if now_us is not None:
                self._lose_link(now_us)
            case ["turn", _, _, signals, _, room, round_trip_us]:
                self._signals += as_signals(signals)
                self._room, self._round_trip_us, self._deadline_us = room, round_trip_us, 0
            case ["ask", serial, _, _, question] if now_us is not None:
                self.work()
                self.client.tell("answer", serial, pack(self.member.answer(now_us, (), unpack(question))))

    def _lose_link(self, now_us: int) -> None:
        self._connected, self._rejoin_at = False, time.monotonic() + ABSENT_SECONDS
        self._signals.append((now_us, (), False))

    def work(self) -> float:
        client, member, core = self.client, self.member, self.member.core
        client.beat()
        inbox = self._take_inbox()
        now_us = self.now_us()
        if now_us is None:
            return HEARTBEAT_SECONDS
        if self._connected and time.monotonic() - client.heard_at > ABSENT_SECONDS:
            _log.warning("the broker is silent; searching on alone")
            self._lose_link(now_us)
        stepped = self._take_steps(now_us)
        if stepped or inbox or self._signals or now_us >= self._deadline_us:
            self._play_turn(now_us, inbox)
        wake_us = self._deadline_us
        if member.due_step < core.seat.steps and self._platform_step is None:
            wake_us = min(wake_us, member.due_step * core.seat.step_us)
        return min((wake_us - now_us) / 1e6, HEARTBEAT_SECONDS)

    def _take_inbox(self) -> Inbox:
        """Only so many packets of each sender, so that one that floods cannot keep this agent from the others."""
        inbox: Inbox = []
        taken: dict[int, int] = {}
        for message in self.client.deliveries():
            for sender, packets in message:
                before = taken.get(sender, 0)
                if (excess := before + len(packets) - _MAX_PACKETS_A_TURN) > 0:
                    self.member.core.counts["flood_packets"] += excess
                    packets = packets[:-excess]
                if packets:
                    taken[sender] = before + len(packets)
                    inbox.append((sender, packets))
        return inbox

    def _take_steps(self, now_us: int) -> bool:
        """A simulated body makes up for steps that it was too slow for. A robot cannot, and goes on from now."""
        member, core, body = self.member, self.member.core, self.member.body
        if self._platform_step is not None and isinstance(body, PlatformBody):
            step, outcome = self._platform_step
            if outcome.done():
                self._platform_step, member.due_step = None, step
                body.end_step(step, outcome.result())
            return outcome.done()
        step = min(core.step_at(now_us), core.seat.steps)
        if step <= member.due_step:
            return False
        core.counts["overrun_steps"] += step - member.due_step - 1
        if not isinstance(body, PlatformBody):
            member.catch_up(now_us)
            return True
        outcome = asyncio.wrap_future(body.begin_step(step))
        outcome.add_done_callback(lambda _: self.client.waiter.wake())
        self._platform_step = step, outcome
        return False

    def _play_turn(self, now_us: int, inbox: Inbox) -> None:
        core, signals, self._signals = self.member.core, self._signals, []
        still_open = takewhile(lambda signal: signal[1], reversed(signals))  # any other window was missed
        core.events += [("window", core.step, time_us) for time_us, _, opened in still_open if opened]
        signals = [(now_us, peers, opened) for _, peers, opened in signals]
        bursts, self._deadline_us, *news = self.member.turn(
            now_us, signals, inbox, self._room, self._round_trip_us
        )
        self._room = core.room
        self.client.transmit(bursts)
        if news != self._told and self._connected:
            self._told = news
            self.client.tell("done", 0, 0, *news)
