"""The radio medium as its drivers see it: time and packets go in; inboxes and link signals come out.

The topology says who hears whom, the links impair what goes on air, and the channel holds whatever takes
time. A batch that nothing delays goes straight from `send` to the inboxes and is counted as a whole.

Time must never go back. `send` first does everything that is due. A fault or a move first does what was due
earlier and closes the windows that end at its time, but comes before those that open then.
"""

from collections.abc import Iterable, Sequence

from netem.channel import Channel
from netem.impairment import parse_netem
from netem.inputs import InputError
from netem.ledger import Ledger
from netem.links import Links
from netem.settings import LinkSettings
from netem.timing import NEVER
from netem.topology import make_topology

__all__ = ["NEVER", "Medium"]


class Medium:
    """A seeded radio shared by nodes 0 to `nodes` - 1.

    Attributes:
        next_us: the earliest time at which `advance` has work, or NEVER.
        inboxes: for each node, (sender, packets) in order of arrival. Take one by replacing it with [].
            Inboxes share lists with each other and with the sender, so nobody may change a list of packets.
        signals: for each node, (time_us, sorted peers, opened), taken in the same way. `opened` says that a
            peer was gained or a new window began. No peers means that the link is down.
        drained: for each node, set when packets that had to wait have all left. The caller clears it.
        room: for each node, how many packets it can hand over now, or NEVER if nothing paces it.

    A restarted broker passes its `start_us` and the saved ledger, and meets the same windows from then on.
    """

    def __init__(
        self,
        settings: LinkSettings,
        nodes: int,
        seed: int,
        step_us: int,
        *,
        start_us: int = 0,
        ledger: Ledger | None = None,
    ) -> None:
        settings.check_team(nodes)
        self._radio = radio = settings.resolved_radio()
        self.ledger = ledger = ledger or Ledger()
        ledger.resume(nodes)
        self._nodes = range(nodes)
        self._mtu = radio.mtu
        self._step_us = step_us
        self._topology = make_topology(settings, nodes, seed, step_us, start_us, ledger)
        self._links = Links(nodes, seed, start_us, ledger)
        self._channel = Channel(radio, step_us, self._topology, self._links, ledger)
        self._team = parse_netem(settings.netem)
        self._links.set_team(start_us, self._team)
        for pair in settings.pairs:
            self._links.set_pairs(start_us, parse_netem(pair.netem), [(pair.sender, pair.receiver)])
        self._channel.configure(self._team)
        self._paced = self._channel.paced
        self._ideal = self._links.ideal()
        self.next_us = self._topology.next_us
        self.signals = self._topology.signals
        self.inboxes = self._channel.inboxes
        self.drained = self._channel.drained
        self.room = self._channel.room

    def advance(self, now_us: int) -> None:
        """Do everything that is due at or before `now_us`, in order of time."""
        topology, channel = self._topology, self._channel
        due_us = self.next_us
        while due_us <= now_us and due_us < NEVER:
            if channel.next_us == due_us:
                channel.advance(min(now_us, topology.next_us, NEVER - 1))
            else:
                topology.step()
                if channel.waiting:
                    channel.review(due_us, "closed")
            due_us = topology.next_us if topology.next_us < channel.next_us else channel.next_us
        self.next_us = due_us

    def send(self, now_us: int, sender: int, kind: str, packets: list[bytes]) -> None:
        """Broadcast each packet to the sender's peers. `kind` is a label for the ledger."""
        if self.next_us <= now_us:
            self.advance(now_us)
        ledger = self.ledger
        count = len(packets)
        if count == 1:
            size_bytes = largest_bytes = len(packets[0])
        elif count:
            sizes = sorted(map(len, packets))  # quicker than max(), which compares integers the general way
            size_bytes, largest_bytes = sum(sizes), sizes[-1]
        else:
            return
        ledger.handed_packets += count
        ledger.handed_bytes += size_bytes
        if largest_bytes > self._mtu:
            packets = [packet for packet in packets if len(packet) <= self._mtu]
            ledger.withhold(count - len(packets), "mtu")
            count, size_bytes = len(packets), sum(map(len, packets))
        peers = self._topology.peers[sender]
        if not peers or not count:
            ledger.withhold(count, "no_link")
            return
        if self._paced[sender]:
            self._channel.enqueue(now_us, sender, kind, packets)
            self.next_us = min(self._topology.next_us, self._channel.next_us)
            return

        ledger.on_air(now_us // self._step_us + 1, sender, kind, count, size_bytes, len(peers))
        inboxes = self.inboxes
        delivered = 0
        if self._ideal:
            batch = (sender, packets)
            for receiver in peers:
                inboxes[receiver].append(batch)
                delivered += count
        else:
            made, cut = self._links.made[sender], self._links.cut[sender]
            for receiver in peers:
                if receiver in cut:
                    ledger.drop(count, "partition")
                elif arrived := (made.get(receiver) or self._links.make(sender, receiver)).carry(packets):
                    inboxes[receiver].append((sender, arrived))
                    delivered += len(arrived)
        ledger.delivered += delivered

    def locate(self, now_us: int, positions: dict[int, tuple[int, int]]) -> None:
        """Give the (row, col) of the nodes that moved. Pass all the moves of one instant together."""
        self._catch_up(now_us, positions)
        self._topology.locate(now_us, positions)
        self._settle(now_us, "closed")

    def set_present(self, now_us: int, node: int, present: bool) -> None:
        """An absent node has no peers, and loses its queue and the packets in flight to it."""
        self._catch_up(now_us, [node])
        self._topology.set_present(now_us, node, present)
        if not present:
            self._channel.drop_flight("absent", to=node)
        self._settle(now_us, "absent")

    def partition(self, now_us: int, nodes: Sequence[int], one_way: bool = False) -> None:
        """Cut these nodes off from the rest. One way, only what they send is lost, and nobody is told."""
        self._catch_up(now_us, nodes)
        if one_way:
            self._links.partition(set(nodes))
        else:
            self._topology.partition(now_us, set(nodes))
        self._settle(now_us, "partition")

    def heal(self, now_us: int) -> None:
        """End every partition."""
        self._catch_up(now_us)
        self._links.heal()
        self._topology.heal(now_us)
        self._settle(now_us, "closed")

    def set_netem(
        self, now_us: int, text: str, sender: int | None = None, receiver: int | None = None
    ) -> None:
        """Replace the team's netem, or that of the links from `sender`, to `receiver`, or both."""
        impairment = parse_netem(text)
        self._catch_up(now_us, [node for node in (sender, receiver) if node is not None])
        if sender is None and receiver is None:
            self._team = impairment
            self._links.set_team(now_us, impairment)
        else:
            senders = self._nodes if sender is None else [sender]
            receivers = self._nodes if receiver is None else [receiver]
            self._links.set_pairs(now_us, impairment, [(a, b) for a in senders for b in receivers if a != b])
        self._channel.configure(self._team)
        self._settle(now_us, "closed")

    def round_trip_us(self) -> int:
        """`RadioProfile.round_trip_us` under the impairments as they are now."""
        return self._radio.round_trip_us(len(self._nodes), self._team, self._links.own_impairments())

    def shut_down(self, now_us: int) -> None:
        """Take every link down for good, and account for the packets still queued or in flight."""
        self._catch_up(now_us)
        self._topology.stop(now_us)
        self._channel.drop_flight("shutdown")
        self._settle(now_us, "shutdown")

    def _catch_up(self, now_us: int, named: Iterable[int] = ()) -> None:
        for node in named:
            if node not in self._nodes:
                raise InputError(f"there is no agent {node}; the agents are 0 to {len(self._nodes) - 1}")
        self.advance(now_us - 1)
        if self._topology.close_us == now_us:
            self._channel.advance(now_us)
            self._topology.step()
            self._settle(now_us, "closed")

    def _settle(self, now_us: int, cause: str) -> None:
        self._channel.review(now_us, cause)
        self._ideal = self._links.ideal()
        self.next_us = min(self._topology.next_us, self._channel.next_us)
