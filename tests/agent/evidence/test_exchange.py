"""Contacts as scripts, with no medium. An agent's steps are a second apart."""

from agent.core import MISS
from netem.medium import NEVER


def walk(team, last):
    for core in team:
        for step in range(core.step + 1, last + 1):
            core.observe(step, 20 * core.seat.agent + abs(step % 38 - 19), MISS)


def contact(members, lose=lambda sender, receiver, kind: False):
    """One window of a step. Returns the (sender, kind) of each packet."""
    now_us = (max(core.step for core in members) - 1) * 1_000_000
    end_us, sent = now_us + 1_000_000, []
    for core in members:
        core.link(now_us, tuple(other.seat.agent for other in members if other is not core), True)
    while now_us < end_us:
        air = []
        for core in members:
            core.room = NEVER
            core.act(now_us)
            air += [(core.seat.agent, kind, packet) for kind, packets in core.outbox for packet in packets]
            core.outbox = []
        for sender, kind, packet in air:
            sent.append((sender, kind))
            for core in members:
                if core.seat.agent != sender and not lose(sender, core.seat.agent, kind):
                    core.receive(now_us, sender, [packet])
        now_us = now_us if air else min(core.deadline_us for core in members)
    for core in members:
        core.link(end_us, (), False)
    return sent


def known(team):
    return [[book.complete for book in core.books] for core in team]


def test_a_team_in_step_sends_one_packet_each(make_team):
    team = make_team()
    for step in (30, 31, 200):
        walk(team, step)
        assert contact(team) == [(0, "evidence"), (1, "evidence"), (2, "evidence")]
        assert known(team) == [[step] * 3] * 3


def test_a_packet_that_two_peers_lost_is_repaired_once(make_team):
    team = make_team()
    walk(team, 30)
    sent = contact(team, lambda sender, receiver, kind: (sender, kind) == (0, "evidence"))
    assert sent[3:] == [(1, "ask"), (2, "ask"), (0, "repair")]
    assert known(team) == [[30] * 3] * 3


def test_only_the_missing_packet_of_several_is_sent_again(make_team):
    team, from_0_to_1 = make_team(mtu=32), iter([False, True])
    walk(team, 130)
    sent = contact(team, lambda *route: route == (0, 1, "evidence") and next(from_0_to_1, False))
    assert sent[9:] == [(1, "ask"), (0, "repair")]
    assert known(team) == [[130] * 3] * 3


def test_looks_are_carried_to_an_agent_that_their_owner_never_meets(make_team):
    team = make_team()
    walk(team, 30)
    contact(team[:2])
    walk(team, 50)
    contact(team[1:])
    assert known(team) == [[50, 30, 0], [30, 50, 50], [30, 50, 50]]


def test_a_third_agent_helps_where_one_direction_is_dead(make_team):
    team = make_team()
    walk(team, 30)
    sent = contact(team, lambda sender, receiver, kind: (sender, receiver) == (0, 1))
    assert (2, "repair") in sent
    assert known(team) == [[30] * 3] * 3


def test_an_agent_that_hears_nothing_gives_up_and_catches_up_later(make_team):
    team = make_team()
    walk(team, 30)
    assert len(contact(team, lambda *route: True)) <= 3 * (1 + 2 * 6)
    walk(team, 60)
    contact(team)
    assert known(team) == [[60] * 3] * 3


def test_steps_that_an_agent_missed_are_told_so_that_nobody_keeps_asking(make_team):
    team = make_team()
    walk(team, 10)
    team[0].observe(25, 7, MISS)
    walk(team, 30)
    assert {kind for _, kind in contact(team)} == {"evidence"}
    assert known(team) == [[30] * 3] * 3


def test_a_slow_radio_is_handed_a_few_packets_at_a_time(make_team):
    core = make_team(mtu=32)[0]
    walk([core], 900)
    core.link(899_000_000, (1, 2), True)
    for room, handed in ((100, 4), (98, 4), (100, 8)):
        core.room = room
        core.act(899_000_000)
        assert len(core.outbox) == handed


def test_a_bad_packet_is_counted_and_dropped(make_team):
    core = make_team()[0]
    core.receive(0, 1, [b"", b"not a packet"])
    assert core.counts == {"corrupt_packets": 2}
    assert known([core]) == [[0, 0, 0]]
