"""What each directed link does to the packets that go on air.

Every impairment of every link has its own random stream and meets packets one by one, in order. A packet's
fate therefore depends neither on other links nor on how packets were grouped into batches.
"""

from collections.abc import Collection, Iterable
from math import log, log1p
from statistics import NormalDist

from netem.impairment import IDEAL, NORMAL_CUTOFF, Chance, GilbertElliott, Impairment
from netem.ledger import Ledger
from netem.streams import Stream, correlated, stream
from netem.timing import NEVER

_normal_quantile = NormalDist().inv_cdf


class _Picker:
    """Picks the packets that an impairment hits. This base class picks none."""

    spared = NEVER  # the next so many packets are not hit; a caller may count them off itself

    def hits(self, count: int) -> list[int]:
        """The places of those hit among the next `count` packets."""
        return []


class _IndependentPicker(_Picker):
    """Draws the geometric distance to the next hit, so a packet that is spared costs no draw."""

    def __init__(self, probability: float, draws: Stream) -> None:
        self._draws = draws
        self._scale = 0.0 if probability == 1 else max(1 / log1p(-probability), -NEVER)
        self.spared = int(log(next(draws)) * self._scale)

    def hits(self, count: int) -> list[int]:
        places = []
        place = self.spared
        while place < count:
            places.append(place)
            place += 1 + int(log(next(self._draws)) * self._scale)
        self.spared = place - count
        return places


class _ChainPicker(_Picker):
    """A Gilbert–Elliott chain. As in Linux it starts good, and a packet meets the state before its turn."""

    def __init__(self, chain: GilbertElliott, draws: Stream, bad: bool = False) -> None:
        self.spared = 0
        self._chain = chain
        self._draws = draws
        self._bad = bad

    def hits(self, count: int) -> list[int]:
        turn_bad, turn_good, when_bad, when_good = self._chain
        draws, bad = self._draws, self._bad
        places = []
        for place in range(count):
            risk = when_bad if bad else when_good
            if risk and next(draws) < risk:
                places.append(place)
            if next(draws) < (turn_good if bad else turn_bad):
                bad = not bad
        self._bad = bad
        return places


def _picker(model: Chance | GilbertElliott | None, name: tuple[object, ...]) -> _Picker:
    if model is None:
        return _Picker()
    draws = stream(*name)
    if isinstance(model, GilbertElliott):
        return _ChainPicker(model, draws)
    probability, correlation = model
    if not correlation:
        return _IndependentPicker(probability, draws)
    # This chain hits the stated share of packets, with the stated correlation between neighbours.
    chain = GilbertElliott((1 - correlation) * probability, (1 - correlation) * (1 - probability), 1, 0)
    return _ChainPicker(chain, draws, bad=next(draws) < probability)


class Link:
    """One direction of one pair."""

    def __init__(self, impairment: Impairment, name: tuple[object, ...], ledger: Ledger) -> None:
        self.held = 0  # packets on their way along this link
        self._ledger = ledger
        self._free_us = 0
        self.configure(impairment, name)

    def configure(self, impairment: Impairment, name: tuple[object, ...]) -> None:
        self.limit_packets = impairment.limit_packets or NEVER
        self._impairment = impairment
        self._loss = _picker(impairment.loss, (*name, "loss"))
        self._alters = bool(impairment.duplicate or impairment.corrupt)
        if self._alters:
            self._duplicate = _picker(impairment.duplicate, (*name, "duplicate"))
            self._corrupt = _picker(impairment.corrupt, (*name, "corrupt"))
            self._bits = stream(*name, "bit")
        if impairment.jitter_us:
            self._jitter = correlated(stream(*name, "jitter"), impairment.jitter_correlation)
        if impairment.reorder:
            self._reorder = _picker(impairment.reorder, (*name, "reorder"))
            self._since_reorder = 0

    def carry(self, packets: list[bytes]) -> list[bytes]:
        """The packets after loss, duplication and corruption. The list given is never changed."""
        count = len(packets)
        loss = self._loss
        if loss.spared >= count:
            loss.spared -= count
        elif lost := loss.hits(count):
            packets = packets.copy()
            for place in reversed(lost):
                del packets[place]
            self._ledger.drop(len(lost), "loss")
        return self._alter(packets) if self._alters else packets

    def _alter(self, packets: list[bytes]) -> list[bytes]:
        ledger = self._ledger
        if doubled := self._duplicate.hits(len(packets)):
            packets = packets.copy()
            for place in reversed(doubled):
                packets.insert(place, packets[place])
            ledger.duplicated += len(doubled)
            ledger.offered += len(doubled)
        if damaged := self._corrupt.hits(len(packets)):
            packets = packets.copy()
            for place in damaged:
                if packet := bytearray(packets[place]):
                    byte, bit = divmod(int(next(self._bits) * 8 * len(packet)), 8)
                    packet[byte] ^= 1 << bit
                    packets[place] = bytes(packet)
                    ledger.corrupted += 1
        return packets

    def arrival_us(self, sent_us: int, size_bytes: int) -> int:
        """When the next packet arrives, if its last bit went on air at `sent_us`."""
        impairment = self._impairment
        if impairment.rate:
            sent_us = self._free_us = max(sent_us, self._free_us) + impairment.rate.airtime_us(size_bytes)
        if impairment.reorder:
            self._since_reorder += 1
            if self._since_reorder >= impairment.reorder_gap and self._reorder.hits(1):
                self._since_reorder = 0
                return sent_us
        if not impairment.jitter_us:
            return sent_us + impairment.delay_us
        if impairment.distribution == "normal":
            spread = max(-NORMAL_CUTOFF, min(NORMAL_CUTOFF, _normal_quantile(next(self._jitter))))
        else:
            spread = 2 * next(self._jitter) - 1
        return sent_us + max(0, impairment.delay_us + round(spread * impairment.jitter_us))


class Links:
    """All directed links, each made when its first packet comes, and the one-way partitions."""

    def __init__(self, nodes: int, seed: int, start_us: int, ledger: Ledger) -> None:
        self.made: list[dict[int, Link]] = [{} for _ in range(nodes)]  # by sender, then receiver
        self.cut: list[frozenset[int]] = [frozenset()] * nodes  # by sender: who cannot hear it
        self._own: list[dict[int, Impairment]] = [{} for _ in range(nodes)]
        self._team = IDEAL
        self._seed = seed
        self._start_us = start_us
        self._ledger = ledger

    def make(self, sender: int, receiver: int) -> Link:
        impairment = self._own[sender].get(receiver, self._team)
        # A restarted medium names its streams anew, or it would replay the losses of the run's start.
        link = Link(impairment, (self._seed, sender, receiver, self._start_us), self._ledger)
        self.made[sender][receiver] = link
        return link

    def set_team(self, now_us: int, impairment: Impairment) -> None:
        """Impair every link that has no impairment of its own. Rate and limit are left to the channel."""
        if impairment.rate or impairment.limit_packets:
            impairment = impairment._replace(rate=None, limit_packets=None)
        self._team = impairment
        for sender, links in enumerate(self.made):
            for receiver, link in links.items():
                if receiver not in self._own[sender]:
                    link.configure(impairment, (self._seed, sender, receiver, now_us, "changed"))

    def set_pairs(self, now_us: int, impairment: Impairment, pairs: Iterable[tuple[int, int]]) -> None:
        for sender, receiver in pairs:
            self._own[sender][receiver] = impairment
            if link := self.made[sender].get(receiver):
                link.configure(impairment, (self._seed, sender, receiver, now_us, "changed"))

    def own_impairments(self) -> list[Impairment]:
        return [impairment for by_receiver in self._own for impairment in by_receiver.values()]

    def partition(self, nodes: Collection[int]) -> None:
        rest = frozenset(range(len(self.cut))).difference(nodes)
        for node in nodes:
            self.cut[node] |= rest

    def heal(self) -> None:
        self.cut = [frozenset()] * len(self.cut)

    def ideal(self) -> bool:
        return self._team == IDEAL and not any(self._own) and not any(self.cut)

    def delays(self, sender: int) -> bool:
        """Whether a packet from this sender may take time on some link."""
        impairments = (self._team, *self._own[sender].values())
        return any(each.delay_us or each.jitter_us or each.rate for each in impairments)
