import json

import pytest

from netem.ledger import Ledger
from netem.medium import NEVER
from netem.radios import RADIOS

SECOND = 1_000_000
HOUR = 3600 * SECOND
PACKET = bytes(100)  # a tenth of a second at 8kbit


def test_contending_senders_share_the_rate_and_take_turns(medium):
    radio = medium(4, mean_gap=0, netem="rate 8kbit")
    for sender, count in ((0, 4), (1, 1), (2, 3)):
        radio.send(0, sender, "test", [PACKET] * count)
    heard = radio.arrivals(3, SECOND)
    assert [sender for _, sender, _ in heard] == [0, 1, 2, 0, 2, 0, 2, 0]
    assert [time for time, _, _ in heard] == [100_000 * turn for turn in range(1, 9)]
    assert radio.ledger.summary()["airtime_seconds"] == 0.8


@pytest.mark.parametrize(
    ("name", "mtu", "bits"),
    [
        ("lora-sf7", 222, 5470),
        ("lora-sf12", 51, 250),
        ("acoustic", 32, 80),
        ("xbee", 100, 250_000),
        ("sik", 252, 64_000),
    ],
)
def test_a_preset_carries_its_rate_and_its_window_holds_many_packets(medium, name, mtu, bits):
    radio = medium(mean_gap=0, radio=name)
    radio.send(0, 0, "test", [bytes(mtu + 1)] + [bytes(mtu)] * 15)
    heard = radio.arrivals(1, RADIOS[name].window_seconds * SECOND)
    assert len(heard) == 15
    assert 15 * mtu * 8 / (heard[-1][0] / SECOND) == pytest.approx(bits, rel=1e-3)
    assert radio.ledger.unsent == {"mtu": 1}


def test_what_does_not_fit_the_window_is_never_sent_but_a_delayed_packet_outlives_it(medium):
    radio = medium(schedule="periodic", mean_gap=10, window_seconds=0.35, netem="rate 8kbit delay 1s")
    radio.send(10 * SECOND, 0, "test", [PACKET] * 5)
    assert [time for time, _, _ in radio.arrivals(1, 30 * SECOND)] == [11_100_000, 11_200_000, 11_300_000]
    ledger = radio.ledger
    assert (ledger.radio_bytes, ledger.handed_bytes, ledger.unsent) == (300, 500, {"closed": 2})


def test_a_packet_may_end_exactly_at_the_close(medium):
    radio = medium(schedule="periodic", mean_gap=10, netem="rate 8kbit")
    radio.send(10 * SECOND, 0, "test", [PACKET] * 11)
    assert len(radio.arrivals(1, 11 * SECOND)) == 10


def test_a_peer_whose_window_closes_first_misses_the_packet(medium, tmp_path):
    trace = tmp_path / "trace.txt"
    trace.write_text("0 CONN 0 1 up\n0 CONN 0 2 up\n0.15 CONN 0 1 down\n")
    radio = medium(3, trace=trace, netem="rate 8kbit")
    radio.send(0, 0, "test", [PACKET] * 3)
    radio.advance(SECOND)
    assert (len(radio.take(1)), len(radio.take(2)), radio.ledger.dropped) == (1, 3, {"closed": 1})


@pytest.mark.parametrize("pace", ["rate 8kbit", "delay 300ms"])
def test_room_and_drained_follow_the_queue(medium, pace):
    radio = medium(mean_gap=0, netem=f"{pace} limit 3")
    assert radio.room == [3, 3]
    radio.send(0, 0, "test", [PACKET] * 5)
    assert (radio.room, radio.ledger.unsent) == ([0, 3], {"queue": 2})
    radio.advance(299_999)
    assert radio.drained == [False, False]
    radio.advance(300_000)
    assert (radio.room, radio.drained, len(radio.take(1))) == ([3, 3], [True, False], 3)


def test_nothing_queues_on_a_link_that_takes_no_time(medium):
    radio = medium(mean_gap=0, netem="limit 3")
    radio.send(0, 0, "test", [PACKET] * 5)
    assert (radio.room, radio.drained, len(radio.take(1))) == ([NEVER] * 2, [False] * 2, 5)


def test_taking_the_rate_away_empties_the_queue(medium):
    radio = medium(mean_gap=0, netem="rate 8kbit")
    radio.send(0, 0, "test", [PACKET] * 5)
    radio.set_netem(100_000, "")
    radio.advance(100_000)
    assert (len(radio.take(1)), radio.drained[0], radio.room[0]) == (5, True, NEVER)


def test_no_rolling_hour_exceeds_the_duty_cycle_and_the_budget_is_used(medium):
    radio = medium(mean_gap=0, netem="rate 8kbit", duty_cycle=0.001)
    radio.send(0, 0, "test", [PACKET] * 10)
    ends = [time for time, _, _ in radio.arrivals(1, HOUR // 2)]
    radio.send(HOUR // 2, 0, "test", [PACKET] * 200)
    ends += [time for time, _, _ in radio.arrivals(1, 3 * HOUR)]
    assert max(sum(start <= end < start + HOUR for end in ends) for start in ends) == 36
    assert len(ends) == 3 * 36
    assert ends[36] == HOUR + 200_000


def test_the_duty_cycle_is_per_node_and_outlives_the_broker(medium):
    keys = {"radio": "lora-sf7", "schedule": "periodic", "mean_gap": 100, "window_seconds": 90}
    before = medium(**keys)
    before.send(100 * SECOND, 0, "test", [bytes(222)] * 200)
    assert len(before.arrivals(1, 195 * SECOND)) == 110
    assert before.ledger.unsent == {"duty_cycle": 90}
    saved = Ledger.from_state(json.loads(json.dumps(before.ledger.state())))
    after = medium(start_us=200 * SECOND, ledger=saved, **keys)
    for sender in (0, 1):
        after.send(200 * SECOND, sender, "test", [bytes(222)])
    after.advance(295 * SECOND)
    assert (len(after.take(0)), len(after.take(1))) == (1, 0)
