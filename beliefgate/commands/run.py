"""`beliefgate run`."""

import typer

from beliefgate import commands


def run(
    scenario: commands.ScenarioArgument = None,
    settings: commands.SetOption = None,
    in_process: commands.InProcessOption = False,
    realtime: commands.RealtimeOption = False,
    out: commands.OutOption = None,
    as_json: commands.JsonOption = False,
) -> None:
    """Run one scenario: a broker, and a process for each agent."""
    loaded = commands.scenario_from(scenario, settings)
    commands.run_and_print(loaded, as_json, in_process=in_process, realtime=realtime, out=out)


def register(app: typer.Typer) -> None:
    app.command()(run)
