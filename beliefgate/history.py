"""What a launcher has learned of a run so far: from the agents' reports, the broker's ledger and its own faults."""

from collections import Counter
from typing import Any

import numpy as np

from agent.arrays import Array
from agent.core import AWAY, NO_LOOK
from netem.ledger import Ledger

_BLANKS = {"f": np.nan, "u": NO_LOOK, "i": AWAY}


class History:
    """Attributes:
    trail: by name, an array of shape (agents, steps + 1), indexed by step. Every mission has "cell" and "look";
        a simulated search adds "target" and "score". A step that an agent did not take has the cell -1.
    events: for each agent, its (kind, step, ...) in order.
    incidents: the faults, scheduled or not, as dicts with "at" and "do".
    views: each agent's latest belief or labels, with one value for each cell.
    packets: the rows of `broker.packet_log`, if they are being kept.
    """

    def __init__(self, agents: int, steps: int) -> None:
        self._shape = agents, steps + 1
        self.trail: dict[str, Array] = {}
        self.events: list[list[Any]] = [[] for _ in range(agents)]
        self.incidents: list[dict[str, Any]] = []
        self.views: list[Array | None] = [None] * agents
        self.cells = [AWAY] * agents
        self.packets: list[Any] = []
        self.ledger = Ledger(agents)
        self.socket_counts: dict[str, int] = {}
        self.reported_steps = [0] * agents
        self._settled_steps = [0] * agents  # up to here the trail cannot change any more
        self._lives = [""] * agents
        self._seen_events: dict[tuple[int, str], int] = {}
        self._counts: dict[tuple[int, str], dict[str, int]] = {}

    def question(self, agent: int, until: int, view: bool) -> dict[str, Any]:
        life = self._lives[agent]
        seen = self._seen_events.get((agent, life), 0)
        since = self._settled_steps[agent]
        return {"since": since, "until": until, "life": life, "seen": seen, "view": view}

    def add(self, agent: int, report: dict[str, Any], final: bool) -> None:
        """Unless the agent stops here, its last step is asked for again: a window's close may yet bring a merge."""
        life, since = report["life"], self._settled_steps[agent]
        steps = slice(since + 1, report["until"] + 1)
        self._settled_steps[agent] = report["until"] if final else max(since, report["until"] - 1)
        for name, values in report["trail"].items():
            if name not in self.trail:
                self.trail[name] = np.full(self._shape, _BLANKS[values.dtype.kind], values.dtype)
            self.trail[name][agent, steps] = values
        self.reported_steps[agent] = max(self.reported_steps[agent], report["until"])
        self._lives[agent] = life
        first, events = report["first_event"], report["events"]
        self.events[agent] += events[max(0, self._seen_events.get((agent, life), 0) - first) :]
        self._seen_events[agent, life] = first + len(events)
        self._counts[agent, life], self.cells[agent] = report["counts"], report["cell"]
        if report["view"] is not None:
            self.views[agent] = report["view"]

    def add_state(self, state: dict[str, Any]) -> None:
        self.ledger = Ledger.from_state(state["ledger"])
        self.packets += state["packets"]
        self.socket_counts = {
            name: state[name] for name in ("socket_bytes", "control_bytes") if name in state
        }

    def counts(self) -> Counter[str]:
        """The agents' counters, added up over the team and over restarts."""
        total: Counter[str] = Counter()
        for counts in self._counts.values():
            total.update(counts)
        return total
