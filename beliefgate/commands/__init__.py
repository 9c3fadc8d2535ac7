"""The commands, and the arguments and output that they share. Each module has a `register(app)`."""

import contextlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from beliefgate.results.result import Result
    from beliefgate.scenario import Scenario
    from beliefgate.session import Session

ScenarioArgument = Annotated[
    str | None, typer.Argument(metavar="[SCENARIO]", help="A TOML file, or the name of a built-in scenario.")
]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set a scenario key, such as link.mean_gap=5."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
InProcessOption = Annotated[
    bool, typer.Option("--in-process", help="No processes or sockets; the same result.")
]
RealtimeOption = Annotated[
    bool, typer.Option("--realtime", help="Run on the wall clock, not in virtual time.")
]
OutOption = Annotated[
    str | None, typer.Option(metavar="DIR", help="Keep the run's record in this new folder.")
]

_PLAIN_PROGRESS_SECONDS = 3.0


def scenario_from(source: str | None, settings: list[str] | None) -> "Scenario":
    from beliefgate.scenario_file import load_scenario, parse_settings

    return load_scenario(source, parse_settings(settings or []))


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
    began_at = printed_at = time.monotonic()
    first: int | None = None

    def show(done: int, total: int) -> None:
        nonlocal printed_at, first
        now, first = time.monotonic(), done if first is None else first
        if done > first and now - printed_at >= max(_PLAIN_PROGRESS_SECONDS, (now - began_at) / 20):
            printed_at, left = now, (now - began_at) * (total - done) / (done - first)
            print(f"{done:,}/{total:,} {unit}, about {left:,.0f} s left", file=sys.stderr, flush=True)

    yield show


@contextlib.contextmanager
def step_progress(session: "Session") -> Iterator[None]:
    with progress_bar("steps") as show:
        session.watchers.append(lambda _: show(session.step, session.scenario.steps))
        yield


def print_result(result: "Result", as_json: bool) -> None:
    from beliefgate.tables import result_text

    print(json.dumps(result.summary) if as_json else result_text(result))


def run_and_print(scenario: "Scenario", as_json: bool, *attachments: Any, **options: Any) -> None:
    """`conduct`, with progress. An interrupted run prints what it has."""
    import importlib

    from beliefgate.running import Interrupted, conduct

    mission = importlib.import_module(f"beliefgate.results.{scenario.mission}")
    shown = [step_progress, *getattr(mission, "ATTACHMENTS", ()), *attachments]
    try:
        print_result(conduct(scenario, attachments=shown, **options), as_json)
    except Interrupted as interrupted:
        if interrupted.result.history.trail:
            print_result(interrupted.result, as_json)
        raise
