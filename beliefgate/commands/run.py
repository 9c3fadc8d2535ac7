"""`beliefgate run`."""

from beliefgate import commands
from beliefgate.commands.view import ViewOption, live_attachment


def run(
    scenario: commands.ScenarioArgument = None,
    settings: commands.SetOption = None,
    in_process: commands.InProcessOption = False,
    realtime: commands.RealtimeOption = False,
    view: ViewOption = False,
    out: commands.OutOption = None,
    as_json: commands.JsonOption = False,
) -> None:
    """Run one scenario: a broker, and a process for each agent."""
    commands.prepare_processes(in_process)
    loaded = commands.scenario_from(scenario, settings)
    viewers = [live_attachment(realtime)] if view else []
    commands.run_and_print(
        loaded, as_json, *viewers, in_process=in_process, realtime=realtime, out=out, log_packets=view
    )
