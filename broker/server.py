"""The broker's server: two sockets, the members, and the operator's commands. A clock says when packets move."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import structlog
import zmq

from broker.allow_list import AllowList
from broker.hub import Change, Hub, RunError
from broker.keys import OPERATOR, Keyring
from broker.packet_log import take_rows
from broker.plane import Plane
from broker.roster import Refusal, Roster, fingerprint
from broker.sockets import Address, failed_handshakes
from broker.turns import Bursts, Inbox, Position, Signal
from broker.waiter import Waiter
from broker.wire import (
    ABSENT_SECONDS,
    HEARTBEAT_SECONDS,
    MAX_CONTROL_BYTES,
    MAX_RADIO_BYTES,
    decode,
    encode,
    in_messages,
)
from netem.inputs import InputError
from netem.settings import LinkSettings

_log = structlog.get_logger()
_MAX_WARNINGS = 100
_MAX_REASON_CHARS = 500


@dataclass(frozen=True)
class BrokerOrders:
    """All that a broker is started with. Plain values, so that they can be sent to a new process."""

    host: str
    ports: tuple[int, int]  # control and radio; 0 takes any that is free
    secret: str = field(repr=False)
    curve: bool
    realtime: bool
    patience_seconds: float
    mission_id: str
    brief: bytes = field(repr=False)  # handed to each member as it is
    link: dict[str, Any]
    nodes: int
    seed: int
    step_us: int
    log_packets: bool
    saved: dict[str, Any] | None = field(default=None, repr=False)  # an earlier broker's `state`


class Server(ABC):
    def __init__(self, orders: BrokerOrders) -> None:
        self.orders, keyring, saved = orders, Keyring(orders.secret, orders.curve), orders.saved
        link = LinkSettings.model_validate(orders.link)
        self.hub = Hub(
            link, orders.nodes, orders.seed, orders.step_us, log_packets=orders.log_packets, saved=saved
        )
        self.roster = Roster(keyring, orders.nodes)
        self.mission_id, self._fingerprint = orders.mission_id, fingerprint(orders.brief)
        self._context = context = zmq.Context()
        self._allow_list = AllowList(context, keyring, orders.nodes) if orders.curve else None
        self.control = Plane(context, Address(orders.host, orders.ports[0]), keyring, MAX_CONTROL_BYTES)
        self.radio = Plane(context, Address(orders.host, orders.ports[1]), keyring, MAX_RADIO_BYTES)
        if saved:
            self.control.tcp_bytes, self.radio.tcp_bytes = saved["control_bytes"], saved["socket_bytes"]
        self._waiter = Waiter(self.control.socket, self.radio.socket)
        if self._allow_list:
            self._waiter.add(self._allow_list.socket)
        self.started = False  # whether the clock has
        self._operator = b""
        self._command: tuple[int, str, list[Any]] | None = None
        self._leaving: set[int] = set()
        self._beat_at = 0.0
        self._warnings = 0
        self._serial = 0  # of the latest question
        self._answers: dict[int, bytes | None] = {}

    # What a clock must add.

    @abstractmethod
    def on_radio(self, messages: list[tuple[int, Bursts]]) -> None:
        """The radio messages that were waiting, each with its sender."""

    @abstractmethod
    def on_done(
        self, node: int, messages: int, deadline_us: int, position: Position | None, done: bool
    ) -> None:
        """A member has taken a turn, in which it sent that many radio messages."""

    @abstractmethod
    def on_failure(self, node: int, reason: str) -> None:
        """A member has failed in the middle of the mission."""

    @abstractmethod
    def on_join(self, node: int, same_life: bool, running: tuple[str, int] | None) -> None:
        """`running` is the mission id and time of a member that is already on this brief."""

    @abstractmethod
    def keep_time(self) -> float:
        """Does what is due, and returns the seconds until more is."""

    @abstractmethod
    async def wait_for(self, missing: Callable[[], list[int]]) -> None:
        """Serves until no member is `missing`, or it is time to give up on them."""

    # Serving.

    async def serve(self) -> None:
        """Carries out the operator's commands, one at a time, until `stop`."""
        name = ""
        while name != "stop":
            while self._command is None:
                await self.pump()
            (serial, name, arguments), self._command = self._command, None
            try:
                reply = encode("result", serial, await getattr(self, f"do_{name}")(*arguments))
            except (RunError, InputError) as error:
                reply = encode("error", serial, isinstance(error, InputError), str(error))
            self.control.send(self._operator, reply)
        self._waiter.close()
        self._context.destroy(linger=1000)

    async def pump(self) -> None:
        await self._waiter.wait(min(self.keep_time(), self._beat_at - time.monotonic()))
        if self._allow_list:
            for host in self._allow_list.answer():
                self.warn("refused a key that is not on the allow-list", host=host)
        for identity, message in self.control.receive():
            self._on_control(identity, message)
        self._take_radio()
        if time.monotonic() >= self._beat_at:
            self._beat()

    def _beat(self) -> None:
        self._beat_at = time.monotonic() + HEARTBEAT_SECONDS
        tick = encode("tick", self.hub.now_us)
        for identity in (self._operator, *self.roster.nodes_by_identity):
            self.control.send(identity, tick)
        for plane in (self.control, self.radio):
            for reason in failed_handshakes(plane.monitor):
                self.refuse("handshake", reason=reason, port=plane.port)

    def warn(self, event: str, **details: object) -> None:
        self._warnings += 1
        if self._warnings <= _MAX_WARNINGS:
            _log.warning(event, **details)

    def refuse(self, cause: str, **details: object) -> None:
        self.hub.ledger.refuse(cause)
        self.warn(f"refused: {cause}", **details)

    def _on_control(self, identity: bytes, message: bytes) -> None:
        node, fields = self.roster.nodes_by_identity.get(identity), decode(message)
        if node is not None:
            self.roster.seats[node].heard_at = time.monotonic()
        match fields:
            case [] if not message:
                self.control.send(identity, encode("who"))
            case ["do", int(serial), str(name), list(arguments)] if self.roster.owner(identity) == OPERATOR:
                self._operator, self._command = identity, (serial, name, arguments)
            case ["join", version, claimed, running]:
                self._join(identity, version, claimed, running)
            case _ if node is None:
                if self.roster.owner(identity) is None:
                    self.refuse("stranger")
            case ["alive"]:
                pass
            case ["bye"]:
                self._leaving.discard(node)
            case ["ready"]:
                self.roster.seats[node].ready = True
            case ["failed", str(reason)] if not self.started:  # it may yet be started again, put right
                self.roster.vacate(node)
                _log.info("failed to join", agent=node, reason=reason[:_MAX_REASON_CHARS])
            case ["failed", str(reason)]:
                self.on_failure(node, reason[:_MAX_REASON_CHARS])
            case ["answer", int(serial), bytes() | None as answer]:
                if serial == self._serial:
                    self._answers[node] = answer
            case ["done", int(messages), int(deadline_us), None | [int(), int()] as position, bool(done)]:
                self.on_done(
                    node, messages, deadline_us, (position[0], position[1]) if position else None, done
                )
            case _:
                self.refuse("malformed", agent=node)

    def _join(self, identity: bytes, version: object, claimed: object, running: object) -> None:
        owner = self.roster.owner(identity)
        earlier = None if owner is None else self.roster.seats.get(owner)
        try:
            node = self.roster.admit(identity, version, claimed)
        except Refusal as refusal:
            self.refuse("join", reason=str(refusal))
            self.control.send(identity, encode("refused", str(refusal)))
            return
        same_life = earlier is None or earlier.identity == identity
        if earlier and not same_life:
            reason = f"another process has joined as agent {node}"
            self.control.send(earlier.identity, encode("refused", reason))
        _log.info("joined", agent=node)
        mission = None
        match running:
            case [str(mission_id), known, int(now_us)] if known == self._fingerprint and mission_id.isalnum():
                mission = mission_id, now_us
        self.on_join(node, same_life, mission)
        orders = self.orders
        terms = self.mission_id, orders.brief, self.radio.port, orders.realtime, orders.patience_seconds
        self.control.send(identity, encode("welcome", *terms))

    def _take_radio(self) -> None:
        nodes, messages = self.roster.nodes_by_identity, []
        for identity, message in self.radio.receive():
            if not message:
                self.roster.dialled_radio(identity)
            elif (node := nodes.get(identity)) is None:
                self.refuse("stranger" if self.roster.owner(identity) is None else "not_joined")
            else:
                bursts = decode(message)
                if not _well_formed(bursts):
                    self.refuse("malformed", agent=node)
                    bursts = []
                messages.append((node, bursts))
        if messages:
            self.on_radio(messages)

    def tell(self, node: int, *fields: object) -> bool:
        seat = self.roster.seats.get(node)
        return seat is not None and self.control.send(seat.identity, encode(*fields))

    def deliver(self, node: int, inbox: Inbox) -> int:
        """Sends packets, marked with the turn that they must not overtake. Returns how many messages that took."""
        seat, sent = self.roster.seats.get(node), 0
        for group in in_messages(inbox):
            if seat is not None and self.radio.send(seat.identity, encode(seat.turns, group)):
                sent += 1
            else:
                self.hub.ledger.undeliver(sum(len(packets) for _, packets in group), "socket")
        return sent

    # The operator's commands.

    async def do_missing(self, nodes: list[int], seconds: float) -> list[int]:
        """Waits that long at most for these members to be ready. Returns those that are not."""
        until = time.monotonic() + seconds
        while True:
            missing = [node for node in nodes if not self.roster.is_ready(node)]
            if not missing or time.monotonic() >= until:
                return missing
            await self.pump()

    async def do_forget(self, node: int) -> None:
        """The member has been killed, so whoever joins as it next is expected."""
        self.roster.vacate(node)

    async def do_change(self, change: Change) -> None:
        self.hub.change(change)

    async def do_ask(self, questions: list[tuple[int, bytes]]) -> list[tuple[int, bytes | None]]:
        """Passes questions on. Returns (member, answer) for those that answer."""
        self._serial += 1
        self._answers, hub = {}, self.hub
        asked = [
            node
            for node, question in questions
            if self.roster.is_ready(node) and node not in hub.absent
            if self.tell(node, "ask", self._serial, hub.now_us, self.unasked_signals(node), question)
        ]
        await self.wait_for(lambda: [node for node in asked if node not in self._answers])
        return [(node, self._answers[node]) for node in asked if node in self._answers]

    def unasked_signals(self, node: int) -> list[Signal]:
        """The signals to send along with a question, for which the member has had no turn."""
        return []

    async def do_state(self) -> dict[str, Any]:
        return self.hub.state() | {
            "socket_bytes": self.radio.tcp_bytes,
            "control_bytes": self.control.tcp_bytes,
            "mission_id": self.mission_id,
            "packets": take_rows(self.hub.ledger),
        }

    async def do_stop(self) -> None:
        """Waits a moment for each member's `bye`, since ZeroMQ drops what is unread when a connection ends."""
        self._leaving = {node for node in self.roster.seats if self.tell(node, "stop")} - set(self.hub.absent)
        until = time.monotonic() + ABSENT_SECONDS
        while self._leaving and time.monotonic() < until:
            await self.pump()


def _well_formed(bursts: list[Any]) -> bool:
    for burst in bursts:
        if type(burst) is not list or len(burst) != 2:
            return False
        kind, packets = burst
        if type(kind) is not str or type(packets) is not list:
            return False
        for packet in packets:
            if type(packet) is not bytes:
                return False
    return bool(bursts)
