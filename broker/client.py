"""A member's connection to the broker: it joins, joins again after a break, and carries both planes."""

import time
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import zmq

from broker.hub import RunError
from broker.keys import Key
from broker.sockets import (
    HUNG_UP,
    NOBLOCK,
    Address,
    Socket,
    dealer,
    failed_handshakes,
    new_identity,
    readable,
    watch_handshakes,
)
from broker.turns import Bursts, Inbox, Signal
from broker.version import VERSION
from broker.waiter import Waiter
from broker.wire import (
    BATCH_BYTES,
    HEARTBEAT_SECONDS,
    MAX_CONTROL_BYTES,
    MAX_RADIO_BYTES,
    decode,
    encode,
    in_messages,
)
from netem.inputs import InputError

_MAX_HELD_MESSAGES = 1000
_MAX_HANG_UPS = 5  # a broker that is just being killed hangs up too, but only once


class Welcome(NamedTuple):
    mission_id: str
    brief: bytes
    radio_port: int
    realtime: bool
    patience_seconds: float


def as_signals(signals: list[list[Any]]) -> list[Signal]:
    return [(time_us, tuple(peers), opened) for time_us, peers, opened in signals]


class Client:
    """Make it inside a running event loop. `radio` is where to dial the radio port, if not where the broker says."""

    def __init__(self, address: Address, node: int, key: Key, radio: Address | None = None) -> None:
        self.address, self._node, self._key, self._given_radio = address, node, key, radio
        self._identity = new_identity(key)
        self._context = zmq.Context()
        self._control = dealer(self._context, address, key, self._identity, MAX_CONTROL_BYTES)
        self._monitor = watch_handshakes(self._control)
        try:
            self._control.connect(f"tcp://{address}")
        except zmq.ZMQError as error:
            self._context.destroy(linger=0)
            raise InputError(f"cannot dial {address}: {error.strerror}") from error
        self._radio: Socket | None = None
        self._radio_address: Address | None = None
        self._held: deque[list[Any]] = deque()
        self.waiter = Waiter(self._control, self._monitor)
        self._hang_ups = 0
        self.turn = 0  # the number of the latest turn
        self.heard_at = self._spoke_at = time.monotonic()

    def tell(self, *fields: object) -> None:
        """Sends a control message, if there is a broker to take it."""
        self._spoke_at = time.monotonic()
        try:
            self._control.send(encode(*fields), NOBLOCK)
        except zmq.Again:
            return

    def beat(self) -> None:
        if time.monotonic() - self._spoke_at >= HEARTBEAT_SECONDS:
            self.tell("alive")

    def join(self, running: tuple[str, bytes, int] | None) -> None:
        """`running` is the mission's id, its brief's fingerprint and its time, if this member is on one."""
        self.tell("join", VERSION, self._node, running)

    def messages(self) -> Iterator[list[Any]]:
        """The control messages that wait. A welcome has connected the radio by the time that it is yielded."""
        for reason in failed_handshakes(self._monitor):
            self._hang_ups += 1
            # For a member that has been let in before, hanging up is a bad link, or a relay with no broker behind it.
            if reason != HUNG_UP or (self._hang_ups >= _MAX_HANG_UPS and self._radio is None):
                raise self._refusal(reason)
        while readable(self._control):
            self.heard_at = time.monotonic()
            match fields := decode(self._control.recv()):
                case ["refused", reason]:
                    raise self._refusal(reason)
                case ["welcome", *terms]:
                    offered = Address(self.address.host, Welcome(*terms).radio_port)
                    self._dial_radio(self._given_radio or offered)
                    self.turn = 0
                    self._held.clear()
                case ["stop"]:
                    self.tell("bye")
                case ["turn", number, *_]:
                    self.turn = number
            yield fields

    def _refusal(self, reason: str) -> RunError:
        return RunError(f"the broker at {self.address} refused agent {self._node}: {reason}")

    def _dial_radio(self, address: Address) -> None:
        if address == self._radio_address:
            return
        if self._radio is not None:
            self.waiter.remove(self._radio)
            self._radio.close()
        self._radio = dealer(self._context, address, self._key, self._identity, MAX_RADIO_BYTES)
        self._radio.connect(f"tcp://{address}")
        self._radio_address = address
        self.waiter.add(self._radio)

    def deliveries(self) -> Iterator[Inbox]:
        """The radio messages that wait, but none before the turn that the broker sent ahead of it."""
        held, radio, taken_bytes = self._held, self._radio, 0
        for _ in range(_MAX_HELD_MESSAGES):
            if radio is None or taken_bytes > BATCH_BYTES or not readable(radio):
                break
            held.append(decode(message := radio.recv()))
            taken_bytes += len(message)
        while held and (held[0][0] <= self.turn or len(held) > _MAX_HELD_MESSAGES):
            yield held.popleft()[1]

    def transmit(self, bursts: Bursts) -> int:
        """Returns how many messages went out. With no broker, or a full socket, packets are lost."""
        assert self._radio is not None
        sent = 0
        for group in in_messages(bursts):
            try:
                self._radio.send(encode(*group), NOBLOCK)
            except zmq.Again:
                break
            sent += 1
        return sent

    def close(self) -> None:
        self.waiter.close()
        self._control.disable_monitor()
        self._context.destroy(linger=200)
