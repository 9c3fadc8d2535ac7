"""Processes on this machine, forked by a nursery. None outlives the launcher, however that ends."""

import contextlib
import os
import select
import signal
import time
from collections.abc import Callable
from typing import Any, Self

import msgpack

from broker.hub import RunError
from deploy.child import ending
from deploy.head_start import take_nursery
from netem.inputs import InputError

BROKER = "broker"
_EXIT_SECONDS = 6.0


class LocalCrew:
    """Starts a broker and agents, for one run after another. Use it with `with`.

    `check` is called while it waits, and may raise.
    """

    def __init__(self) -> None:
        self.check: Callable[[], None] = lambda: None
        self.pids: dict[str, int] = {}  # of those that are alive
        self._doomed: set[str] = set()  # killed on purpose, and not yet gone
        self._failures: dict[str, tuple[bool, str]] = {}  # (whether it was bad input, the reason)
        self._deaths: dict[str, str] = {}  # how each ended unbidden, until that is asked
        self._ports: tuple[int, int] | None = None
        self._unpacker = msgpack.Unpacker()
        self._nursery, self._news, self._lifeline = take_nursery()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _order(self, *fields: object) -> None:
        assert self._nursery.stdin is not None
        with contextlib.suppress(BrokenPipeError):  # `_listen` reports it
            self._nursery.stdin.write(msgpack.packb(fields))
            self._nursery.stdin.flush()

    def _listen(self, seconds: float) -> None:
        if self._nursery.poll() is not None:
            raise RunError(f"the process that starts the agents ended with status {self._nursery.returncode}")
        if select.select([self._news], [], [], seconds)[0]:
            self._unpacker.feed(os.read(self._news, 1 << 16))
        for news in self._unpacker:
            match news:
                case ["started", name, pid]:
                    self.pids[name] = pid
                case ["listening", _, [control, radio]]:
                    self._ports = control, radio
                case ["failed", name, is_bad_input, reason]:
                    self._failures[name] = is_bad_input, reason
                case ["ended", name, status]:
                    self._note_end(name, status)

    def _note_end(self, name: str, status: int) -> None:
        del self.pids[name]
        if name in self._doomed:
            self._doomed.remove(name)
        elif name in self._failures:
            self._deaths[name] = f"failed: {self._failures[name][1]}"
        else:
            self._deaths[name] = ending(status)

    def _start(self, name: str, orders: dict[str, Any]) -> None:
        self._failures.pop(name, None)
        self._deaths.pop(name, None)
        self._order("start", name, orders)
        while name not in self.pids and name not in self._deaths:
            self._listen(0.05)
            self.check()

    def _kill(self, names: list[str]) -> None:
        """Returns once they are gone."""
        for name in names:
            self._deaths.pop(name, None)
            if name in self.pids:
                self._doomed.add(name)
                self._order("signal", name, signal.SIGKILL)
        while self._doomed:
            self._listen(0.05)

    def warm(self, brief: bytes) -> None:
        self._order("warm", brief)

    def start_broker(self, orders: dict[str, Any]) -> tuple[int, int]:
        """Returns its control and radio ports."""
        self._ports = None
        self._start(BROKER, orders)
        while self._ports is None:
            self.check()
            self._listen(0.05)
            if BROKER in self._deaths:
                is_bad_input, reason = self._failures.get(BROKER, (False, ""))
                if is_bad_input:
                    raise InputError(reason)
                raise RunError(f"the broker {self._deaths.pop(BROKER)}")
        return self._ports

    def kill_broker(self) -> None:
        self._kill([BROKER])

    def broker_death(self) -> str | None:
        """How the broker ended, if it has done so unbidden since the last call."""
        self._listen(0)
        return self._deaths.pop(BROKER, None)

    def start_agent(self, agent: int, orders: dict[str, Any]) -> None:
        self._start(f"agent {agent}", orders)

    def signal_agent(self, agent: int, number: signal.Signals) -> None:
        if number == signal.SIGKILL:
            self._kill([f"agent {agent}"])
        else:
            self._order("signal", f"agent {agent}", number)

    def deaths(self) -> list[tuple[int, str]]:
        self._listen(0)
        agents = [name for name in self._deaths if name != BROKER]
        return [(int(name.split()[1]), self._deaths.pop(name)) for name in agents]

    def bad_input(self) -> str | None:
        """What was wrong, if that is why a process of this run has ended."""
        return next((reason for is_bad_input, reason in self._failures.values() if is_bad_input), None)

    def await_exits(self, names: list[str]) -> None:
        """Waits a few seconds at most for processes that were told to stop."""
        until = time.monotonic() + _EXIT_SECONDS
        while any(name in self.pids for name in names) and time.monotonic() < until:
            self._listen(0.05)

    def stop_agents(self) -> None:
        self._kill([name for name in [*self.pids, *self._deaths] if name != BROKER])
        self._failures.clear()

    def close(self) -> None:
        if self._nursery.stdin is None or self._nursery.stdin.closed:
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._nursery.pid, signal.SIGKILL)
        self._nursery.wait()
        with contextlib.suppress(BrokenPipeError):
            self._nursery.stdin.close()
        os.close(self._lifeline)
        os.close(self._news)
