"""`beliefgate sweep`."""

import json
import shlex
import sys
from typing import Annotated

import typer

from beliefgate import commands

_FAILURES_SHOWN = 10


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
    failures, kept = 0, None

    def tell(message: str) -> None:
        nonlocal failures
        if (failures := failures + 1) <= _FAILURES_SHOWN:
            print(message, file=sys.stderr, flush=True)

    with commands.progress_bar("trials") as show:

        def progress(done: int, total: int) -> None:
            nonlocal kept
            if kept is None and (kept := done):
                print(f"{done:,} of {total:,} trials are already done", file=sys.stderr, flush=True)
            show(done, total)

        values = parse_settings(settings or [])
        result = running.sweep(
            scenario,
            values,
            out=out,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            on_failure=tell,
        )
    total, table = result.plan.trials, result.folder / TABLE
    if as_json:
        print(json.dumps({"trials": total, "resumed": kept, "failed": failures, "table": str(table)}))
    elif failures < total:
        from beliefgate.reports.study import Study, study_text

        print(study_text(Study(result)))
        print(f"{total:,} trials are in {table}. For plots and tests: beliefgate report {shlex.quote(out)}")
    if failures:
        raise RunError(
            f"{failures:,} of {total:,} trials failed; the column `error` says why, and the same command retries them"
        )


def register(app: typer.Typer) -> None:
    app.command()(sweep)
