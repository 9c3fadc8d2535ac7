"""`beliefgate agent`."""

import math
from pathlib import Path
from typing import Annotated

import typer

from beliefgate import defaults

_CODE = "MODULE:OBJECT"


def agent(
    agent_id: Annotated[int, typer.Option("--id", min=0, help="This agent's place in the team, from 0.")],
    broker: Annotated[
        str, typer.Option(metavar="HOST[:PORT]", help="The broker's control port.")
    ] = defaults.LOCAL_BROKER,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its key. [default: where a broker here puts it]")
    ] = None,
    journal: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For its journal. [default: in your state folder]")
    ] = None,
    platform: Annotated[
        str | None, typer.Option(metavar=_CODE, help="Your robot, in place of a simulation.")
    ] = None,
    allow: Annotated[
        list[str] | None, typer.Option(metavar=_CODE, help="Code of yours that the scenario may name.")
    ] = None,
    radio: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT", help="Dial the radio port here, such as through a relay."),
    ] = None,
    wait: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Give up if no broker has answered by then.")
    ] = math.inf,
) -> None:
    """Run one agent. It waits for its broker, and gets its settings from it."""
    import dataclasses

    import structlog

    from agent.plugins import load
    from agent.process import AgentOrders, run_agent
    from beliefgate.by_hand import await_key, default_keys_folder
    from broker.keys import key_path, read_key, state_folder
    from broker.logs import configure_logs
    from broker.sockets import Address
    from netem.inputs import InputError

    configure_logs("info", agent=agent_id)
    address = Address.parse(broker)
    if platform is not None:
        load(platform)
    if key is None and not address.is_loopback:
        raise InputError(
            f"a broker on another machine needs --key: copy agent-{agent_id}.key from its keys folder"
        )
    path = key or key_path(default_keys_folder(address.port), agent_id)
    structlog.get_logger().info("waiting for the broker", broker=str(address), key=str(path))
    if address.is_loopback:
        await_key(path, address, wait)
    folder = str(journal or state_folder() / "journals")
    secret = dataclasses.asdict(read_key(path))
    run_agent(AgentOrders(str(address), agent_id, secret, folder, tuple(allow or ()), platform, radio, wait))
