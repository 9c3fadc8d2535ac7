"""Waits on ZeroMQ sockets from asyncio."""

import asyncio

from broker.sockets import Socket, readable


class Waiter:
    """Sleeps until a socket has a message.

    A ZeroMQ descriptor signals edges, and a send can swallow one. So the sockets themselves are asked just before
    each sleep, and messages are only ever taken by non-blocking calls, which no cancellation can interrupt.
    """

    def __init__(self, *sockets: Socket) -> None:
        self._loop = asyncio.get_running_loop()
        self._sockets: list[Socket] = []
        self._sleep: asyncio.Future[None] | None = None
        for socket in sockets:
            self.add(socket)

    def add(self, socket: Socket) -> None:
        self._sockets.append(socket)
        self._loop.add_reader(socket.fileno(), self._on_edge, socket)

    def remove(self, socket: Socket) -> None:
        self._sockets.remove(socket)
        self._loop.remove_reader(socket.fileno())

    def _on_edge(self, socket: Socket) -> None:
        if readable(socket):  # asking also clears the descriptor
            self.wake()

    def wake(self) -> None:
        if self._sleep is not None and not self._sleep.done():
            self._sleep.set_result(None)

    async def wait(self, seconds: float) -> None:
        if seconds <= 0 or any(map(readable, self._sockets)):
            await asyncio.sleep(0)
            return
        self._sleep = self._loop.create_future()
        # uvloop would round less than a millisecond down to no wait.
        timer = self._loop.call_later(max(seconds, 0.001), self.wake)
        try:
            await self._sleep
        finally:
            timer.cancel()

    def close(self) -> None:
        for socket in list(self._sockets):
            self.remove(socket)
