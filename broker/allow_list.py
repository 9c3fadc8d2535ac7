"""The CURVE keys that the broker lets in."""

from collections.abc import Iterator

import zmq
from zmq.utils import z85

from broker.keys import OPERATOR, Keyring
from broker.sockets import Socket, readable


class AllowList:
    """Answers ZeroMQ's authentication requests (ZAP). Without it, a CURVE server lets in any client key."""

    def __init__(self, context: zmq.Context[Socket], keyring: Keyring, nodes: int) -> None:
        members = range(OPERATOR, nodes)
        self._allowed = {z85.decode(zmq.curve_public(keyring.curve_secret(node))) for node in members}
        self.socket = context.socket(zmq.REP)
        self.socket.linger = 0
        self.socket.bind("inproc://zeromq.zap.01")

    def answer(self) -> Iterator[str]:
        """Answers the requests that wait, and yields the host of each that it refuses."""
        while readable(self.socket):
            version, request, _, host, _, mechanism, *credentials = self.socket.recv_multipart()
            allowed = mechanism == b"CURVE" and credentials[0] in self._allowed
            self.socket.send_multipart([version, request, b"200" if allowed else b"400", b"", b"", b""])
            if not allowed:
                yield host.decode(errors="replace")
