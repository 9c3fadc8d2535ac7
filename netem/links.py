"""What each directed link does to the packets that go on air.

Every impairment of every link has its own random stream and meets packets one by one, in order. A packet's
fate therefore depends neither on other links nor on how packets were grouped into batches.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice, repeat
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


def _jittered_us(impairment: Impairment, draws: Stream) -> Iterator[int]:
    mean_us, jitter_us, normal = (
        impairment.delay_us,
        impairment.jitter_us,
        impairment.distribution == "normal",
    )
    for draw in correlated(draws, impairment.jitter_correlation):
        spread = max(-NORMAL_CUTOFF, min(NORMAL_CUTOFF, _normal_quantile(draw))) if normal else 2 * draw - 1
        delay_us = mean_us + round(spread * jitter_us)
        yield delay_us if delay_us > 0 else 0


def _reordered_us(delays_us: Iterator[int], picker: _Picker, gap: int) -> Iterator[int]:
    """After `gap` - 1 packets that wait, the next that is picked skips its delay."""
    while True:
        yield from islice(delays_us, gap - 1)
        while not picker.hits(1):
            yield next(delays_us)
        yield 0


def _delays_us(impairment: Impairment, name: tuple[object, ...]) -> Iterator[int]:
    """The delay of each packet in turn."""
    delays_us: Iterator[int] = repeat(impairment.delay_us)
    if impairment.jitter_us:
        delays_us = _jittered_us(impairment, stream(*name, "jitter"))
    if impairment.reorder:
        picker = _picker(impairment.reorder, (*name, "reorder"))
        delays_us = _reordered_us(delays_us, picker, impairment.reorder_gap)
    return delays_us


class Link:
    """One direction of one pair."""

    def __init__(self, sender: int, receiver: int, ledger: Ledger) -> None:
        self.sender, self.receiver = sender, receiver
        self.held = 0  # packets on their way along this link
        self._ledger = ledger
        self._free_us = 0

    def configure(self, impairment: Impairment, name: tuple[object, ...]) -> None:
        """Call it before the first packet. `name` names the random streams."""
        self.limit_packets = impairment.limit_packets or NEVER
        self._rate = impairment.rate
        self._loss = _picker(impairment.loss, (*name, "loss"))
        self._alters = bool(impairment.duplicate or impairment.corrupt)
        if self._alters:
            self._duplicate = _picker(impairment.duplicate, (*name, "duplicate"))
            self._corrupt = _picker(impairment.corrupt, (*name, "corrupt"))
            self._bits = stream(*name, "bit")
        self._delays_us = _delays_us(impairment, name)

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
        if not self._alters:
            return packets
        count, duplicate, corrupt = len(packets), self._duplicate, self._corrupt
        if duplicate.spared < count or corrupt.spared < count:
            return self._alter(packets)
        duplicate.spared -= count
        corrupt.spared -= count
        return packets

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
        if self._rate:
            sent_us = self._free_us = max(sent_us, self._free_us) + self._rate.airtime_us(size_bytes)
        return sent_us + next(self._delays_us)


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
        link = self.made[sender][receiver] = Link(sender, receiver, self._ledger)
        # A restarted medium names its streams anew, or it would replay the losses of the run's start.
        link.configure(impairment, (self._seed, sender, receiver, self._start_us))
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
