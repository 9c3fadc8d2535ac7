"""Whatever a peer sends, with a right checksum or not, an agent keeps a valid belief and a bounded memory."""

import tracemalloc
import zlib

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.member import build_members
from agent.packets import seal
from agent.search.contact import ASK, ENTROPY, MAP
from agent.search.fragments import cut
from beliefgate import load_scenario
from netem.medium import NEVER

CELLS, MTU, SECOND = 16, 100, 1_000_000
TEAMS = [("eg-tdp", "dense"), ("arith", "dense"), ("geom", "zlib"), ("vw-kl", "delta"), ("td-kl-a", "delta")]

numbers = st.integers(-2, 6) | st.sampled_from([127, 128, 1025, 65_535, 65_536, 2**31, 2**64 - 1, -(2**63)])
values = (
    numbers | st.binary(max_size=12) | st.sampled_from([None, True, 0.5, float("nan"), "map", (), {"a": 1}])
)
# Most have the right sender and tag, or they would all fall at the first check.
headed = st.tuples(st.integers(0, 5), st.just(1), st.just(1) | numbers)
packets = (
    st.binary(max_size=MTU)
    | st.lists(values, max_size=7).map(tuple).map(seal)
    | st.builds(lambda head, rest: seal((*head, *rest)), headed, st.lists(values, min_size=1, max_size=3))
    | st.builds(lambda *rest: seal((MAP, 1, 1, *rest)), numbers, st.binary(max_size=6))
    | st.builds(
        lambda form, *rest: seal((ASK + form, 1, 1, 0, *rest)), st.integers(0, 1), numbers, st.binary()
    )
    | st.builds(lambda *look: seal((1, *look)), numbers, numbers, numbers)
)
maps = st.sampled_from([bytes(4 * CELLS), b"\xff" * 4 * CELLS]) | st.binary(
    min_size=4 * CELLS, max_size=4 * CELLS
)
counts = st.binary(max_size=8) | st.just(b"\0\x80\x80\x80\x02")
dense = st.builds(bytes.__add__, maps, st.sampled_from([b"", bytes(4), b"\xff" * 4]) | counts)
deltas = st.tuples(st.just(b"") | values, numbers, counts, counts, counts).map(msgpack.packb)
payloads = st.binary(min_size=1) | dense | dense.map(zlib.compress) | dense.map(bytes(8).__add__) | deltas


class Victim:
    """Agent 0 of two, in a contact with its gate open."""

    def __init__(self, policy, codec):
        keys = {"agents": 2, "steps": 30, "world.size": 4, "link.mtu": MTU, "search.threshold": 2.0}
        brief = load_scenario(keys | {"search.policy": policy, "search.codec": codec}).brief()
        (self.member,) = build_members(brief, [0])
        self.core, self.now_us = self.member.core, 0
        self.member.turn(0, [(0, (1,), True)], [], NEVER, 0)
        if policy == "eg-tdp":
            self.hear([seal((ENTROPY, 1, 1, 0))])

    def hear(self, heard):
        self.now_us += 1
        bursts, deadline_us, _, _ = self.member.turn(self.now_us, [], [(1, heard)], NEVER, 0)
        assert deadline_us > self.now_us
        assert all(len(packet) <= MTU for _, sent in bursts for packet in sent)

    def carry_on(self):
        self.member.turn(20 * SECOND, [(SECOND, (), False)], [], NEVER, 0)
        belief = self.core.view()
        assert belief.sum() == pytest.approx(1) and belief.min() > 0
        assert 0 <= self.core.log.cells[1:21].min() <= self.core.log.cells.max() < CELLS


@pytest.mark.parametrize("team", [*TEAMS[::3], ("full-comm", "dense")])
@given(st.lists(packets, max_size=12))
def test_any_packets(team, heard):
    victim = Victim(*team)
    for packet in heard:
        victim.hear([packet])
    victim.hear(heard)
    victim.carry_on()


@pytest.mark.parametrize("team", TEAMS)
@settings(max_examples=100)
@given(payloads, payloads)
def test_any_payload_in_sound_fragments(team, usual, fallback):
    victim = Victim(*team)
    victim.hear(cut(MAP, 1, 1, usual, MTU))
    victim.hear(cut(MAP + 1, 1, 1, fallback, MTU))
    victim.carry_on()


@pytest.mark.parametrize("policy", ["arith", "evidence", "full-comm"])
def test_every_flipped_bit_is_counted_and_changes_nothing(policy):
    victim = Victim(policy, "dense")
    brief = load_scenario(
        {"agents": 2, "steps": 30, "world.size": 4, "link.mtu": MTU, "search.policy": policy}
    )
    (peer,) = build_members(brief.brief(), [1])
    [(_, [packet])] = peer.turn(0, [(0, (0,), True)], [], NEVER, 0)[0]
    before, bits = victim.core.view(), 8 * len(packet)
    victim.hear([(int.from_bytes(packet) ^ 1 << bit).to_bytes(len(packet)) for bit in range(bits)])
    assert victim.core.counts["corrupt_packets"] == bits
    assert np.array_equal(victim.core.view(), before)
    victim.hear([packet])
    assert not np.array_equal(victim.core.view(), before)


def test_claims_of_great_size_take_no_memory():
    victim, raw = Victim("arith", "zlib"), [b"\xdd\xff\xff\xff\xff", b"\xc6\xff\xff\xff\xff", b"\x91" * 90]
    claims = [body + zlib.crc32(body).to_bytes(4, "little") for body in raw]
    claims += [seal((MAP, 1, 1, count, b"\0\0\0x")) for count in (2**20, 2**40)]
    bomb = cut(MAP, 1, 1, zlib.compress(bytes(500_000)), MTU)
    tracemalloc.start()
    victim.hear(claims + bomb)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert victim.core.counts["malformed_packets"] == len(claims) + 1
    assert peak_bytes < 200_000
    victim.carry_on()
