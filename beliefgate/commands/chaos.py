"""`beliefgate chaos`."""

import json
import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

from beliefgate import commands
from beliefgate.progress import progress_bar


def chaos(
    scenario: Annotated[
        str | None,
        typer.Argument(metavar="[SCENARIO]", help="Check this one scenario, such as a past failure."),
    ] = None,
    settings: commands.SetOption = None,
    runs: Annotated[int, typer.Option(min=1, help="How many random scenarios.")] = 1000,
    seed: Annotated[int, typer.Option(help="Another seed gives other scenarios.")] = 1,
    processes: Annotated[
        bool, typer.Option("--processes", help="Use real processes, sockets and signals.")
    ] = False,
    timeout: Annotated[
        float, typer.Option(min=0.001, max=1e6, metavar="SECONDS", help="A run that takes longer has hung.")
    ] = 300,  # room for a first run to compile its kernels on a slow machine
    as_json: commands.JsonOption = False,
) -> None:
    """Check random scenarios and faults against the invariants. A failure prints a scenario that replays it."""
    from beliefgate.chaos.campaign import run_campaign
    from beliefgate.chaos.cases import draw_case
    from beliefgate.chaos.replay import case_of, scenario_text
    from beliefgate.dotted import flatten
    from beliefgate.scenario_file import parse_settings

    cases: Iterable[dict[str, Any]]
    if scenario is None:
        pinned = flatten(parse_settings(settings or []))
        cases = (draw_case(seed, number, pinned) for number in range(runs))
    else:
        cases, runs = [case_of(commands.scenario_from(scenario, settings))], 1
    with progress_bar("runs") as show:
        totals, violation, case = run_campaign(
            cases, processes=processes, timeout_seconds=timeout, on_progress=lambda done: show(done, runs)
        )
    if violation is None or case is None:
        counts = ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in totals.items())
        print(json.dumps({**totals, "violation": None}) if as_json else f"No violation: {counts}.")
        return
    replay = "beliefgate chaos FILE" + " --processes" * processes
    text = f"# {' '.join(str(violation).split())}\n# Replay with: {replay}\n{scenario_text(case)}"
    print(f"beliefgate: run {totals['runs'] + 1} broke an invariant ({violation.invariant})", file=sys.stderr)
    print(json.dumps({**totals, "violation": str(violation), "scenario": text}) if as_json else text.rstrip())
    raise typer.Exit(1)
