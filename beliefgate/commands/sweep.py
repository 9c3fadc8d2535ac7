"""`beliefgate sweep`."""

import contextlib
import json
import shlex
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from beliefgate import commands
from beliefgate.progress import progress_bar

_FAILURES_SHOWN = 10


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class _Watcher:
    """The progress bar starts at the first new row, so that the workers' start does not skew the time left."""

    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._show: Callable[[int, int], None] | None = None
        self.resumed: int | None = None
        self.done = self.failures = 0

    def progress(self, done: int, total: int) -> None:
        self.done = done
        if self.resumed is None:
            self.resumed = done
            _say(f"{total - done:,} trials to run" + f"; {done:,} are already done" * bool(done))
            return
        self._show = self._show or self._stack.enter_context(progress_bar("trials"))
        self._show(done, total)

    def fail(self, message: str) -> None:
        self.failures += 1
        if self.failures <= _FAILURES_SHOWN:
            _say(message)


def sweep(
    scenario: Annotated[str, typer.Argument(help="A TOML file, or the name of a built-in scenario.")],
    out: Annotated[str, typer.Option(metavar="DIR", help="The sweep's folder. The same command resumes it.")],
    settings: commands.SetOption = None,
    workers: Annotated[
        int | None, typer.Option(help="Processes to use; by default one for each core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    as_json: commands.JsonOption = False,
) -> None:
    """Run every combination of a scenario's axes many times."""
    from beliefgate.scenario_file import parse_settings
    from beliefgate.sweeps import running
    from beliefgate.sweeps.folder import TABLE
    from broker.hub import RunError
    from broker.logs import configure_logs

    configure_logs("warning", process="sweep")
    with contextlib.ExitStack() as stack:
        watcher = _Watcher(stack)
        try:
            result = running.sweep(
                scenario,
                parse_settings(settings or []),
                out=out,
                workers=workers,
                scheduler=scheduler,
                progress=watcher.progress,
                on_failure=watcher.fail,
            )
        except KeyboardInterrupt:
            _say(
                f"beliefgate: interrupted with {watcher.done:,} trials done; the same command goes on from there"
            )
            raise
    failures, kept = watcher.failures, watcher.resumed
    total, table = result.plan.trials, result.folder / TABLE
    if as_json:
        print(json.dumps({"trials": total, "resumed": kept, "failed": failures, "table": str(table)}))
    elif failures < total:
        from beliefgate.reports.means import means_text
        from beliefgate.reports.study import Study

        print(means_text(Study(result)))
        print(f"{total:,} trials are in {table}. For plots and tests: beliefgate report {shlex.quote(out)}")
    if failures:
        raise RunError(
            f"{failures:,} of {total:,} trials failed; the column `error` says why, and the same command retries them"
        )
