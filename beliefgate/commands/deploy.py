"""`beliefgate deploy`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from beliefgate import commands

if TYPE_CHECKING:
    from beliefgate.fleet import Outcomes

InventoryArgument = Annotated[
    Path, typer.Argument(metavar="INVENTORY", help="A TOML file that lists the hosts.")
]


def _print(outcomes: "Outcomes") -> None:
    from beliefgate.fleet import labelled
    from broker.hub import RunError

    for remote, outcome in outcomes.items():
        print(labelled(remote, str(outcome)), end="", flush=True)
    if failed := [str(remote) for remote, outcome in outcomes.items() if not isinstance(outcome, str)]:
        raise RunError(f"{len(failed)} of {len(outcomes)} hosts failed: {', '.join(failed)}")


def check(inventory: InventoryArgument) -> None:
    """Say what each host lacks."""
    from beliefgate import fleet
    from deploy.facts import probe
    from deploy.ssh import Remote, on_each

    async def describe(remote: Remote) -> str:
        facts = await probe(remote)
        return f"lacks nothing: {facts}; {facts.installation()}"

    _print(on_each(fleet.load_inventory(inventory), describe))


def install(
    inventory: InventoryArgument,
    scenario: commands.ScenarioArgument = None,
    settings: commands.SetOption = None,
) -> None:
    """Put this version on every host, and compile the scenario's kernels there."""
    from beliefgate import fleet

    remotes = fleet.load_inventory(inventory)
    _print(fleet.install(fleet.scenario_for(remotes, scenario, settings), remotes))


def run(
    inventory: InventoryArgument,
    scenario: commands.ScenarioArgument = None,
    settings: commands.SetOption = None,
    realtime: commands.RealtimeOption = False,
    out: commands.OutOption = None,
    as_json: commands.JsonOption = False,
) -> None:
    """Run a scenario with an agent on each host and the broker here."""
    from beliefgate import fleet

    remotes = fleet.load_inventory(inventory)
    loaded = fleet.scenario_for(remotes, scenario, settings)
    if platform := remotes[0].host.platform:  # then all have one
        loaded = loaded.with_values({"platform": platform})
    venue = fleet.venue(loaded, remotes, realtime)
    commands.run_and_print(loaded, as_json, realtime=realtime, out=out, venue=venue)


def status(inventory: InventoryArgument) -> None:
    """Say whether each agent is running."""
    from beliefgate import fleet
    from deploy import services, ssh

    _print(ssh.on_each(fleet.load_inventory(inventory), services.status))


def logs(
    inventory: InventoryArgument,
    lines: Annotated[int, typer.Option(min=1, help="How many from each host.")] = 50,
) -> None:
    """Show the end of each agent's log."""
    from beliefgate import fleet
    from deploy import services, ssh

    _print(ssh.on_each(fleet.load_inventory(inventory), lambda remote: services.logs(remote, lines)))


def stop(inventory: InventoryArgument) -> None:
    """Stop every agent."""
    from beliefgate import fleet
    from deploy import services, ssh

    _print(ssh.on_each(fleet.load_inventory(inventory), services.stop))


def enable(
    inventory: InventoryArgument,
    scenario: commands.ScenarioArgument = None,
    settings: commands.SetOption = None,
    show: Annotated[bool, typer.Option("--show", help="Print the units, and change nothing.")] = False,
) -> None:
    """Have systemd start the agents, now and at each boot. Needs sudo on the hosts."""
    from beliefgate import fleet

    remotes = fleet.load_inventory(inventory)
    loaded = fleet.scenario_for(remotes, scenario, settings)
    if show:
        print(*(f"# {remote}\n{unit}" for remote, unit in fleet.units(loaded, remotes).items()), sep="\n")
    else:
        _print(fleet.enable(loaded, remotes))


def disable(inventory: InventoryArgument) -> None:
    """Undo `enable`."""
    from beliefgate import fleet
    from deploy import services, ssh

    _print(ssh.on_each(fleet.load_inventory(inventory), services.disable))


def warm() -> None:
    """What `install` runs on a host: loads all that an agent loads, for the brief on standard input."""
    import agent.process  # noqa: F401 (so that its libraries are byte-compiled)
    from agent.brief import Brief
    from agent.warm_up import warm_up

    warm_up(Brief.from_bytes(sys.stdin.buffer.read()))


def make_group() -> typer.Typer:
    group = typer.Typer(
        help="Run agents on other machines, such as Raspberry Pis, over SSH.", rich_markup_mode=None
    )
    for command in (check, install, run, status, logs, stop, enable, disable):
        group.command()(command)
    group.command(hidden=True)(warm)
    return group
