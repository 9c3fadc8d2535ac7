"""Who hears whom now.

Two nodes are peers while a window between them is open, both are present, and no two-way partition lies
between them. Each change of a node's peers adds a signal to its list. Windows close before others open at
the same time, so back-to-back windows are two contacts.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from heapq import heappop, heappush
from math import dist

from netem.ledger import Ledger
from netem.schedule import PairWindow, TeamWindow, pair_windows, team_windows
from netem.settings import LinkSettings
from netem.timing import NEVER

Peers = tuple[int, ...]
Signal = tuple[int, Peers, bool]
"""(time in µs, the peers now linked, whether a window began or a peer was gained)."""


class Topology(ABC):
    """Presence, partitions and signals. Subclasses say which windows are open."""

    def __init__(self, nodes: int, ledger: Ledger) -> None:
        self.peers: list[Peers] = [()] * nodes
        self.signals: list[list[Signal]] = [[] for _ in range(nodes)]
        self.next_us = NEVER
        self.close_us = NEVER  # no window closes before this
        self._nodes = range(nodes)
        self._ledger = ledger
        self._present = [True] * nodes
        self._sides = [0] * nodes
        self._stopped = False

    @abstractmethod
    def step(self) -> None:
        """Close the windows that end at `next_us` or, if none does, open those that begin."""

    @abstractmethod
    def peers_until(self, node: int, end_us: int) -> Peers:
        """The node's peers whose open window lasts that long, without being extended."""

    @abstractmethod
    def _regroup(self, now_us: int) -> None:
        """Bring the peers into line with presence and partitions."""

    def locate(self, now_us: int, positions: dict[int, tuple[int, int]]) -> None:  # noqa: B027
        """Take note of the nodes that moved. Most topologies do not care."""

    def set_present(self, now_us: int, node: int, present: bool) -> None:
        self._present[node] = present
        self._regroup(now_us)

    def partition(self, now_us: int, nodes: Collection[int]) -> None:
        labels: dict[tuple[int, bool], int] = {}
        self._sides = [labels.setdefault((self._sides[n], n in nodes), len(labels)) for n in self._nodes]
        self._regroup(now_us)

    def heal(self, now_us: int) -> None:
        self._sides = [0] * len(self._nodes)
        self._regroup(now_us)

    def stop(self, now_us: int) -> None:
        self._stopped = True
        self._regroup(now_us)
        self.next_us = self.close_us = NEVER

    def _groups(self) -> Iterable[list[int]]:
        """The sets of nodes that an open window would join, each in order of id."""
        groups = defaultdict(list)
        for node in self._nodes:
            if self._present[node] and not self._stopped:
                groups[self._sides[node]].append(node)
        return groups.values()

    def _signal(self, now_us: int, node: int, before: Peers, after: Peers) -> None:
        if after != before:
            self.signals[node].append((now_us, after, not set(before).issuperset(after)))


class TeamTopology(Topology):
    """Windows that open for everyone at once. The peers of an open window are worked out only at faults."""

    def __init__(self, nodes: int, ledger: Ledger, windows: Iterator[TeamWindow]) -> None:
        super().__init__(nodes, ledger)
        self._windows = windows
        self._coming = next(windows, (NEVER, NEVER))
        self._is_open = self._counted = False
        self._nobody = self.peers
        self._regroup(0)
        self.next_us = self._coming[0]

    def step(self) -> None:
        now_us = self.next_us
        if self.close_us == now_us:
            self._is_open = False
            self.peers = self._nobody
            down = (now_us, (), False)
            for node, _ in self._linked:
                self.signals[node].append(down)
            self.close_us = NEVER
            self.next_us = self._coming[0]
            return
        close_us = self._coming[1]
        if self._is_open:
            close_us = max(close_us, self.close_us)
        else:
            self._is_open = True
            self.peers = self._peers_when_open
            for node, peers in self._linked:
                self.signals[node].append((now_us, peers, True))
            self._counted = self._linked != []
            self._ledger.open_windows(self._counted)
        self._coming = coming = next(self._windows, (NEVER, NEVER))
        self.close_us = close_us
        self.next_us = close_us if close_us < coming[0] else coming[0]

    def peers_until(self, node: int, end_us: int) -> Peers:
        return self.peers[node] if self.close_us >= end_us else ()

    def _regroup(self, now_us: int) -> None:
        self._peers_when_open: list[Peers] = self._nobody.copy()
        for group in map(tuple, self._groups()):
            for place, node in enumerate(group):
                self._peers_when_open[node] = group[:place] + group[place + 1 :]
        self._linked: list[tuple[int, Peers]] = [each for each in enumerate(self._peers_when_open) if each[1]]
        if self._is_open:
            for node in self._nodes:
                self._signal(now_us, node, self.peers[node], self._peers_when_open[node])
            self.peers = self._peers_when_open
            if self._linked and not self._counted:
                self._counted = True
                self._ledger.open_windows(1)


class PairTopology(Topology):
    """Windows of single pairs. A change costs work only at the nodes that it touches."""

    _END = (NEVER, NEVER, 0, 0)

    def __init__(self, nodes: int, ledger: Ledger, windows: Iterator[PairWindow]) -> None:
        super().__init__(nodes, ledger)
        self._windows = windows
        self._coming = next(windows, self._END)
        self._open_until_us: list[dict[int, int]] = [{} for _ in self._nodes]
        self._closing: dict[int, list[tuple[int, int]]] = {}
        self._closing_times_us: list[int] = []  # a heap of the keys of _closing
        self._uncounted: set[tuple[int, int]] = set()  # open windows that a fault has kept from use so far
        self._regroup(0)
        self.next_us = self._coming[0]

    def step(self) -> None:
        now_us = self.next_us
        touched: set[int] = set()
        if self.close_us == now_us:
            for pair in self._closing.pop(heappop(self._closing_times_us)):
                if self._open_until_us[pair[0]][pair[1]] == now_us:  # else it was extended
                    self._close(*pair)
                    touched.update(pair)
        else:
            touched = self._open_due(now_us)
        self._refresh(now_us, touched)
        self.close_us = self._closing_times_us[0] if self._closing_times_us else NEVER
        self.next_us = min(self.close_us, self._coming[0])

    def peers_until(self, node: int, end_us: int) -> Peers:
        until_us = self._open_until_us[node]
        return tuple([peer for peer in self.peers[node] if until_us[peer] >= end_us])

    def _open_due(self, now_us: int) -> set[int]:
        touched: set[int] = set()
        while self._coming[0] == now_us:
            _, close_us, low, high = self._coming
            self._coming = next(self._windows, self._END)
            if close_us > self._open_until_us[low].get(high, 0):
                self._open(low, high, close_us)
                touched.update((low, high))
                if close_us not in self._closing:
                    self._closing[close_us] = []
                    heappush(self._closing_times_us, close_us)
                self._closing[close_us].append((low, high))
        return touched

    def _open(self, low: int, high: int, close_us: int) -> None:
        if high not in self._open_until_us[low]:
            if high in self._reach[low]:
                self._ledger.open_windows(1)
            else:
                self._uncounted.add((low, high))
        self._open_until_us[low][high] = self._open_until_us[high][low] = close_us

    def _close(self, low: int, high: int) -> None:
        del self._open_until_us[low][high], self._open_until_us[high][low]
        self._uncounted.discard((low, high))

    def _refresh(self, now_us: int, nodes: Iterable[int]) -> None:
        for node in nodes:
            peers = tuple(sorted(self._reach[node].intersection(self._open_until_us[node])))
            self._signal(now_us, node, self.peers[node], peers)
            self.peers[node] = peers

    def _regroup(self, now_us: int) -> None:
        self._reach: list[frozenset[int]] = [frozenset()] * len(self._nodes)
        for group in map(frozenset, self._groups()):
            for node in group:
                self._reach[node] = group
        usable = {(low, high) for low, high in self._uncounted if high in self._reach[low]}
        self._ledger.open_windows(len(usable))
        self._uncounted -= usable
        self._refresh(now_us, self._nodes)


class RangeTopology(PairTopology):
    """A pair's window is open while the two are within range. A node not yet located hears nobody."""

    def __init__(self, nodes: int, ledger: Ledger, range_cells: float) -> None:
        super().__init__(nodes, ledger, iter(()))
        self._range_cells = range_cells
        self._positions: dict[int, tuple[int, int]] = {}

    def locate(self, now_us: int, positions: dict[int, tuple[int, int]]) -> None:
        self._positions |= positions
        touched: set[int] = set()
        radius = self._range_cells
        for node, here in positions.items():
            near = {other for other, there in self._positions.items() if dist(here, there) <= radius}
            near.remove(node)
            for other in near.symmetric_difference(self._open_until_us[node]):
                low, high = sorted((node, other))
                if other in near:
                    self._open(low, high, NEVER)
                else:
                    self._close(low, high)
                touched.update((low, high))
        self._refresh(now_us, touched)


def make_topology(
    settings: LinkSettings, nodes: int, seed: int, step_us: int, start_us: int, ledger: Ledger
) -> Topology:
    """The topology that the settings ask for. A window that is open at `start_us` opens then."""
    if settings.range_cells is not None:
        return RangeTopology(nodes, ledger, settings.range_cells)
    if settings.trace is not None or (settings.schedule == "pairwise" and settings.mean_gap):
        pairs = pair_windows(settings, nodes, seed, step_us)
        if start_us:
            pairs = ((max(begin, start_us), end, a, b) for begin, end, a, b in pairs if end > start_us)
        return PairTopology(nodes, ledger, pairs)
    windows = team_windows(settings, seed, step_us)
    if start_us:
        windows = ((max(begin, start_us), end) for begin, end in windows if end > start_us)
    return TeamTopology(nodes, ledger, windows)
