"""Stories of one contact, with no medium: the test delivers and drops by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import beliefgate
from agent.member import build_members
from agent.packets import seal, unseal
from agent.search.fragments import Assembly, asked_for, cut
from netem.medium import NEVER

SECOND = 1_000_000
OPEN, SHUT = 2.0, 0.0


class Air:
    """A team, and the packets that it has sent and nobody has been given yet."""

    def __init__(self, agents=3, threshold=OPEN, **values):
        values = {"agents": agents, "world.size": 30, "search.threshold": threshold, **values}
        self.members = build_members(beliefgate.load_scenario(None, values).brief(), range(agents))
        self.cores = [member.core for member in self.members]
        self.now_us, self.sent, self.log = 0, [], []

    def turn(self, agent, signals=(), inbox=()):
        for kind, packets in self.members[agent].turn(self.now_us, signals, inbox, NEVER, 0)[0]:
            self.sent += [(agent, kind, packet) for packet in packets]
            self.log += [(agent, kind, packet) for packet in packets]

    def link(self, step, group=None):
        group, self.now_us = range(len(self.cores)) if group is None else group, (step - 1) * SECOND
        for agent in group:
            self.turn(agent, [(self.now_us, tuple(peer for peer in group if peer != agent), True)])

    def close(self):
        self.now_us += 1
        self.sent = []
        for agent in range(len(self.cores)):
            self.turn(agent, [(self.now_us, (), False)])

    def deliver(self, lost=lambda sender, receiver, kind, index: False, copies=1):
        sent, self.sent = self.sent, []
        for receiver, core in enumerate(self.cores):
            heard = [
                (sender, [packet] * copies)
                for index, (sender, kind, packet) in enumerate(sent)
                if sender in core.peers and not lost(sender, receiver, kind, index)
            ]
            self.turn(receiver, inbox=heard)

    def settle(self, **how):
        while self.sent or min(core.deadline_us for core in self.cores) < NEVER:
            if not self.sent:
                self.now_us = min(core.deadline_us for core in self.cores)
            self.deliver(**how)

    def merged(self):
        return [[event[5] for event in core.events if event[0] == "contact"][-1] for core in self.cores]

    def bytes_of(self, kind):
        return sum(len(packet) for _, sent_kind, packet in self.log if sent_kind == kind)

    def agree(self):
        return all(np.array_equal(core.view(), self.cores[0].view()) for core in self.cores)


@pytest.mark.parametrize("step", [5, 2400])
def test_a_shut_gate_costs_one_small_packet_each_and_no_map(step):
    air = Air(threshold=SHUT)
    air.link(step)
    air.settle()
    assert [(agent, kind) for agent, kind, _ in air.log] == [(0, "entropy"), (1, "entropy"), (2, "entropy")]
    assert air.merged() == [(), (), ()]
    assert max(len(packet) for _, _, packet in air.log) <= len(seal((0, 249, 0xFFFF, 0xFFFF))) <= 16


def test_the_ratio_is_eq_11():
    air = Air(threshold=SHUT)
    air.link(20)
    plain = np.mean([-(b * np.log2(b)).sum() for b in (core.view() for core in air.cores)]) / np.log2(900)
    air.settle()
    assert [core.events[-1][3] for core in air.cores] == pytest.approx([plain] * 3, abs=1e-5)


def test_an_open_gate_leaves_everyone_with_the_merge_of_eq_7():
    air = Air()
    air.link(20)
    beliefs = np.array([core.view() for core in air.cores])
    weights = np.array([np.bincount(core.log.cells[1:21], minlength=900) + 1 for core in air.cores])
    air.settle()
    plain = (weights / weights.sum(axis=0) * beliefs).sum(axis=0)
    np.testing.assert_allclose(air.cores[0].view(), plain / plain.sum(), rtol=3e-7)
    assert air.agree()
    assert air.merged() == [(1, 2), (0, 2), (0, 1)]
    assert air.bytes_of("ask") == air.bytes_of("repair") == 0


@pytest.mark.parametrize("toward", ["previous", "prior"])
def test_trust_decay_mixes_an_older_map_back_in_by_gamma(toward):
    air = Air(2, **{"search.policy": "td-kl", "search.fusion": "arithmetic", "search.decay_toward": toward})
    older, trust = air.cores[0].view(), beliefgate.trust(5, 2, 0.1, 0.2)
    for step in (5, 10):
        air.link(step)
        expected = trust * np.mean([core.view() for core in air.cores], axis=0) + (1 - trust) * older
        air.settle()
        np.testing.assert_allclose(air.cores[0].view(), expected, rtol=1e-6)
        older = expected if toward == "previous" else older
        air.close()


def test_no_policy_sends_a_field_that_it_ignores():
    payloads = {}
    for policy in ("arith", "vw-kl-r", "eg-kl", "eg-tdp"):
        air = Air(**{"search.policy": policy})
        air.link(20)
        air.settle()
        assert bool(air.bytes_of("entropy")) == policy.startswith("eg")
        payloads[policy] = sum(
            len(unseal(p)[4]) - 1 for agent, kind, p in air.log if (agent, kind) == (0, "map")
        )
    assert payloads["arith"] == 4 * 900 < payloads["vw-kl-r"] == payloads["eg-kl"] == payloads["eg-tdp"] - 4


def test_a_fragment_that_two_peers_lost_is_sent_again_once():
    air = Air(**{"search.policy": "arith"})
    air.link(20)
    air.deliver(lost=lambda sender, receiver, kind, index: index == 1)
    air.settle()
    assert [packet for _, kind, packet in air.log if kind == "repair"] == [air.log[1][2]]
    assert air.agree()


def test_a_map_that_was_lost_entirely_is_asked_for():
    air = Air(**{"search.policy": "arith"})
    air.link(20)
    air.deliver(lost=lambda sender, receiver, kind, index: sender == 2)
    air.settle()
    assert air.agree()


def test_part_of_a_map_is_never_merged():
    air = Air(2, **{"search.policy": "arith"})
    air.link(20)
    before = air.cores[1].view()
    air.deliver(lost=lambda sender, receiver, kind, index: index == 0)
    air.close()
    assert air.merged() == [(1,), ()]
    np.testing.assert_array_equal(air.cores[1].view(), before)


def test_duplicates_and_replays_change_nothing():
    air, clean = Air(), Air()
    for each, copies in ((air, 2), (clean, 1)):
        each.link(20)
        each.settle(copies=copies)
    air.sent = air.log[:]
    air.settle()
    np.testing.assert_array_equal(air.cores[0].view(), clean.cores[0].view())
    assert len(air.cores[0].events) == 1


def test_a_peer_that_missed_an_entropy_is_waited_for_and_sends_its_map_once():
    air = Air()
    air.link(20)
    air.settle(lost=lambda sender, receiver, kind, index: (sender, receiver, kind) == (0, 1, "entropy"))
    assert air.agree()
    assert air.bytes_of("repair") == 0


def test_disagreement_about_the_gate_ends_by_itself_and_the_shut_agent_stays_quiet():
    air = Air(threshold=0.6)
    air.members[0].catch_up(0)
    for step in range(2, 20):
        air.cores[0].observe(step, air.cores[0].cell, 1)
    air.members[0].due_step = 19
    air.link(20)
    air.settle(lost=lambda sender, receiver, kind, index: (sender, receiver, kind) == (0, 2, "entropy"))
    assert air.merged() == [(1,), (0,), ()]
    assert [kind for agent, kind, _ in air.log if agent == 2] == ["entropy"]


def test_looks_taken_after_the_snapshot_are_applied_on_top():
    air = Air(2, **{"search.policy": "arith"})
    air.link(20)
    expected = np.mean([core.view() for core in air.cores], axis=0)
    air.now_us += 5 * SECOND
    air.deliver()
    for cell, hit in zip(*(column[21:26] for column in air.cores[0].log), strict=True):
        expected[cell] *= 0.8 / 0.1 if hit else 0.2 / 0.9
    np.testing.assert_allclose(air.cores[0].view(), expected / expected.sum(), rtol=3e-7)


def test_a_damaged_or_misnamed_packet_is_counted_and_dropped():
    air = Air(2, **{"search.policy": "arith"})
    air.link(20)
    good = [packet for agent, _, packet in air.sent if agent == 0]
    damaged = good[1][:50] + bytes([good[1][50] ^ 4]) + good[1][51:]
    air.turn(
        1, inbox=[(0, [good[0], damaged, *good[2:], seal((1, 1, 20, 1, b"\0x")), seal((9, 0, 20, 1)), b""])]
    )
    assert air.cores[1].counts == {"corrupt_packets": 2, "malformed_packets": 2}
    assert not air.cores[1].events


@pytest.mark.parametrize("codec", ["zlib", "delta"])
@pytest.mark.parametrize("policy", ["arith", "vw-kl", "eg-tdp", "product", "td-kl"])
def test_every_codec_merges_as_dense_does(codec, policy):
    dense, other = (Air(**{"search.policy": policy, "search.codec": name}) for name in ("dense", codec))
    for air in (dense, other):
        air.link(30)
        air.settle()
    np.testing.assert_allclose(other.cores[0].view(), dense.cores[0].view(), rtol=1e-6)
    assert other.bytes_of("map") < dense.bytes_of("map") / (20 if codec == "delta" else 1)


def test_a_delta_falls_back_to_the_full_map_only_for_a_peer_that_lacks_its_base():
    air = Air(**{"search.policy": "arith", "search.codec": "delta"})
    for step, group, full_maps in ((10, (0, 1), 0), (20, (0, 1), 0), (30, (0, 1, 2), 2), (40, (0, 1, 2), 0)):
        air.log = []
        air.link(step, group)
        air.settle()
        assert air.bytes_of("repair") // (4 * 900) == full_maps
        assert len(group) == 2 or air.agree()
        air.close()


@given(st.integers(1, 5000), st.sampled_from([32, 51, 222, 1400]), st.integers(0, 2**32))
def test_fragments_and_requests_fit_the_mtu_and_rebuild_the_payload(length, mtu, seed):
    random = np.random.default_rng(seed)
    payload, assembly = random.bytes(length), Assembly(0)
    packets = cut(1, 249, 0xFFFF, payload, mtu)
    lost = np.flatnonzero(random.random(len(packets)) < 0.3).tolist()
    for index in set(range(len(packets))) - set(lost):
        assembly.add(unseal(packets[index]), len(packets))
    asks = list(assembly.gaps(mtu))
    assert [index for ask in asks for index in asked_for(*ask, len(packets))] == lost
    for index in lost:
        assembly.add(unseal(packets[index]), len(packets))
    assert b"".join(assembly.chunks) == payload
    assert max(map(len, packets + [seal((3, 249, 0xFFFF, 249, *ask)) for ask in asks])) <= mtu
