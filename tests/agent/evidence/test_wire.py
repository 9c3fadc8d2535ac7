import random

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from agent.core import AWAY, HIT, MISS
from agent.evidence.logbook import ABSENT, offset
from agent.evidence.wire import Request, Run, Want, Wire
from agent.grid import make_grid
from agent.packets import BadPacket, seal

FREE = np.random.default_rng(1).random((12, 17)) > 0.15
GRID, OPEN_CELLS, STEPS = make_grid(FREE), np.flatnonzero(FREE).tolist(), 600


def walk(draws, mishap_rate):
    """(step, cell, look) for a robot that may be carried off, pause, or fail to look."""
    known, cell = [], OPEN_CELLS[0]
    for step in range(1, STEPS + 1):
        cell += offset(draws.choice([move for move in range(9) if GRID.moves[cell] >> move & 1]), GRID.cols)
        mishap = draws.choice(("jump", "away", "blind")) if draws.random() < mishap_rate else None
        cell = draws.choice(OPEN_CELLS) if mishap == "jump" else cell
        look = 2 if mishap == "blind" else draws.randrange(2)
        known.append((step, *(ABSENT if mishap == "away" else (cell, look))))
    return known


@given(st.integers(), st.sampled_from((32, 51, 1400, 65_000)), st.sampled_from((0, 0.05, 0.9)))
def test_every_packet_fits_and_stands_alone(seed, mtu, mishap_rate):
    wire, known, heard = Wire(GRID, 3, STEPS, mtu), walk(random.Random(seed), mishap_rate), []
    while len(heard) < STEPS:
        packet, earliest = wire.pack_run(2, reversed(known[: STEPS - len(heard)]))
        origin, first, entries = Wire(GRID, 3, STEPS, mtu).unpack(packet)
        heard[:0] = [(step, *entry) for step, entry in enumerate(entries, first)]
        assert len(packet) <= mtu and origin == 2 and earliest == first
    assert heard == known


def test_the_smallest_packet_carries_45_looks_of_the_default_scenario():
    wire = Wire(make_grid(np.ones((100, 100), np.bool_)), 3, 2500, 32)
    assert wire.pack_run(0, ((step, 9999, HIT) for step in range(100, 0, -1)))[1] == 101 - 45


def test_looks_and_requests_fit_32_bytes_in_the_largest_mission():
    steps, grid = 2_000_000, make_grid(np.ones((2048, 2048), np.bool_))
    wire = Wire(grid, 250, steps, 32)
    request = Request(249, [Want(249, steps, steps)] * wire.wants_per_request)
    run = Run(249, steps, [(grid.moves.size - 1, MISS)])
    packets = wire.pack_request(*request), wire.pack_run(249, iter([(steps, *run.entries[0])]))[0]
    assert request.wants and max(map(len, packets)) <= 32
    assert [wire.unpack(packet) for packet in packets] == [request, run]


def test_damaged_and_foreign_packets_are_refused():
    wire = Wire(GRID, 3, STEPS, 32)
    packet, _ = wire.pack_run(0, reversed(walk(random.Random(1), 0)))
    flipped = [(int.from_bytes(packet) ^ 1 << bit).to_bytes(len(packet)) for bit in range(8 * len(packet))]
    other_mission = Wire(GRID, 4, STEPS, 32).pack_request(1, [Want(0, 1, 2)])
    for bad in [*flipped, packet[:-1], b"", seal((1, 2, 3)), other_mission]:
        with pytest.raises(BadPacket, match="corrupt_packets"):
            wire.unpack(bad)


@given(st.integers())
@example(0)
def test_garbage_with_a_good_checksum_is_refused_or_possible(seed):
    wire, draws = Wire(GRID, 3, STEPS, 1400), random.Random(seed)
    for length in [*range(12), *range(12), 40, 300]:
        try:
            message = wire.unpack(wire.seal(draws.randbytes(length)))
        except BadPacket:
            continue
        if isinstance(message, Run):
            assert 1 <= message.first <= STEPS + 1 - len(message.entries)
            assert all(cell == AWAY or cell in OPEN_CELLS for cell, _ in message.entries)
        else:
            assert all(origin < 3 and 1 <= first <= last <= STEPS for origin, first, last in message.wants)
