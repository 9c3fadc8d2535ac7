"""The byte ledger: what was handed to the medium, what went on air, and what became of it.

Two sums must always hold. Each term is counted where it happens and none is derived from the others:

    for senders:    handed packets = radio packets + unsent + queued
    for receivers:  offered = delivered + dropped + in flight
"""

from bisect import bisect_left
from collections import deque
from copy import copy
from typing import Any, Self

from netem.timing import SECOND_US

MAX_LABELS = 32
MAX_LABEL_CHARS = 32
OTHER = "other"

_COUNTS = (
    "radio_bytes",
    "radio_packets",
    "handed_bytes",
    "handed_packets",
    "queued",
    "contacts",
    "offered",
    "delivered",
    "in_flight",
    "duplicated",
    "corrupted",
)
_TABLES = ("radio_bytes_by_kind", "unsent", "dropped", "refused")


def _tally(table: dict[str, int], label: str, amount: int) -> None:
    """Add to a table whose labels may come from outside, and so are bounded in number and length."""
    if label in table:
        table[label] += amount
    elif amount:
        label = label[:MAX_LABEL_CHARS]
        if label not in table and len(table) >= MAX_LABELS:
            label = OTHER
        table[label] = table.get(label, 0) + amount


class Ledger:
    def __init__(self, nodes: int = 0) -> None:
        self.radio_bytes = 0
        self.radio_packets = 0
        self.radio_bytes_by_kind: dict[str, int] = {}
        self.radio_bytes_by_agent = [0] * nodes
        self.handed_bytes = 0
        self.handed_packets = 0
        self.queued = 0
        self.unsent: dict[str, int] = {}
        self.airtime_us = 0
        self.contacts = 0
        self.offered = 0  # a packet for each peer of its sender, and each duplicate
        self.delivered = 0
        self.dropped: dict[str, int] = {}
        self.in_flight = 0
        self.duplicated = 0
        self.corrupted = 0
        self.refused: dict[str, int] = {}
        # Under a duty cycle: (end_us, airtime_us) of each node's packets in the last hour.
        self.recent_airtime: dict[int, deque[tuple[int, int]]] = {}
        self._steps = [0]  # the steps with traffic, after a sentinel
        self._bytes_before = [0]  # radio bytes before each of them

    def on_air(self, step: int, sender: int, kind: str, packets: int, size_bytes: int, peers: int) -> None:
        """Count packets of `size_bytes` in all, broadcast to that many peers."""
        if step > self._steps[-1]:
            self._steps.append(step)
            self._bytes_before.append(self.radio_bytes)
        self.radio_bytes += size_bytes
        self.radio_packets += packets
        self.radio_bytes_by_agent[sender] += size_bytes
        self.offered += packets * peers
        try:
            self.radio_bytes_by_kind[kind] += size_bytes
        except KeyError:
            _tally(self.radio_bytes_by_kind, kind, size_bytes)

    def open_windows(self, count: int) -> None:
        self.contacts += count

    def withhold(self, count: int, cause: str) -> None:
        """Count packets that will never go on air."""
        _tally(self.unsent, cause, count)

    def drop(self, count: int, cause: str) -> None:
        """Count packets that went on air and will never reach one receiver."""
        _tally(self.dropped, cause, count)

    def undeliver(self, count: int, cause: str) -> None:
        """Take back deliveries that could not be passed on to their receiver."""
        self.delivered -= count
        self.drop(count, cause)

    def refuse(self, cause: str) -> None:
        """Count a malformed message, which never reached the medium."""
        _tally(self.refused, cause, 1)

    def resume(self, nodes: int) -> None:
        """Prepare for a new medium. What the last one still held when this state was saved is lost."""
        self.radio_bytes_by_agent += [0] * (nodes - len(self.radio_bytes_by_agent))
        self.withhold(self.queued, "shutdown")
        self.drop(self.in_flight, "shutdown")
        self.queued = self.in_flight = 0

    def radio_bytes_before(self, step: int) -> int:
        """The bytes that went on air in steps before `step`. Steps count from 1."""
        place = bisect_left(self._steps, step)
        return self._bytes_before[place] if place < len(self._steps) else self.radio_bytes

    def balanced(self) -> bool:
        return (
            self.offered == self.delivered + sum(self.dropped.values()) + self.in_flight
            and self.handed_packets == self.radio_packets + sum(self.unsent.values()) + self.queued
            and min(self.delivered, self.in_flight, self.queued) >= 0
        )

    def summary(self) -> dict[str, Any]:
        return {
            **{name: getattr(self, name) for name in _COUNTS},
            **{name: dict(sorted(getattr(self, name).items())) for name in _TABLES},
            "radio_bytes_by_agent": list(self.radio_bytes_by_agent),
            "airtime_seconds": self.airtime_us / SECOND_US,
        }

    def state(self) -> dict[str, Any]:
        """A copy of everything, fit for JSON and msgpack."""
        return self.summary() | {
            "airtime_us": self.airtime_us,
            "recent_airtime": {str(node): list(map(list, log)) for node, log in self.recent_airtime.items()},
            "steps": list(self._steps),
            "bytes_before": list(self._bytes_before),
        }

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        ledger = cls()
        for name in (*_COUNTS, *_TABLES, "airtime_us", "radio_bytes_by_agent"):
            setattr(ledger, name, copy(state[name]))
        for node, log in state["recent_airtime"].items():
            ledger.recent_airtime[int(node)] = deque(map(tuple, log))
        ledger._steps, ledger._bytes_before = list(state["steps"]), list(state["bytes_before"])
        return ledger
