"""`beliefgate compare`."""

import json
from typing import Annotated

import typer

from beliefgate import commands, defaults
from beliefgate.progress import progress_bar


def compare(
    scenario: commands.ScenarioArgument = None,
    settings: commands.SetOption = None,
    policies: Annotated[
        list[str] | None,
        typer.Option("--policy", metavar="NAME[,KEY=VALUE]...", help="A row, instead of the standard ones."),
    ] = None,
    seeds: Annotated[int, typer.Option(help="Runs for each row and target.")] = defaults.COMPARED_SEEDS,
    targets: Annotated[
        list[str] | None, typer.Option("--target", metavar="NAME", help="A target; several are pooled.")
    ] = None,
    in_process: commands.InProcessOption = False,
    as_json: commands.JsonOption = False,
) -> None:
    """Put policies side by side: quality against bytes."""
    commands.prepare_processes(in_process)
    from beliefgate import comparison

    loaded = commands.scenario_from(scenario, settings)
    with progress_bar("runs") as show:
        table = comparison.compare(
            loaded, policies=policies, seeds=seeds, targets=targets, in_process=in_process, progress=show
        )
    rows = {
        name: {key: estimate and estimate._asdict() for key, estimate in figures.items()}
        for name, figures in table.rows.items()
    }
    figures = {"seeds": seeds, "targets": table.targets, "rows": rows, "runs": table.runs}
    print(json.dumps(figures) if as_json else table, flush=True)
    for name, runs in table.runs.items():
        commands.warn_of_lost_maps(runs, f"{name}: ")
