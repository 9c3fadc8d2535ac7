"""ZeroMQ as this project uses it: addresses, socket options, and why a handshake failed."""

import ipaddress
import secrets
from collections.abc import Iterator
from typing import NamedTuple, Self

import zmq
from zmq.utils.monitor import parse_monitor_message

from broker.keys import Key
from broker.port import DEFAULT_PORT
from netem.inputs import InputError

Socket = zmq.Socket[bytes]

_READABLE, _EVENTS, NOBLOCK = int(zmq.POLLIN), int(zmq.EVENTS), int(zmq.NOBLOCK)  # an enum is slow to use
_FAILED_HANDSHAKES = (
    zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
    | zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
)
_PROTOCOL_ERRORS: dict[int, str] = {
    zmq.PROTOCOL_ERROR_ZMTP_MECHANISM_MISMATCH: "one side has no key for encryption, and the other demands one",
    zmq.PROTOCOL_ERROR_ZMTP_CRYPTOGRAPHIC: "it has a key for another broker",
}
HUNG_UP = "the other side hung up in the handshake: there is no key, or a key for another broker"


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """From `host`, `host:port` or `tcp://host:port`."""
        host, colon, port = text.removeprefix("tcp://").partition(":")
        if not host or (colon and not (port.isascii() and port.isdigit() and 0 < int(port) < 65536)):
            raise InputError(f"{text!r} is not an address of the form HOST or HOST:PORT")
        return cls("127.0.0.1" if host == "localhost" else host, int(port or DEFAULT_PORT))

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return False

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


def new_identity(key: Key) -> bytes:
    """The token, and a part that tells this life of a member from its earlier ones."""
    return (key.token + secrets.token_hex(4)).encode()


def tune(socket: Socket, max_bytes: int) -> None:
    socket.linger, socket.maxmsgsize = 0, max_bytes
    # A cut cable ends no TCP connection by itself. These do, so that the member dials again.
    socket.tcp_keepalive, socket.tcp_keepalive_idle, socket.tcp_keepalive_intvl = 1, 10, 2
    socket.tcp_maxrt = 30_000


def dealer(
    context: zmq.Context[Socket], address: Address, key: Key, identity: bytes, max_bytes: int
) -> Socket:
    """A member's socket, not yet connected. It announces each connection that it makes with an empty message."""
    if key.secret is None and not address.is_loopback:
        raise InputError(
            f"this key is for loopback only; to reach {address}, use a key of a broker that listens there"
        )
    socket = context.socket(zmq.DEALER)
    tune(socket, max_bytes)
    socket.routing_id, socket.probe_router = identity, 1
    socket.immediate = 1  # or only the first connection is announced, and stale messages wait for the next
    socket.reconnect_ivl, socket.reconnect_ivl_max, socket.connect_timeout = 20, 500, 2000
    if key.secret is not None and key.broker_public is not None:
        socket.curve_secretkey = key.secret.encode()
        socket.curve_publickey = zmq.curve_public(key.secret.encode())
        socket.curve_serverkey = key.broker_public.encode()
    return socket


def watch_handshakes(socket: Socket) -> Socket:
    """A socket for `failed_handshakes`. Call it before binding or connecting."""
    monitor = socket.get_monitor_socket(_FAILED_HANDSHAKES)
    monitor.linger = 0
    return monitor


def failed_handshakes(monitor: Socket) -> Iterator[str]:
    """The reason for each. The side that first sees what is wrong hangs up, and the other learns only that."""
    while readable(monitor):
        event = parse_monitor_message(monitor.recv_multipart())
        if event["event"] == zmq.EVENT_HANDSHAKE_FAILED_AUTH:
            yield "the key is not on the allow-list"
        elif event["event"] == zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL:
            yield HUNG_UP
        else:
            yield _PROTOCOL_ERRORS.get(event["value"], "the other side does not speak ZeroMQ")


def readable(socket: Socket) -> bool:
    return bool(zmq.backend.Socket.get(socket, _EVENTS) & _READABLE)  # type: ignore[operator]
