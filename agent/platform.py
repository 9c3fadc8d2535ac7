"""A user's own robot: the `Platform` protocol, and the body that drives one."""

import asyncio
import concurrent.futures
import contextlib
import inspect
import operator
import sys
import threading
from collections.abc import Awaitable, Callable
from typing import Any, Protocol

import structlog

from agent.body import Body
from agent.brief import Brief
from agent.core import AWAY, HIT, MISS, NO_LOOK, Core
from agent.grid import Grid
from broker.hub import RunError
from netem.inputs import InputError

TIMEOUT_SECONDS = 120.0
_CLOSE_SECONDS = 5.0

Outcome = tuple[int, int, list[str]]  # of a step: the cell, the look, and what failed


class Platform(Protocol):
    """Motors and a sensor. It is made with `Platform(agent_id, (rows, cols))`.

    Each method may be plain or async, may be slow, and may raise. All calls come from one thread of their own,
    so the radio is served meanwhile.
    """

    def position(self) -> tuple[int, int] | Awaitable[tuple[int, int]]:
        """The (row, col) that the robot is on. Asked after every move, whether or not that worked."""

    def move(self, row: int, col: int) -> Awaitable[None] | None:
        """Goes to that cell."""

    def look(self) -> bool | Awaitable[bool]:
        """Whether the sensor fires here."""


def check_prior(brief: Brief) -> None:
    """A simulation centres the prior on a target drawn from the seed, which says nothing of a real one."""
    if brief.mission == "search" and brief.world.last_seen is None and "prior" not in brief.files:
        raise InputError(
            "a search on a platform must say where to look: give the scenario "
            "world.last_seen = [row, col], or a map as world.prior"
        )


def _warn(**context: object) -> None:
    """In a user's own process structlog may be as it comes, and would write to standard output."""
    output = None if structlog.is_configured() else structlog.PrintLogger(sys.stderr)
    structlog.wrap_logger(output).warning("the platform failed", **context)


class PlatformBody(Body):
    """A failed move leaves the agent where the platform says it is, and a failed look teaches it nothing."""

    def __init__(self, core: Core, grid: Grid, factory: Callable[[int, tuple[int, int]], Platform]) -> None:
        if not callable(factory):
            raise InputError(f"the platform should name a class, not a {type(factory).__name__} object")
        self._core, self._grid = core, grid
        self.on_wait: Callable[[], object] = lambda: None  # called each second that a step takes
        self._located = False  # since this process began: the robot may have been moved before
        self._loop = asyncio.new_event_loop()
        self._under_way: concurrent.futures.Future[Outcome] | None = None
        threading.Thread(target=self._serve, daemon=True).start()
        making = self._call(factory, core.seat.agent, (grid.rows, grid.cols))
        try:
            self._platform: Platform = asyncio.run_coroutine_threadsafe(making, self._loop).result(
                TIMEOUT_SECONDS
            )
        except Exception as error:
            self._loop.call_soon_threadsafe(self._loop.stop)
            raise RunError(f"the platform did not start: {type(error).__name__}: {error}") from error
        if missing := [name for name in ("position", "move", "look") if not hasattr(self._platform, name)]:
            self.close()
            raise InputError(f"the platform lacks {', '.join(missing)}")

    def _serve(self) -> None:
        with contextlib.closing(self._loop):
            self._loop.run_forever()

    @staticmethod
    async def _call(method: Callable[..., Any], *arguments: object) -> Any:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS):
                result = method(*arguments)
                return await result if inspect.isawaitable(result) else result
        except SystemExit as error:  # it would end the thread, and leave the step unanswered
            raise RuntimeError("it called exit") from error
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():  # by `close`
                raise
            raise RuntimeError("what it awaited was cancelled") from error

    async def _locate(self) -> int:
        row, col = map(operator.index, await self._call(self._platform.position))
        grid = self._grid
        if not (0 <= row < grid.rows and 0 <= col < grid.cols and grid.moves[row * grid.cols + col]):
            raise ValueError(f"({row}, {col}) is not an open cell of the grid")
        return int(row * grid.cols + col)

    async def _sense(self) -> int:
        fired = await self._call(self._platform.look)
        if fired not in (True, False):
            raise ValueError(f"look returned {fired!r}, not True or False")
        return HIT if fired else MISS

    async def _step(self, goal: int) -> Outcome:
        cell, look, failures = AWAY, NO_LOOK, []
        try:
            if goal != AWAY:
                await self._call(self._platform.move, *divmod(goal, self._grid.cols))
        except Exception as error:
            failures.append(f"move: {error!r}")
        try:
            cell = await self._locate()
            look = await self._sense()
        except Exception as error:
            failures.append(f"{'position' if cell == AWAY else 'look'}: {error!r}")
        return cell, look, failures

    def begin_step(self, step: int) -> concurrent.futures.Future[Outcome]:
        goal = self._core.choose(step) if self._located else AWAY
        self._under_way = asyncio.run_coroutine_threadsafe(self._step(goal), self._loop)
        return self._under_way

    def end_step(self, step: int, outcome: Outcome) -> None:
        cell, look, failures = outcome
        for failure in failures:
            self._core.counts["platform_failures"] += 1
            _warn(step=step, call=failure)
        self._located = cell != AWAY
        if self._located:
            self._core.observe(step, cell, look)

    def take_steps(self, first: int, last: int) -> None:
        for step in range(first, last + 1):
            outcome = self.begin_step(step)
            for _ in range(int(4 * TIMEOUT_SECONDS)):
                if concurrent.futures.wait([outcome], 1).done:
                    break
                self.on_wait()
            else:
                raise RunError(f"the platform has not finished step {step} in {4 * TIMEOUT_SECONDS:g} s")
            self.end_step(step, outcome.result())

    def close(self) -> None:
        """Cancels the step that is under way, and calls the platform's `close`, if it has one."""
        if self._under_way is not None:
            self._under_way.cancel()
        if hasattr(self._platform, "close"):
            closing = asyncio.run_coroutine_threadsafe(self._call(self._platform.close), self._loop)
            try:
                closing.result(_CLOSE_SECONDS)
            except Exception as error:
                _warn(call=f"close: {error!r}")
        self._loop.call_soon_threadsafe(self._loop.stop)
