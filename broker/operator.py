"""The operator's line to the broker: blocking commands, from the process that launches and steers a run."""

import time
from collections.abc import Callable
from typing import Any

import zmq

from broker.hub import RunError
from broker.keys import Key
from broker.sockets import Address, dealer, new_identity
from broker.wire import decode, encode
from netem.inputs import InputError

_CHECK_MS = 50


class BrokerGone(RunError):
    """The broker has died or hung."""


class Operator:
    """`check` is called while waiting, and may raise: a process may have died, or the run been cancelled."""

    def __init__(
        self, address: Address, key: Key, patience_seconds: float, check: Callable[[], None]
    ) -> None:
        self._patience_seconds, self._check = patience_seconds, check
        self._context = zmq.Context()
        self._socket = dealer(self._context, address, key, new_identity(key), -1)
        self._socket.immediate = 0  # a command waits for the connection, and sending it never blocks
        self._socket.connect(f"tcp://{address}")
        self._serial = 0

    def call(self, command: str, *arguments: object) -> Any:
        self._serial += 1
        self._socket.send(encode("do", self._serial, command, arguments))
        heard_at = time.monotonic()
        while True:
            if self._socket.poll(_CHECK_MS):
                heard_at = time.monotonic()
                match decode(self._socket.recv()):
                    case ["result", self._serial, value]:
                        return value
                    case ["error", self._serial, is_bad_input, message]:
                        raise (InputError if is_bad_input else RunError)(message)
            elif time.monotonic() - heard_at > self._patience_seconds:
                raise BrokerGone(
                    f"the broker has not answered for {self._patience_seconds:g} s: it has died or hung"
                )
            self._check()

    def close(self) -> None:
        self._context.destroy(linger=0)
