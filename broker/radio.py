"""A radio for a user's own program: the broker and its medium, with none of the search."""

import asyncio
import contextlib
from collections import deque
from types import TracebackType
from typing import Any, Self

from broker.client import Client, Welcome, as_signals
from broker.hub import RunError
from broker.keys import Key
from broker.sockets import Address
from broker.wire import HEARTBEAT_SECONDS
from netem.inputs import InputError

_MAX_WAITING_PACKETS = 100_000


class Radio:
    """One node of a broker that runs on the wall clock. Use it with `async with`, which waits for the whole team.

    Attributes:
        peers: the nodes that are linked to this one now.
        overflowed: packets that were dropped here because 100,000 were waiting for `receive`.
    """

    def __init__(self, address: str, node: int, key: Key) -> None:
        self._address, self._node, self._key = Address.parse(address), node, key
        self.peers: tuple[int, ...] = ()
        self.overflowed = 0
        self._packets: deque[tuple[int, bytes]] = deque()
        self._started = False
        self._changed = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._client = Client(self._address, self._node, self._key)
        self._listener = asyncio.create_task(self._listen())
        self._listener.add_done_callback(lambda _: self._changed.set())
        try:
            while not self._started:
                await self._change()
        except BaseException:
            await self.__aexit__(None, None, None)
            raise
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._listener.cancel()
        with contextlib.suppress(asyncio.CancelledError, RunError, InputError):
            await self._listener
        self._client.close()

    def send(self, packet: bytes, kind: str = "data") -> None:
        """Broadcasts to whoever is linked now. The ledger counts its bytes under `kind`."""
        self._client.transmit([(kind, [bytes(packet)])])

    async def receive(self) -> tuple[int, bytes]:
        """The next packet and its sender. Raises `EOFError` once the broker has stopped."""
        while not self._packets:
            await self._change()
        return self._packets.popleft()

    async def linked(self) -> tuple[int, ...]:
        """Waits until there are peers, and returns them."""
        while not self.peers:
            await self._change()
        return self.peers

    async def _change(self) -> None:
        if self._listener.done():
            self._listener.result()
            raise EOFError("the broker has stopped")
        self._changed.clear()
        await self._changed.wait()

    async def _listen(self) -> None:
        client = self._client
        while all(map(self._handle, client.messages())):
            for inbox in client.deliveries():
                arrived = [(sender, packet) for sender, packets in inbox for packet in packets]
                room = _MAX_WAITING_PACKETS - len(self._packets)
                self._packets += arrived[:room]
                self.overflowed += max(0, len(arrived) - room)
            self._changed.set()
            client.beat()
            await client.waiter.wait(HEARTBEAT_SECONDS)

    def _handle(self, fields: list[Any]) -> bool:
        match fields:
            case ["who"]:
                self.peers = ()
                self._client.join(None)
            case ["welcome", *terms]:
                if not Welcome(*terms).realtime:
                    raise InputError("a Radio needs a broker on the wall clock: start it with --realtime")
                self._client.tell("ready")
            case ["start", *_]:
                self._started = True
            case ["turn", _, _, signals, *_] if signals:
                self.peers = as_signals(signals)[-1][1]
            case ["ask", serial, *_]:
                self._client.tell("answer", serial, None)
        return fields != ["stop"]
