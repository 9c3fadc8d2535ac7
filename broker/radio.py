"""A radio for a user's own program: the broker and its medium, with none of the search."""

import asyncio
import contextlib
import time
from collections import Counter, deque
from typing import Any, Self

from broker.client import Client, Welcome, as_signals
from broker.hub import RunError
from broker.keys import Key
from broker.sockets import Address
from broker.wire import ABSENT_SECONDS, HEARTBEAT_SECONDS
from netem.inputs import InputError
from netem.ledger import MAX_LABEL_CHARS
from netem.settings import MAX_MTU

_MAX_WAITING_PACKETS = 10_000  # from each sender, so that a flood costs only its own packets


class Radio:
    """One node of a broker that runs on the wall clock. Use it with `async with`, which waits until it has joined.

    Attributes:
        peers: the nodes that are linked to this one now.
        overflowed: packets that were dropped here, because too many were waiting for `receive`.
    """

    def __init__(self, address: str, node: int, key: Key) -> None:
        self._address, self._node, self._key = Address.parse(address), node, key
        self.peers: tuple[int, ...] = ()
        self.overflowed = 0
        self._packets: deque[tuple[int, bytes]] = deque()
        self._waiting: Counter[int] = Counter()  # by sender
        self._joined = False
        self._position: tuple[int, int] | None = None
        self._lost = False  # the broker went silent, so the peers must be learned afresh if it comes back
        self._changed = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._client = Client(self._address, self._node, self._key)
        self._listener = asyncio.create_task(self._listen())
        self._listener.add_done_callback(lambda _: self._changed.set())
        try:
            while not self._joined:
                await self._change()
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        self._joined, self.peers = False, ()
        self._listener.cancel()
        with contextlib.suppress(asyncio.CancelledError, RunError, InputError):
            await self._listener
        self._client.close()

    def send(self, packet: bytes, kind: str = "data") -> bool:
        """Broadcasts to whoever is linked now. The ledger counts its bytes under `kind`.

        False if the broker could not be handed it: there is none, or this node sends faster than it reads.
        """
        data = memoryview(packet).tobytes()
        if len(data) > MAX_MTU:
            raise InputError(f"a packet of {len(data):,} bytes is past the largest MTU, {MAX_MTU:,}")
        if not self._joined:
            raise RunError("a Radio can send only inside its `async with`")
        return bool(self._client.transmit([(kind[:MAX_LABEL_CHARS], [data])]))

    def locate(self, row: int, col: int) -> None:
        """Says where this node is, for `link.range_cells`."""
        self._position = int(row), int(col)
        self._tell_position()

    def _tell_position(self) -> None:
        if self._joined and self._position is not None:
            self._client.tell("done", 0, 0, self._position, False)

    async def receive(self) -> tuple[int, bytes]:
        """The next packet and its sender. Raises `EOFError` once the broker has stopped."""
        while not self._packets:
            await self._change()
        self._waiting[self._packets[0][0]] -= 1
        return self._packets.popleft()

    async def linked(self) -> tuple[int, ...]:
        """Waits until there are peers, and returns them."""
        while not self.peers:
            await self._change()
        return self.peers

    async def _change(self) -> None:
        if self._listener.done():
            if not self._listener.cancelled():
                self._listener.result()
            raise EOFError("the broker has stopped, or this radio is closed")
        self._changed.clear()
        await self._changed.wait()

    async def _listen(self) -> None:
        client = self._client
        while all(map(self._handle, client.messages())):
            self._take_deliveries()
            if time.monotonic() - client.heard_at > ABSENT_SECONDS and self.peers:
                self.peers, self._lost = (), True
            client.beat()
            await client.waiter.wait(HEARTBEAT_SECONDS)
        self._take_deliveries()
        self.peers = ()

    def _take_deliveries(self) -> None:
        for inbox in self._client.deliveries():
            for sender, packets in inbox:
                kept = packets[: _MAX_WAITING_PACKETS - self._waiting[sender]]
                self._packets += [(sender, packet) for packet in kept]
                self._waiting[sender] += len(kept)
                self.overflowed += len(packets) - len(kept)
        self._changed.set()

    def _handle(self, fields: list[Any]) -> bool:
        match fields:
            case ["who" | "tick" as kind, *_] if kind == "who" or self._lost:
                self.peers, self._lost = (), False
                self._client.join(None)
            case ["welcome", *terms]:
                if not Welcome(*terms).realtime:
                    raise InputError("a Radio needs a broker on the wall clock: start it with --realtime")
                self._client.tell("ready")
                self._joined = True
            case ["start", *_]:
                self._tell_position()
            case ["turn", _, _, signals, *_] if signals:
                self.peers = as_signals(signals)[-1][1]
            case ["ask", serial, *_]:
                self._client.tell("answer", serial, None)
        return fields != ["stop"]
