from random import Random

import pytest

from netem.inputs import InputError
from netem.medium import NEVER

SECOND = 1_000_000


@pytest.fixture(params=["team", "pairs"])
def trio(request, medium):
    """Makes three linked nodes, over each kind of topology, with the opening signals taken."""

    def make(**keys):
        radio = medium(3, **keys, **({"mean_gap": 0} if request.param == "team" else {"range_cells": 1}))
        radio.locate(0, dict.fromkeys(range(3), (0, 0)))
        radio.advance(0)
        radio.signals[:] = [[], [], []]
        return radio

    return make


def test_a_broadcast_reaches_every_peer_and_counts_once(trio):
    radio = trio()
    radio.send(0, 1, "map", [b"abc", b"de"])
    radio.send(0, 1, "map", [])
    assert radio.inboxes == [[(1, [b"abc", b"de"])], [], [(1, [b"abc", b"de"])]]
    summary = radio.ledger.summary()
    assert (summary["radio_bytes_by_kind"], summary["radio_bytes_by_agent"]) == ({"map": 5}, [0, 5, 0])
    assert (summary["radio_packets"], summary["offered"], summary["delivered"]) == (2, 4, 4)


def test_a_packet_with_no_link_is_no_radio_byte(medium):
    radio = medium(schedule="periodic", mean_gap=5)
    for second in (4, 5, 6):
        radio.send(second * SECOND, 0, "test", [b"x"])
    assert (radio.ledger.radio_bytes, radio.ledger.unsent) == (1, {"no_link": 2})


@pytest.mark.parametrize("schedule", ["poisson", "pairwise"])
def test_a_lone_node_has_no_contact(medium, schedule):
    radio = medium(1, schedule=schedule)
    radio.advance(500 * SECOND)
    assert (radio.signals, radio.ledger.contacts) == ([[]], 0)


def test_an_absent_node_loses_its_peers_its_queue_and_what_was_coming(trio):
    radio = trio(netem="rate 1bps")
    radio.send(0, 0, "test", [b"a"])
    radio.send(0, 1, "test", [b"b", b"c"])
    radio.set_present(5, 1, False)
    radio.set_present(9, 1, True)
    radio.advance(9 * SECOND)
    assert radio.signals[0] == [(5, (2,), False), (9, (1, 2), True)]
    assert radio.signals[1] == [(5, (), False), (9, (0, 2), True)]
    assert radio.inboxes == [[], [], [(0, [b"a"])]]
    assert (radio.ledger.unsent, radio.ledger.dropped) == ({"absent": 2}, {"absent": 1})


def test_partitions_add_up_and_heal(trio):
    radio = trio()
    radio.partition(1, [0])
    radio.partition(2, [0, 1])
    radio.heal(3)
    assert radio.signals[0] == [(1, (), False), (3, (1, 2), True)]
    assert radio.signals[2] == [(1, (1,), False), (2, (), False), (3, (0, 1), True)]


@pytest.mark.parametrize("netem", ["", "delay 1us"])
def test_a_one_way_partition_drops_silently(trio, netem):
    radio = trio(netem=netem)
    radio.partition(0, [0, 1], one_way=True)
    for sender in range(3):
        radio.send(0, sender, "test", [bytes([sender])])
    radio.heal(5)
    radio.send(5, 0, "test", [b"healed"])
    radio.advance(9)
    assert [radio.take(node) for node in range(3)] == [[b"\1", b"\2"], [b"\0", b"\2", b"healed"], [b"healed"]]
    assert (radio.signals, radio.ledger.dropped) == ([[], [], []], {"partition": 2})


def test_a_fault_comes_after_a_close_and_before_an_opening_at_its_time(medium):
    radio = medium(schedule="periodic", mean_gap=1)
    radio.partition(SECOND, [0])
    radio.heal(2 * SECOND)
    radio.advance(2 * SECOND)
    assert (radio.signals[0], radio.ledger.contacts) == ([(2 * SECOND, (1,), True)], 1)


@pytest.mark.parametrize("schedule", ["poisson", "pairwise"])
def test_a_window_counts_once_when_it_first_joins_two_nodes(medium, schedule):
    radio = medium(schedule=schedule, mean_gap=0.001)
    for time_us in (0, 20):
        radio.set_present(time_us, 0, False)
        radio.set_present(time_us + 10, 0, True)
    assert radio.ledger.contacts == 1


def test_netem_changes_for_the_team_or_for_some_links(trio):
    radio = trio()

    def heard():
        for sender in range(3):
            radio.send(0, sender, "test", [bytes([sender])])
        return [list(b"".join(radio.take(node))) for node in range(3)]

    radio.set_netem(0, "loss 100%")
    assert heard() == [[], [], []]
    radio.set_netem(0, "", sender=0)
    assert heard() == [[], [0], [0]]
    radio.set_netem(0, "loss 100%", receiver=2)
    radio.set_netem(0, "")
    assert heard() == [[1, 2], [0, 2], []]


def test_a_bad_fault_is_refused_and_changes_nothing(trio):
    radio = trio()
    with pytest.raises(InputError, match="no agent 3"):
        radio.partition(0, [0, 3])
    with pytest.raises(InputError, match="no agent -1"):
        radio.set_netem(0, "loss 100%", sender=-1)
    radio.send(0, 0, "test", [b"x"])
    assert radio.ledger.delivered == 2


def test_shutting_down_is_final(trio):
    radio = trio(netem="rate 1bps")
    radio.send(0, 0, "test", [b"a", b"b"])
    radio.shut_down(5)
    radio.heal(6)
    assert (radio.signals, radio.next_us) == ([[(5, (), False)]] * 3, NEVER)
    assert (radio.ledger.unsent, radio.ledger.dropped) == ({"shutdown": 1}, {"shutdown": 2})


NETEMS = [
    "",
    "loss 30% duplicate 20% corrupt 20%",
    "delay 700ms 700ms reorder 20% limit 4",
    "loss gemodel 20% rate 800bit limit 6",
    "rate 3kbit delay 2s duplicate 50%",
]


@pytest.mark.parametrize("seed", range(40))
def test_the_ledger_matches_the_inboxes_through_random_traffic_and_faults(medium, seed):
    draw = Random(seed)
    keys = draw.choice([{}, {"schedule": "pairwise"}, {"range_cells": 2}, {"radio": "lora-sf12"}])
    radio = medium(4, seed, mean_gap=draw.choice([0, 1, 3]), netem=draw.choice(NETEMS), **keys)
    now_us = taken = 0
    for _ in range(300):
        now_us += draw.choice([0, SECOND // 4, SECOND])
        node, action = draw.randrange(4), draw.randrange(16)
        if action == 0:
            radio.set_present(now_us, node, draw.random() < 0.7)
        elif action == 1:
            radio.partition(now_us, [node], one_way=draw.random() < 0.5)
        elif action == 2:
            radio.heal(now_us)
        elif action == 3:
            radio.set_netem(now_us, draw.choice(NETEMS), draw.choice([None, None, node]))
        elif action < 7:
            radio.locate(now_us, {node: (draw.randrange(4), draw.randrange(4))})
        else:
            radio.advance(now_us)
            refused, count = radio.ledger.unsent.get("queue", 0), min(radio.room[node], 5)
            radio.send(now_us, node, "test", [bytes(draw.randrange(50))] * count)
            assert radio.ledger.unsent.get("queue", 0) == refused
            assert radio.next_us > now_us
        taken += sum(len(radio.take(each)) for each in range(4))
        assert radio.next_us >= now_us and radio.ledger.balanced() and radio.ledger.delivered == taken
    assert taken
    radio.shut_down(now_us)
    assert all(not signals or signals[-1][1] == () for signals in radio.signals)
