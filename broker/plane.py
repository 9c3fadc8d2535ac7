"""One of the broker's two listening sockets, with a count of the TCP payload that passes through it.

The count adds ZeroMQ's own bytes to each frame and connection as it happens. Their sizes are fixed by ZMTP 3.1
and CurveZMQ, and the tests check the total against a byte-counting relay.
"""

from collections.abc import Iterator

import zmq

from broker.keys import Keyring
from broker.sockets import NOBLOCK, Address, Socket, tune, watch_handshakes
from broker.wire import BATCH_BYTES
from netem.inputs import InputError

_NULL_HANDSHAKE_BYTES = 214  # two greetings and two READY commands, less the identity
_CURVE_HANDSHAKE_BYTES = 868  # two greetings, HELLO, WELCOME, INITIATE and READY, less the identity
_CURVE_MESSAGE_BYTES = 33
_MORE = int(zmq.SNDMORE) | NOBLOCK
_BATCH = 1024  # messages taken at a time, so that a flood on one socket cannot starve the other

_send = zmq.backend.Socket.send  # pyzmq's wrapper doubles the cost of a small send
_get, _RCVMORE = zmq.backend.Socket.get, int(zmq.RCVMORE)


class Plane:
    def __init__(
        self, context: zmq.Context[Socket], address: Address, keyring: Keyring, max_bytes: int
    ) -> None:
        self.socket = socket = context.socket(zmq.ROUTER)
        tune(socket, max_bytes)
        socket.router_mandatory = socket.router_handover = 1
        socket.backlog = 1024
        if keyring.curve:
            socket.curve_secretkey, socket.curve_server = keyring.curve_secret(None), True
        self.monitor = watch_handshakes(socket)
        try:
            socket.bind(f"tcp://{address.host}:{address.port or '*'}")
        except zmq.ZMQError as error:
            cause = error.strerror.partition(" (")[0].lower()
            raise InputError(f"cannot listen on {address}: {cause}") from error
        self.port = int(socket.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])
        self.tcp_bytes = 0
        self._padding = _CURVE_MESSAGE_BYTES if keyring.curve else 0
        self._handshake_bytes = _CURVE_HANDSHAKE_BYTES if keyring.curve else _NULL_HANDSHAKE_BYTES

    def _count(self, frame: bytes) -> None:
        size = len(frame) + self._padding
        self.tcp_bytes += size + (2 if size < 256 else 9)

    def receive(self) -> Iterator[tuple[bytes, bytes]]:
        """(identity, message) for those that wait. An empty message announces a new connection."""
        socket, full_bytes = self.socket, self.tcp_bytes + BATCH_BYTES
        for _ in range(_BATCH):
            if self.tcp_bytes > full_bytes:
                return
            try:
                identity = socket.recv(NOBLOCK)
            except zmq.Again:
                return
            message = socket.recv()
            self._count(message)
            while _get(socket, _RCVMORE):  # no member sends more than one frame
                self._count(socket.recv())
                message = b"\xc1"  # never valid msgpack
            if not message:
                self.tcp_bytes += self._handshake_bytes + len(identity)
            yield identity, message

    def send(self, identity: bytes, message: bytes) -> bool:
        """False if the peer is gone or does not read."""
        try:
            _send(self.socket, identity, _MORE)
        except zmq.ZMQError:
            return False
        _send(self.socket, message, NOBLOCK)
        self._count(message)
        return True
