"""The in-process driver: the same cores, bytes and medium as with processes, and no sockets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from agent.brief import Brief
from agent.journal import Journal
from agent.member import Member, build_members, play
from beliefgate.scenario import Scenario
from beliefgate.team import Team
from broker.hub import Change, Hub
from broker.packet_log import take_rows

_ROUNDS_BETWEEN_CHECKS = 256


class InProcessTeam(Team):
    def __init__(
        self,
        scenario: Scenario,
        brief: Brief,
        journals: Path | None,
        log_packets: bool,
        check: Callable[[], None],
    ) -> None:
        self._brief, self._platform, self._journals, self._check = brief, scenario.platform, journals, check
        self.hub = Hub(
            scenario.effective_link(), brief.agents, brief.seed, brief.step_us, log_packets=log_packets
        )
        self.members = self._build(range(brief.agents))
        self._dead: set[int] = set()
        self.now_us, self.done = self.hub.now_us, False

    def _build(self, agents: range) -> list[Member]:
        members = build_members(self._brief, agents, self._platform)
        if self._journals is not None:
            for member in members:
                member.journal = Journal(self._journals, "run", member.core, durable=False)
        return members

    def advance(self, until_us: int, rounds: int) -> bool:
        arrived = False
        while rounds and not arrived:
            self._check()
            batch = min(rounds, _ROUNDS_BETWEEN_CHECKS)
            arrived, rounds = play(self.hub, self.members, until_us, batch), rounds - batch
        self.now_us, self.done = self.hub.now_us, arrived and self.hub.done
        return arrived

    def change(self, change: Change) -> None:
        self.hub.change(change)

    def ask(self, questions: dict[int, dict[str, Any]]) -> dict[int, dict[str, Any]]:
        hub = self.hub
        return {
            a: self.members[a].answer(hub.now_us, hub.quiet_signals(a), asked)
            for a, asked in questions.items()
        }

    def state(self) -> dict[str, Any]:
        return {"ledger": self.hub.ledger.state(), "packets": take_rows(self.hub.ledger)}

    def kill(self, agent: int) -> None:
        self.members[agent].close()
        self._dead.add(agent)

    def restart(self, agent: int) -> None:
        (self.members[agent],) = self._build(range(agent, agent + 1))
        self._dead.remove(agent)

    def kill_broker(self) -> None:
        self.hub.change(["down"])

    def restart_broker(self) -> None:
        self.hub.change(["up"])

    def close(self) -> None:
        for agent in set(range(len(self.members))) - self._dead:
            self.kill(agent)
