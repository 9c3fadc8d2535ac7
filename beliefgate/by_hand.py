"""A broker whose members are started by someone else: by hand, by systemd, or as a user's own program."""

import signal
from pathlib import Path
from typing import Any

from broker.keys import state_folder
from netem.inputs import InputError


def default_keys_folder(port: int) -> Path:
    return state_folder() / f"keys-{port}"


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
