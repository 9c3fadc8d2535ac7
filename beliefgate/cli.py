"""The `beliefgate` command. Exit status: 0 done, 1 the run failed, 2 bad input, 130 interrupted."""

import signal
import sys
from typing import Annotated, NoReturn

import typer

from beliefgate.commands import agent, broker, chaos, compare, deploy, export, fault, report, run, sweep, view
from broker.version import VERSION

_COMMANDS = (
    run.run,
    compare.compare,
    sweep.sweep,
    report.report,
    view.view,
    export.export,
    chaos.chaos,
    fault.fault,
    broker.broker,
    agent.agent,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"beliefgate {VERSION}")
        raise typer.Exit


def _top(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Multi-robot search over a bad radio, with every byte measured on the wire."""


def make_app() -> typer.Typer:
    app = typer.Typer(
        add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False, callback=_top
    )
    for command in _COMMANDS:
        app.command()(command)
    app.add_typer(deploy.make_group(), name="deploy")
    return app


def _fail(message: object, status: int) -> NoReturn:
    print("beliefgate:", *str(message).split(), file=sys.stderr)
    sys.exit(status)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as for Ctrl-C
    try:
        sys.exit(make_app()(sys.argv[1:] or ["--help"], prog_name="beliefgate", standalone_mode=False))
    except (KeyboardInterrupt, typer.Abort):
        _fail("interrupted", 130)
    except Exception as error:
        from broker.hub import RunError
        from netem.inputs import InputError

        if hasattr(error, "format_message"):  # typer's own, about the command line
            _fail(error.format_message(), 2)
        if isinstance(error, InputError | RunError | OSError):
            _fail(error, 2 if isinstance(error, InputError) else 1)
        raise
