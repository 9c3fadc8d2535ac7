"""A crew on other machines, and the addresses at which its agents find the broker."""

import queue
import secrets
import signal
import socket
import time
from collections.abc import Iterable, Mapping
from typing import Any

from broker.hub import RunError
from broker.keys import Key, key_text
from deploy.facts import Facts
from deploy.line import Line
from deploy.on_host.wishes import FINISHED, KILLED, PAUSED, RUNNING
from deploy.ssh import Remote, Report
from netem.inputs import InputError

# In virtual time, for a link that is down. TCP takes a while to notice that it is back.
PATIENCE_SECONDS = 60.0
_WALL_PATIENCE_SECONDS = 1.0
_FINISH_SECONDS = 20.0
_FIRST_CONTACT_SECONDS = 30
_STATES = {signal.SIGKILL: KILLED, signal.SIGSTOP: PAUSED, signal.SIGCONT: RUNNING}


def _is_here(address: str) -> bool:
    with socket.socket() as trial:
        try:
            trial.bind((address, 0))
        except OSError:
            return False
    return True


def broker_address(remote: Remote, facts: Facts) -> str:
    """Where that host's agent dials this machine."""
    if remote.inventory.broker is None and not _is_here(facts.launcher):
        raise InputError(
            f"{remote} sees ssh come from {facts.launcher or 'nowhere'}, which is not this machine: "
            "set `broker` in the inventory to an address of this machine that the hosts can reach"
        )
    return remote.inventory.broker or facts.launcher


def listening_address(dialled: Iterable[str]) -> str:
    """The one address of this machine that all agents dial, or else every address."""
    first, *others = set(dialled)
    return first if not others and first.replace(".", "").isdigit() and _is_here(first) else "0.0.0.0"


def agent_arguments(broker: str, platform: str | None, allowed: Iterable[str]) -> list[str]:
    """For `beliefgate agent`."""
    arguments = [f"--broker={broker}", *(f"--allow={name}" for name in allowed)]
    return [*arguments, f"--platform={platform}"] if platform else arguments


class RemoteCrew:
    """`brokers` says where each host dials this machine. An agent ends `lease_seconds` after it last heard ssh."""

    def __init__(
        self, brokers: Mapping[Remote, str], realtime: bool, lease_seconds: float, report: Report
    ) -> None:
        self._places = {remote.agent: (remote, broker) for remote, broker in brokers.items()}
        self._realtime, self._report = realtime, report
        self._first_wish = {
            "run": secrets.token_hex(8),
            "serial": 0,
            "life": 0,
            "lease_seconds": lease_seconds,
        }
        self._lines: dict[int, Line] = {}
        self._deaths: queue.SimpleQueue[tuple[int, str]] = queue.SimpleQueue()

    def start_agent(self, agent: int, orders: dict[str, Any]) -> None:
        remote, broker = self._places[agent]
        address = f"{broker}:{orders['broker'].rpartition(':')[2]}"
        arguments = agent_arguments(address, remote.host.platform or orders["platform"], orders["allowed"])
        first_life = agent not in self._lines
        if first_life:  # a later one may well find the broker gone
            arguments.append(f"--wait={_FIRST_CONTACT_SECONDS}")
            self._lines[agent] = Line(remote, self._first_wish, self._report, self._deaths)
        line, key = self._lines[agent], key_text(Key(**orders["key"]))
        line.ask(life=line.wish["life"] + 1, state=RUNNING, key=key, arguments=arguments)
        if first_life:
            line.start()

    def signal_agent(self, agent: int, number: signal.Signals) -> None:
        """On the wall clock, a signal for a host that is cut off lands when the host is back."""
        line = self._lines[agent]
        line.ask(state=_STATES[number])
        patience = _WALL_PATIENCE_SECONDS if self._realtime else PATIENCE_SECONDS
        if not line.await_grant(time.monotonic() + patience) and not self._realtime:
            raise RunError(f"{line.remote} could not be sent {number.name} within {patience:g} s")

    def deaths(self) -> list[tuple[int, str]]:
        return [self._deaths.get() for _ in range(self._deaths.qsize())]

    def stop_agents(self) -> None:
        lines, self._lines = list(self._lines.values()), {}
        for line in lines:
            line.ask(state=FINISHED)
        until = time.monotonic() + _FINISH_SECONDS
        for line in lines:
            if not line.await_grant(until):
                self._report(
                    line.remote, "out of reach; it will stop by itself, or on `beliefgate deploy stop`"
                )
            line.close()
