"""A broker whose members are started by someone else: by hand, by systemd, or as a user's own program."""

import signal
import socket
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from beliefgate.faults import Fault
from broker.hub import RunError
from broker.keys import state_folder
from broker.sockets import Address
from netem.inputs import InputError


def default_keys_folder(port: int) -> Path:
    return state_folder() / f"keys-{port}"


def await_key(path: Path, broker: Address, seconds: float) -> None:
    """A broker on this machine writes its team's keys before it listens."""
    until = time.monotonic() + seconds
    while not path.exists():
        with socket.socket() as probe:
            if probe.connect_ex(broker) == 0 and not path.exists():
                raise InputError(
                    f"the broker at {broker} is up, but there is no key {path}: check --id and --key"
                )
        if time.monotonic() > until:
            raise RunError(f"no broker has answered at {broker} in {seconds:g} s")
        time.sleep(0.1)


def refuse_signals(faults: Iterable[Fault]) -> None:
    """Says before a run with `Volunteers` starts what they would say in the middle of it."""
    for fault in faults:
        if fault.do in ("kill", "pause"):
            raise InputError(f"faults: cannot {fault.do} an agent that `run` or `deploy run` has not started")


class Volunteers:
    """A crew that comes by itself, so its processes cannot be signalled."""

    def start_agent(self, agent: int, orders: dict[str, Any]) -> None:
        """Whoever owns the agent starts it."""

    def signal_agent(self, agent: int, number: signal.Signals) -> None:
        raise InputError(
            f"agent {agent} was not started by this broker, so it cannot be killed or paused from here"
        )

    def deaths(self) -> list[tuple[int, str]]:
        return []

    def stop_agents(self) -> None:
        """They end when the broker tells them that the mission is over."""
