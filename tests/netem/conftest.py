import pytest

from netem.medium import Medium
from netem.settings import LinkSettings

SECOND = 1_000_000


class Bench(Medium):
    """A medium with one-second steps, and shorthands for what a driver does."""

    def take(self, node):
        inbox, self.inboxes[node] = self.inboxes[node], []
        return [packet for _, packets in inbox for packet in packets]

    def arrivals(self, node, until_us):
        """(time, sender, packet) of all that reaches the node, advancing from event to event."""
        found = []
        while self.next_us <= until_us:
            now_us = self.next_us
            self.advance(now_us)
            inbox, self.inboxes[node] = self.inboxes[node], []
            found += [(now_us, sender, packet) for sender, packets in inbox for packet in packets]
        return found

    def windows(self, node, peer):
        """(open, close) of each finished contact between two nodes, read from the first one's signals."""
        spans, since = [], None
        for time_us, peers, _ in self.signals[node]:
            if peer in peers and since is None:
                since = time_us
            elif peer not in peers and since is not None:
                spans.append((since, time_us))
                since = None
        return spans


@pytest.fixture
def medium():
    """Makes media, and checks each one's ledger when the test ends, and again after shutting it down."""
    made = []

    def make(nodes=2, seed=1, start_us=0, ledger=None, **settings):
        made.append(Bench(LinkSettings(**settings), nodes, seed, SECOND, start_us=start_us, ledger=ledger))
        return made[-1]

    yield make
    for each in made:
        assert each.ledger.balanced()
        each.shut_down(0)
        assert each.ledger.balanced()
        assert each.ledger.in_flight == each.ledger.queued == 0
