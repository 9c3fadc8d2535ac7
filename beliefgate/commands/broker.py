"""`beliefgate broker`."""

import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from beliefgate import commands, defaults


def broker(
    scenario: commands.ScenarioArgument = None,
    settings: commands.SetOption = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST[:PORT]", help="The control port. Beyond loopback, all is encrypted.")
    ] = defaults.LOCAL_BROKER,
    radio_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="The radio port. [default: the next one up]")
    ] = None,
    keys: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where the team's keys are kept or made.")
    ] = None,
    realtime: commands.RealtimeOption = False,
    out: commands.OutOption = None,
    as_json: commands.JsonOption = False,
) -> None:
    """Run a scenario's broker, for agents that you start yourself."""
    from beliefgate.by_hand import Volunteers, default_keys_folder, refuse_signals
    from beliefgate.process_team import Venue
    from broker.keys import keep_keys
    from broker.sockets import Address

    loaded, address = commands.scenario_from(scenario, settings), Address.parse(listen)
    refuse_signals(loaded.faults)
    folder = keys or default_keys_folder(address.port)

    def announce(ports: tuple[int, int]) -> None:
        print(f"Listening on {address}, radio on port {ports[1]}; keys are in {folder}.", file=sys.stderr)
        words = ["beliefgate agent --id N", f"--broker {address}".replace("0.0.0.0", "THIS-HOST")]
        words += [f"--key {folder / 'agent-N.key'}"] * (keys is not None or not address.is_loopback)
        words += [f"--platform {loaded.platform}"] * (loaded.platform is not None)
        words += [f"--allow {name}" for name in loaded.search.plugins()]
        print(f"Waiting for agents 0 to {loaded.agents - 1}:", *words, file=sys.stderr, flush=True)

    venue = Venue(
        host=address.host,
        ports=(address.port, radio_port or address.port % 65535 + 1),
        keyring=keep_keys(folder, loaded.agents, curve=not address.is_loopback),
        crew=Volunteers(),
        join_seconds=math.inf,
        on_listening=announce,
    )
    commands.run_and_print(loaded, as_json, realtime=realtime, out=out, venue=venue)
