"""Packets that take time: the senders' queues, the shared channel, and packets in flight.

One packet is on air at a time, and senders with a packet waiting take turns in order of id. A packet starts
only if its sender's duty cycle allows it and it will end before the window to at least one peer closes.
As in tc-netem, it counts against its sender's `limit` from when it is handed over until its delay has passed.
"""

from bisect import bisect_right, insort
from collections import deque
from heapq import heapify, heappop, heappush
from itertools import count

from netem.duty import DutyCycle
from netem.impairment import DEFAULT_LIMIT_PACKETS, Impairment, Rate
from netem.ledger import Ledger
from netem.links import Link, Links
from netem.radios import Radio
from netem.timing import NEVER
from netem.topology import Peers, Topology

Inbox = list[tuple[int, list[bytes]]]
"""(sender, packets), in order of arrival."""

Flight = tuple[int, int, Link | None, bytes, int]
"""A copy on its way: (arrival in µs, order, link, packet, sender).

The sender is named only in the last copy of a packet to land, which gives its room back; the others have _NOBODY.
If that copy is dropped, or there is none, an entry with no link stands in for it.
"""

_NOBODY = -1


class Channel:
    def __init__(self, radio: Radio, step_us: int, topology: Topology, links: Links, ledger: Ledger) -> None:
        nodes = len(topology.peers)
        self.inboxes: list[Inbox] = [[] for _ in range(nodes)]
        self.drained = [False] * nodes
        self.room = [NEVER] * nodes
        self.paced = [False] * nodes  # whether a node's packets must come through here
        self.waiting: list[int] = []  # the nodes with a queue, in order of id
        self.next_us = NEVER
        self._step_us = step_us
        self._topology = topology
        self._links = links
        self._ledger = ledger
        self._radio_rate = radio.rate
        self._rate: Rate | None = None
        self._limit_packets = DEFAULT_LIMIT_PACKETS
        self._duty = DutyCycle(radio.duty_cycle, ledger) if radio.duty_cycle < 1 else None
        self._queues: dict[int, deque[tuple[str, bytes]]] = {}
        self._held = [0] * nodes
        self._out_of_budget: set[int] = set()
        self._last_sender = -1
        self._free_us = 0  # when the packet on air ends
        self._turn_us = NEVER  # when a waiting packet may next be able to start
        self._flight: list[Flight] = []  # a heap
        self._order = count()

    def configure(self, team: Impairment) -> None:
        """Take the rate and limit of the team's netem, and note which senders' links delay packets."""
        self._rate = team.rate or self._radio_rate
        self._limit_packets = team.limit_packets or DEFAULT_LIMIT_PACKETS
        for node in range(len(self.paced)):
            self.paced[node] = self._rate is not None or self._links.delays(node)
            self._hold(node, 0)

    def enqueue(self, now_us: int, sender: int, kind: str, packets: list[bytes]) -> None:
        # A packet that is lost, or that overtakes, may give its room back at once.
        taken = 0
        while batch := packets[taken : taken + self.room[sender]]:
            taken += len(batch)
            if sender not in self._queues:
                self._queues[sender] = deque()
                insort(self.waiting, sender)
            self._queues[sender].extend([(kind, packet) for packet in batch])
            self._ledger.queued += len(batch)
            self._hold(sender, len(batch))
            self._serve(now_us)
        self._ledger.withhold(len(packets) - taken, "queue")
        self._plan()

    def advance(self, until_us: int) -> None:
        """Start and land the packets that are due by then. Peers must not change before."""
        flight = self._flight
        while (turn_us := self._turn_us) <= until_us:
            if flight and flight[0][0] <= turn_us:
                self._land(turn_us)
            self._serve_waiting(turn_us)
        self._land(until_us)
        self._plan()

    def _land(self, until_us: int) -> None:
        flight, inboxes, landed = self._flight, self.inboxes, 0
        while flight and flight[0][0] <= until_us:
            _, _, link, packet, releases = heappop(flight)
            if link:
                link.held -= 1
                inboxes[link.receiver].append((link.sender, [packet]))
                landed += 1
            if releases != _NOBODY:
                self._release(releases, 1)
        self._ledger.in_flight -= landed
        self._ledger.delivered += landed

    def review(self, now_us: int, cause: str) -> None:
        """Peers or rates have changed: purge the queues of nodes left alone, and let the others try again."""
        for node in [node for node in self.waiting if not self._topology.peers[node]]:
            self._purge(node, "duty_cycle" if cause == "closed" and node in self._out_of_budget else cause)
        self._serve_waiting(now_us)
        self._plan()

    def _purge(self, node: int, cause: str) -> None:
        if queue := self._queues.pop(node, None):
            self.waiting.remove(node)
            self._out_of_budget.discard(node)
            self._ledger.queued -= len(queue)
            self._ledger.withhold(len(queue), cause)
            self._release(node, len(queue))

    def drop_flight(self, cause: str, to: int | None = None) -> None:
        """Drop the packets in flight to one node, or all of them."""
        kept: list[Flight] = []
        for arrival_us, order, link, packet, releases in self._flight:
            if link and to in (None, link.receiver):
                link.held -= 1
                self._ledger.in_flight -= 1
                self._ledger.drop(1, cause)
                link = None
            if to is None and releases != _NOBODY:
                self._release(releases, 1)
            elif link or releases != _NOBODY:
                kept.append((arrival_us, order, link, packet, releases))
        heapify(kept)
        self._flight = kept
        self._plan()

    def _hold(self, node: int, change: int) -> None:
        self._held[node] += change
        room = self._limit_packets - self._held[node] if self.paced[node] else NEVER
        self.room[node] = room if room > 0 else 0

    def _release(self, node: int, packets: int) -> None:
        self._hold(node, -packets)
        if not self._held[node]:
            self.drained[node] = True

    def _plan(self) -> None:
        self.next_us = min(self._turn_us, self._flight[0][0]) if self._flight else self._turn_us

    def _serve_waiting(self, now_us: int) -> None:
        # With the rate taken away, packets that have waited can leave with no later release to report it.
        waited = () if self._rate else self.waiting.copy()
        self._serve(now_us)
        for node in waited:
            self._release(node, 0)

    def _serve(self, now_us: int) -> None:
        self._turn_us = NEVER
        while self.waiting and self._free_us <= now_us and self._start_next(now_us):
            pass
        if self._free_us > now_us:
            self._turn_us = self._free_us if self.waiting else NEVER

    def _start_next(self, now_us: int) -> bool:
        """Put on air the first packet of the next sender that is able to send, if there is one."""
        waiting = self.waiting
        first = bisect_right(waiting, self._last_sender) - len(waiting)
        for place in range(first, first + len(waiting)):
            sender = waiting[place]
            airtime_us = self._rate.airtime_us(len(self._queues[sender][0][1])) if self._rate else 0
            if self._duty and airtime_us:
                allowed_us = self._duty.allowed_us(now_us, sender, airtime_us)
                if allowed_us > now_us:
                    self._out_of_budget.add(sender)
                    self._turn_us = min(self._turn_us, allowed_us)
                    continue
                self._out_of_budget.discard(sender)
            end_us = now_us + airtime_us
            if hearers := self._topology.peers_until(sender, end_us):
                self._transmit(now_us, end_us, sender, hearers)
                return True
        return False

    def _transmit(self, now_us: int, end_us: int, sender: int, hearers: Peers) -> None:
        ledger, queue = self._ledger, self._queues[sender]
        kind, packet = queue.popleft()
        if not queue:
            del self._queues[sender]
            self.waiting.remove(sender)
        self._last_sender, self._free_us = sender, end_us
        if self._duty and end_us > now_us:
            self._duty.spend(now_us, sender, end_us - now_us)
        peers = len(self._topology.peers[sender])
        ledger.queued -= 1
        ledger.airtime_us += end_us - now_us
        ledger.on_air(now_us // self._step_us + 1, sender, kind, 1, len(packet), peers)
        if peers > len(hearers):
            ledger.drop(peers - len(hearers), "closed")
        self._launch(now_us, end_us, sender, hearers, packet)

    def _launch(self, now_us: int, end_us: int, sender: int, hearers: Peers, packet: bytes) -> None:
        """Send a copy along each link. The packet holds its room until the last has landed, or `end_us`."""
        ledger, links = self._ledger, self._links
        made, cut, packets = links.made[sender], links.cut[sender], [packet]
        copies: list[Flight] = []
        for receiver in hearers:
            if receiver in cut:
                ledger.drop(1, "partition")
                continue
            link = made.get(receiver) or links.make(sender, receiver)
            for copy in link.carry(packets):
                if link.held >= link.limit_packets:
                    ledger.drop(1, "queue")
                elif (arrival_us := link.arrival_us(end_us, len(copy))) == now_us:
                    self.inboxes[receiver].append((sender, [copy]))
                    ledger.delivered += 1
                else:
                    link.held += 1
                    ledger.in_flight += 1
                    copies.append((arrival_us, next(self._order), link, copy, _NOBODY))
        if copies:
            copies.sort()
            arrival_us, order, last_link, copy, _ = copies.pop()
            heappush(self._flight, (arrival_us, order, last_link, copy, sender))
            for earlier in copies:
                heappush(self._flight, earlier)
        elif end_us > now_us:
            heappush(self._flight, (end_us, next(self._order), None, b"", sender))
        else:
            self._hold(sender, -1)
