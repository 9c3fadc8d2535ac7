"""The process driver: a broker and agents as processes, steered over the broker's control socket."""

import contextlib
import dataclasses
import re
import secrets
import signal
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from agent.arrays import pack, unpack
from beliefgate.team import Team, Terms
from broker.hub import Change, RunError
from broker.keys import OPERATOR, Keyring
from broker.operator import BrokerGone, Operator
from broker.sockets import Address
from broker.wire import PATIENCE_SECONDS
from deploy.crew import Crew
from deploy.local import LocalCrew
from netem.inputs import InputError


@dataclass(frozen=True)
class Venue:
    """Where a run's processes are. By default all are here, on free loopback ports, with keys for this run alone."""

    host: str = "127.0.0.1"
    ports: tuple[int, int] = (0, 0)  # control and radio
    keyring: Keyring = field(default_factory=Keyring)
    local: LocalCrew | None = None  # one that is already running, to use and leave running
    crew: Crew | None = None  # starts the agents, if they are not local
    join_seconds: float = 120.0
    patience_seconds: float = PATIENCE_SECONDS
    on_listening: Callable[[tuple[int, int]], None] | None = None


class ProcessTeam(Team):
    """In virtual time. Any process that dies or hangs unbidden fails the run."""

    def __init__(self, terms: Terms, venue: Venue) -> None:
        self._terms, self._venue, brief = terms, venue, terms.brief
        self._present = set(range(brief.agents))
        self._operator: Operator | None = None
        self._stopping = False
        self._unreported_packets: list[Any] = []
        packed_brief = brief.to_bytes()
        self._broker_orders = {
            "host": venue.host,
            "ports": venue.ports,
            "secret": venue.keyring.secret,
            "curve": venue.keyring.curve,
            "realtime": self.realtime,
            "patience_seconds": venue.patience_seconds,
            "mission_id": secrets.token_hex(8),
            "brief": packed_brief,
            "link": terms.scenario.effective_link().model_dump(mode="json"),
            "nodes": brief.agents,
            "seed": brief.seed,
            "step_us": brief.step_us,
            "log_packets": terms.log_packets,
        }
        self.local = venue.local or LocalCrew()
        self.local.check = terms.check_cancelled
        self._crew = venue.crew or self.local
        try:
            if venue.crew is None:
                self.local.warm(packed_brief)
            ports = self._start_broker(None)
            if venue.on_listening:
                venue.on_listening(ports)
            for agent in sorted(self._present):
                self._start_agent(agent)
            self._await_joins(sorted(self._present))
        except BaseException as error:
            bad_input = self.local.bad_input()  # such as a platform, which only the agents load
            self.close()
            if bad_input and isinstance(error, RunError):
                raise InputError(bad_input) from None
            raise

    def _start_broker(self, saved: dict[str, Any] | None) -> tuple[int, int]:
        venue = self._venue
        ports = self._broker_orders["ports"] = self.local.start_broker(self._broker_orders | {"saved": saved})
        self.address = Address("127.0.0.1" if venue.host == "0.0.0.0" else venue.host, ports[0])
        self._operator = Operator(
            self.address, venue.keyring.key(OPERATOR), venue.patience_seconds, self._check
        )
        return ports

    def _hang_up(self) -> None:
        if self._operator is not None:
            self._operator.close()
            self._operator = None

    def _stop_broker(self) -> None:
        self._hang_up()
        self.local.kill_broker()

    def _start_agent(self, agent: int) -> None:
        scenario, journals = self._terms.scenario, self._terms.journals
        orders = {
            "broker": str(self.address),
            "agent": agent,
            "key": dataclasses.asdict(self._venue.keyring.key(agent)),
            "journal": journals and str(journals),
            "allowed": scenario.search.plugins(),
            "platform": scenario.platform,
        }
        self._crew.start_agent(agent, orders)

    def _check(self) -> None:
        if self._stopping:
            return
        self._terms.check_cancelled()
        if death := self.local.broker_death():
            raise BrokerGone(f"the broker {death}")
        for agent, death in self._crew.deaths():
            self._on_death(agent, death)

    def _on_death(self, agent: int, death: str) -> None:
        raise RunError(f"agent {agent} {death}")

    def _call(self, command: str, *arguments: object) -> Any:
        assert self._operator is not None
        return self._operator.call(command, *arguments)

    def _call_agents(self, command: str, *arguments: object) -> Any:
        """For a command that runs the agents' code. A plugin's illegal result is bad input, as it is in-process."""
        try:
            return self._call(command, *arguments)
        except RunError as error:
            if failed := re.match(r"(agent \d+) failed: ", str(error)):
                self.local.await_exits([failed[1]])  # the broker may have heard of it first
                if reason := self.local.bad_input():
                    raise InputError(reason) from error
            raise

    def _await_joins(self, agents: list[int]) -> None:
        until = time.monotonic() + self._venue.join_seconds
        while missing := self._call("missing", agents, 1.0):
            if time.monotonic() > until:
                raise RunError(f"agent {missing[0]} did not join within {self._venue.join_seconds:g} s")

    def advance(self, until_us: int, rounds: int) -> bool:
        self.now_us, arrived, self.done = self._call_agents("advance", until_us, rounds)
        return bool(arrived)

    def change(self, change: Change) -> None:
        self._call("change", change)

    def ask(self, questions: dict[int, dict[str, Any]]) -> dict[int, dict[str, Any]]:
        packed = [(agent, pack(question)) for agent, question in questions.items()]
        answers = self._call_agents("ask", packed) or []
        return {agent: unpack(report) for agent, report in answers if report is not None}

    def state(self) -> dict[str, Any]:
        state: dict[str, Any] = self._call("state")
        state["packets"][:0], self._unreported_packets = self._unreported_packets, []
        return state

    def kill(self, agent: int) -> None:
        self._crew.signal_agent(agent, signal.SIGKILL)
        self._present.discard(agent)
        self._call("forget", agent)

    def restart(self, agent: int) -> None:
        self._start_agent(agent)
        self._return(agent)

    def pause(self, agent: int) -> None:
        self._crew.signal_agent(agent, signal.SIGSTOP)
        self._present.discard(agent)

    def resume(self, agent: int) -> None:
        self._crew.signal_agent(agent, signal.SIGCONT)
        self._return(agent)

    def _return(self, agent: int) -> None:
        self._present.add(agent)
        self._await_joins([agent])

    def kill_broker(self) -> None:
        """The process is really killed. Its successor starts at once, since it keeps the clock, with the link down."""
        super().kill_broker()
        saved = self.state()
        self._unreported_packets = saved.pop("packets")
        self._stop_broker()
        self._start_broker(saved)
        self._await_joins(sorted(self._present))

    def dismiss(self) -> None:
        """Tells the agents that the mission is over, and gives them a moment to close their platforms."""
        self._stopping = True
        with contextlib.suppress(RunError):
            self._call("stop")
            self.local.await_exits([f"agent {agent}" for agent in self._present] + ["broker"])

    def close(self) -> None:
        self._hang_up()
        try:
            if self._venue.crew is not None:
                self._crew.stop_agents()
        finally:
            if self._venue.local is None:
                self.local.close()
            else:
                self.local.stop_agents()
                self.local.kill_broker()
