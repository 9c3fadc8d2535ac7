"""What passes between the broker and a member at each turn. Plain tuples, since a sweep makes 10⁸ of them."""

from netem.channel import Inbox as Inbox
from netem.topology import Signal as Signal

Bursts = list[tuple[str, list[bytes]]]
"""(the ledger's name for their kind, packets) to broadcast."""

Turn = tuple[int, list[Signal], Inbox, int, int]
"""(now in µs, signals, inbox, packets that the radio can take, the radio's round trip in µs)."""

Position = tuple[int, int]

Reply = tuple[Bursts, int, Position | None, bool]
"""(bursts, when the member next wants a turn, its row and column if range matters, whether it is done)."""
