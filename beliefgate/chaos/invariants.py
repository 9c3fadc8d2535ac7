"""What must hold at any moment of any run. Each check reads a session whose history is up to date."""

from collections import deque

import numpy as np

from agent.core import AWAY
from beliefgate.faults import ALIVE, Fault, Health
from beliefgate.in_process_team import InProcessTeam
from beliefgate.session import Session
from netem.impairment import DEFAULT_LIMIT_PACKETS, parse_netem

TOLERANCE = 1e-9
_SENDERS_TERMS = ("handed_packets", "radio_packets", "unsent", "queued")
_RECEIVERS_TERMS = ("offered", "delivered", "dropped", "in_flight")


class Violation(Exception):
    """`invariant` names what was broken, and the message says how."""

    def __init__(self, invariant: str, message: str) -> None:
        super().__init__(f"{invariant}: {message}")
        self.invariant = invariant


def require(holds: object, invariant: str, message: str) -> None:
    if not holds:
        raise Violation(invariant, message)


def check_beliefs(session: Session) -> None:
    """A belief is a distribution in which only walls are impossible."""
    free = session.brief.files.get("free")
    for agent, belief in enumerate(session.history.views):
        if belief is not None:
            total = belief.sum()
            require(abs(total - 1) < TOLERANCE, "belief", f"agent {agent}'s belief adds up to {total}")
            possible = belief.min() > 0 if free is None else np.array_equal(np.sign(belief), free.ravel())
            require(possible, "belief", f"agent {agent} rules out an open cell, or believes in a wall")


def check_merges(session: Session) -> None:
    """What is merged is, bit for bit, what its sender offered in that contact, and it is merged once."""
    events = session.history.events
    offered = {
        (agent, *event[1:]) for agent, own in enumerate(events) for event in own if event[0] == "offer"
    }
    for agent, own in enumerate(events):
        merged = set()
        for _, tag, sender, form, checksum in (event for event in own if event[0] == "input"):
            what = f"agent {agent} merged agent {sender}'s map of step {tag}"
            require(
                (sender, tag, form, checksum) in offered, "whole merge", f"{what}, but not as it was sent"
            )
            require((sender, tag) not in merged, "single merge", f"{what} twice")
            merged.add((sender, tag))


def check_ledger(session: Session, ended: bool) -> None:
    """The ledger balances, and agrees with what the agents counted for themselves."""
    ledger, counts = session.history.ledger, session.history.counts()
    if not ledger.balanced():
        terms = ", ".join(f"{name} {getattr(ledger, name)}" for name in (*_SENDERS_TERMS, *_RECEIVERS_TERMS))
        raise Violation("ledger", f"it does not balance: {terms}")
    parts = sum(ledger.radio_bytes_by_kind.values()), sum(ledger.radio_bytes_by_agent)
    require(
        parts == (ledger.radio_bytes,) * 2, "ledger", f"{ledger.radio_bytes} radio bytes split into {parts}"
    )
    require(
        counts["handed_bytes"] == ledger.handed_bytes,
        "ledger",
        f"the agents handed over {counts['handed_bytes']} bytes, and it has {ledger.handed_bytes}",
    )
    require(not (ended and ledger.queued + ledger.in_flight), "ledger", "packets are under way after the end")


def check_packets(session: Session) -> None:
    """Among honest agents the checksum is the only thing that ever rejects a packet as bad."""
    ledger, counts = session.history.ledger, session.history.counts()
    require("mtu" not in ledger.unsent, "packets", "an agent sent a packet larger than the MTU")
    require(not ledger.refused, "packets", f"the broker refused messages: {ledger.refused}")
    require(not counts["malformed_packets"], "packets", "a packet passed its checksum and was malformed")
    require(counts["corrupt_packets"] <= ledger.corrupted, "packets", "an intact packet failed its checksum")


def _held_bytes(root: object) -> int:
    """The length of all byte strings that an agent's objects reach, which is where packets would pile up."""
    total, seen, unvisited = 0, set(), [root]
    while unvisited:
        part = unvisited.pop()
        if isinstance(part, int | float | np.ndarray) or id(part) in seen:
            continue
        seen.add(id(part))
        if isinstance(part, bytes | bytearray):
            total += len(part)
        elif isinstance(part, dict):
            unvisited += [*part, *part.values()]
        elif isinstance(part, list | set | deque) or type(part) is tuple:
            unvisited += part
        elif type(part).__module__.startswith("agent.") and not isinstance(part, tuple):
            names = getattr(part, "__slots__", None) or vars(part)
            unvisited += [getattr(part, name) for name in names if name != "events"]
    return total


def check_buffers(session: Session) -> None:
    """The radio holds no more than its limit, and an agent no more than a few payloads for each member."""
    scenario, ledger, team = session.scenario, session.history.ledger, session.team
    texts = [scenario.link.netem, *(incident.get("netem", "") for incident in session.history.incidents)]
    limit = max(parse_netem(text).limit_packets or DEFAULT_LIMIT_PACKETS for text in texts)
    agents = scenario.agents
    require(ledger.queued <= agents * limit, "buffers", f"{ledger.queued} packets are queued")
    # Each packet that counts against its sender's limit may be on its way to every peer, twice.
    in_flight = ledger.in_flight
    require(in_flight <= 2 * agents * (agents - 1) * limit, "buffers", f"{in_flight} packets are in flight")
    if isinstance(team, InProcessTeam):
        rows, cols = session.brief.shape
        payload_bytes = 4 * rows * cols + 4 * session.step + 64
        for agent in session.health.live():
            held = _held_bytes(team.members[agent].core)
            require(held <= (2 * agents + 8) * payload_bytes, "buffers", f"agent {agent} holds {held} bytes")


def check_paths(session: Session) -> None:
    """An agent takes every step at which it is alive and no other, and a restart leaves it where it was."""
    cells = session.history.trail["cell"][:, : session.step + 1]
    health, alive = Health(len(cells)), np.ones(cells.shape, np.bool_)
    alive[:, 0] = False
    for incident in session.history.incidents:
        health.apply(Fault.model_validate(incident))
        alive[:, incident["at"] :] = np.equal(health.agents, ALIVE)[:, None]
    if (wrong := np.argwhere(alive != (cells != AWAY))).size:
        agent, step = wrong[0]
        what = "missed" if alive[agent, step] else "was away, yet took"
        raise Violation("path", f"agent {agent} {what} step {step}")
    if session.scenario.mission == "survey" and not session.scenario.survey.one_cell_a_step:
        return
    for agent, path in enumerate(cells):
        moves = np.diff(np.divmod(path[path != AWAY], session.brief.shape[1]))
        require(np.abs(moves).max(initial=0) <= 1, "path", f"agent {agent} jumped over a cell")
