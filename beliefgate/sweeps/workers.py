"""Worker processes on this machine. One that dies is replaced, and none outlives its parent."""

import contextlib
import json
import os
import selectors
import signal
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from itertools import islice

from broker.hub import RunError
from deploy.child import start_child

Rows = Generator[bytes, None, None]
"""Each trial's row as a line of JSON, as soon as it is done. Closing it stops the work."""

_TRIALS_AHEAD = 4  # so that a worker does not wait while its parent writes to disk
_TRIES = 2  # a worker may be killed for reasons that are not the trial's


def failure_row(trial: int, reason: str) -> bytes:
    return json.dumps({"trial": trial, "error": reason}).encode() + b"\n"


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Worker:
    """Runs the trials of one sweep in the order given. `scenario` is its JSON."""

    def __init__(self, scenario: str, folder: str | None = None, idle_seconds: int = 0) -> None:
        self._scenario, self._folder, self._idle_seconds = scenario, folder, idle_seconds
        self.owed: deque[int] = deque()
        self._deaths = 0  # on the first trial owed
        self._start()

    def _start(self) -> None:
        code = f"from beliefgate.sweeps.trial import serve; serve(news, {self._idle_seconds})"
        self._child, self._ready, self._partial = start_child(code, self._folder), False, b""
        self._order(self._scenario)

    def _order(self, line: str) -> None:
        assert self._child.process.stdin is not None
        with contextlib.suppress(BrokenPipeError):  # `receive` deals with a death
            self._child.process.stdin.write(line.encode() + b"\n")
            self._child.process.stdin.flush()

    def fileno(self) -> int:
        return self._child.news

    def give(self, trials: Iterable[int]) -> None:
        if trials := list(trials):
            self.owed += trials
            self._order(" ".join(map(str, trials)))

    def receive(self) -> list[bytes]:
        """Waits for news, and returns the rows in it. After a death, `fileno` is another."""
        if not (data := os.read(self._child.news, 1 << 16)):
            return self._replace()
        *lines, self._partial = (self._partial + data).split(b"\n")
        self._ready |= bool(lines)
        rows = [line + b"\n" for line in lines if line]
        for _ in rows:
            self.owed.popleft()
            self._deaths = 0
        return rows

    def _replace(self) -> list[bytes]:
        with contextlib.suppress(Exception):
            self._child.process.wait(5)  # for its own status, rather than that of `close`
        status = self.close()
        how = f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
        self._deaths += 1
        rows = []
        if self._deaths >= _TRIES:
            if not self._ready:
                raise RunError(f"a worker {how} before it was ready")
            rows, self._deaths = [failure_row(self.owed.popleft(), f"its worker {how}")], 0
        owed, self.owed = self.owed, deque()
        self._start()
        self.give(owed)
        return rows

    def close(self) -> int:
        """Ends the process, and returns its status."""
        process = self._child.process
        if process.stdin is not None and not process.stdin.closed:
            process.kill()
            with contextlib.suppress(BrokenPipeError):
                process.stdin.close()
            os.close(self._child.news)
            os.close(self._child.lifeline)
        return process.wait()


def run_here(scenario: str, trials: Iterator[int], count: int, workers: int) -> Rows:
    """Runs `count` trials on that many workers."""
    with contextlib.ExitStack() as stack, selectors.DefaultSelector() as selector:

        def keep_busy(worker: Worker) -> None:
            nonlocal count
            # Near the end, a trial that waits behind a slow one could have gone to an idle worker.
            ahead = _TRIALS_AHEAD if count > 4 * _TRIALS_AHEAD * workers else 1
            given = list(islice(trials, max(0, ahead - len(worker.owed))))
            count -= len(given)
            worker.give(given)
            if worker.owed:
                selector.register(worker, selectors.EVENT_READ, worker)

        for _ in range(min(workers, count)):
            keep_busy(stack.enter_context(contextlib.closing(Worker(scenario))))
        while selector.get_map():
            for ready, _ in selector.select():
                selector.unregister(ready.fd)
                yield from ready.data.receive()
                keep_busy(ready.data)
