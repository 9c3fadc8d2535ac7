"""The in-process driver: the same cores, bytes and medium as with processes, and no sockets."""

from typing import Any

from agent.journal import Journal
from agent.member import Member, build_members, play
from beliefgate.team import Team, Terms
from broker.hub import Change, Hub
from broker.packet_log import take_rows

_ROUNDS_BETWEEN_CHECKS = 256


class InProcessTeam(Team):
    def __init__(self, terms: Terms) -> None:
        self._terms, brief, link = terms, terms.brief, terms.scenario.effective_link()
        self.hub = Hub(link, brief.agents, brief.seed, brief.step_us, log_packets=terms.log_packets)
        self.members = self._build(range(brief.agents))
        self._dead: set[int] = set()

    def _build(self, agents: range) -> list[Member]:
        terms = self._terms
        members = build_members(terms.brief, agents, terms.scenario.platform)
        if terms.journals is not None:
            for member in members:
                member.journal = Journal(terms.journals, "run", member.core, durable=False)
        return members

    def advance(self, until_us: int, rounds: int) -> bool:
        arrived = False
        while rounds and not arrived:
            self._terms.check_cancelled()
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

    def close(self) -> None:
        for agent in set(range(len(self.members))) - self._dead:
            self.kill(agent)
