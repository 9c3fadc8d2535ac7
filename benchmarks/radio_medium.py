"""CPU time of the medium alone, for three nodes, beside a plain loop that draws once a packet and receiver.

Run with `python benchmarks/radio_medium.py`.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial
from random import Random

from inputs import EVERY_IMPAIRMENT
from measuring import timed

from netem.medium import Medium
from netem.settings import LinkSettings
from netem.timing import SECOND_US

NODES = 3
PACKET = bytes(1400)
MAP_PACKETS = 29  # a dense map of 100×100 cells
EVERYTHING = f"{EVERY_IMPAIRMENT} rate 10mbit limit 100"


def least_us(work: Callable[[int], None], rounds: int) -> float:
    """The CPU time of a round, in the best of nine runs."""
    return min(timed(partial(work, rounds)).cpu_seconds for _ in range(9)) / rounds * SECOND_US


def open_and_close(rounds: int) -> None:
    medium = Medium(LinkSettings(), NODES, 1, SECOND_US)
    for turn in range(rounds):
        medium.advance(medium.next_us)
        medium.advance(medium.next_us)
        if turn % 16 == 0:
            medium.signals[:] = [[] for _ in range(NODES)]


def send(netem: str, packets: list[bytes], rounds: int) -> None:
    medium = Medium(LinkSettings(mean_gap=0, netem=netem), NODES, 1, SECOND_US)
    for turn in range(rounds):
        medium.send(turn * 50_000, 0, "map", packets)
        if turn % 16 == 0:
            medium.inboxes[:] = [[] for _ in range(NODES)]


def send_plainly(loss: float, packets: list[bytes], rounds: int) -> None:
    """The baseline. It knows only random loss, and keeps a smaller ledger."""
    draws = [Random(node).random for node in range(NODES)]
    counts: Counter[str] = Counter()
    for turn in range(rounds):
        if turn % 16 == 0:
            inboxes: list[list[tuple[int, bytes]]] = [[] for _ in range(NODES)]
        for packet in packets:
            counts["radio_bytes"] += len(packet)
            for receiver in range(1, NODES):
                counts["offered"] += 1
                if loss and draws[receiver]() < loss:
                    counts["dropped"] += 1
                else:
                    inboxes[receiver].append((0, packet))
                    counts["delivered"] += 1


def main() -> None:
    print(f"open and close a window: {least_us(open_and_close, 20_000):.1f} µs")
    print(f"{'µs a send':<18}{'packets':>8}{'medium':>9}{'plain loop':>12}")
    cases = [("ideal", "", 0.0), ("loss 10%", "loss 10%", 0.1), ("every impairment", EVERYTHING, None)]
    for name, netem, loss in cases:
        for count in (1, MAP_PACKETS):
            packets, rounds = [PACKET] * count, 15_000 // count
            ours = least_us(partial(send, netem, packets), rounds)
            plain = "" if loss is None else f"{least_us(partial(send_plainly, loss, packets), rounds):.1f}"
            print(f"{name:<18}{count:>8}{ours:>9.1f}{plain:>12}")


if __name__ == "__main__":
    main()
