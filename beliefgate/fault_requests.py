"""Faults that other threads ask for, held until the thread that plays the run can land them."""

import contextlib
import queue
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import Any

from broker.hub import RunError
from netem.inputs import InputError

Keys = dict[str, Any]


class FaultRequests:
    def __init__(self) -> None:
        self._waiting: queue.SimpleQueue[tuple[Keys, Future[None]]] = queue.SimpleQueue()
        self._closed = False

    def submit(self, keys: Keys) -> Future[None]:
        """Cancelling the future withdraws a request that has not been served."""
        future: Future[None] = Future()
        self._waiting.put((keys, future))
        if self._closed:
            self.close()
        return future

    def _take(self) -> Iterator[tuple[Keys, Future[None]]]:
        with contextlib.suppress(queue.Empty):
            while True:
                keys, future = self._waiting.get_nowait()
                if future.set_running_or_notify_cancel():
                    yield keys, future

    def serve(self, land: Callable[[Keys], None]) -> None:
        """A bad request fails alone. Any other error is the run's too."""
        for keys, future in self._take():
            try:
                land(keys)
                future.set_result(None)
            except InputError as error:
                future.set_exception(error)
            except BaseException:
                future.set_exception(RunError("the run has failed"))
                raise

    def close(self) -> None:
        """Turns down every request, now and from now on."""
        self._closed = True
        for _, future in self._take():
            future.set_exception(RunError("the run is over"))
