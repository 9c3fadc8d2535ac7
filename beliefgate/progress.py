"""Shows on standard error how far the work has got."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from beliefgate.history import History
    from beliefgate.session import Session

_PLAIN_PROGRESS_SECONDS = 3.0
_REPORT_STEPS = 25


@contextlib.contextmanager
def progress_bar(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yields a function of (done, total). Off a terminal it prints a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

        columns = (
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn(unit),
            TimeRemainingColumn(),
            TextColumn("left"),
        )
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task(unit, total=None)
            yield lambda done, total: bar.update(task, completed=done, total=total)
        return
    began_at = printed_at = 0.0
    first: int | None = None

    def show(done: int, total: int) -> None:
        nonlocal began_at, printed_at, first
        now = time.monotonic()
        if first is None:  # what came before, such as compiling, says nothing of the time left
            began_at, printed_at, first = now, now, done
        if done > first and now - printed_at >= max(_PLAIN_PROGRESS_SECONDS, (now - began_at) / 20):
            printed_at, left = now, (now - began_at) * (total - done) / (done - first)
            print(f"{done:,}/{total:,} {unit}, about {left:,.0f} s left", file=sys.stderr, flush=True)

    yield show


@contextlib.contextmanager
def report_steps(session: "Session") -> Iterator[None]:
    with progress_bar("steps") as show:
        session.watchers.append(lambda _: show(session.step, session.scenario.steps))
        yield


@contextlib.contextmanager
def report_labels(session: "Session") -> Iterator[None]:
    """Prints each label of a survey on standard error when the first agent commits it."""
    (rows, cols), read = session.brief.shape, [0] * session.brief.agents
    told: set[int] = set()

    def report(history: "History") -> None:
        labels = []
        for agent, events in enumerate(history.events):
            labels += [tuple(event[1:]) for event in events[read[agent] :] if event[0] == "label"]
            read[agent] = len(events)
        for step, cell, keep in sorted(labels):
            if cell not in told:
                told.add(cell)
                verdict = f"{'keep' if keep else 'reject'} {divmod(cell, cols)}"
                print(f"step {step:,}: {verdict}, {rows * cols - len(told):,} left", file=sys.stderr)

    session.chunk_steps = min(session.chunk_steps, _REPORT_STEPS)
    session.watchers.append(lambda _: report(session.collect()))
    yield
    report(session.history)
