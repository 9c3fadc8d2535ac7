import json

import msgpack
import pytest

from netem.ledger import Ledger

SECOND = 1_000_000


def test_bytes_before_a_step_go_by_when_a_packet_went_on_air(medium):
    radio = medium(mean_gap=0, netem="rate 10bps")
    radio.send(SECOND, 0, "test", [bytes(20), bytes(5), bytes(1)])  # start in steps 2, 4 and 4
    radio.advance(9 * SECOND)
    assert [radio.ledger.radio_bytes_before(step) for step in range(7)] == [0, 0, 0, 20, 20, 26, 26]


@pytest.mark.parametrize("count", ["offered", "delivered", "in_flight", "handed_packets", "queued"])
def test_a_miscount_unbalances(count):
    ledger = Ledger()
    setattr(ledger, count, 1)
    assert not ledger.balanced()


def test_undelivered_packets_move_to_dropped_and_refusals_stay_apart(medium):
    radio = medium(mean_gap=0)
    radio.send(0, 0, "test", [b"x"] * 3)
    radio.ledger.undeliver(2, "socket")
    radio.ledger.refuse("oversize")
    summary = radio.ledger.summary()
    assert (summary["delivered"], summary["dropped"], summary["refused"]) == (
        1,
        {"socket": 2},
        {"oversize": 1},
    )


def test_labels_are_bounded(medium):
    radio = medium(mean_gap=0)
    for number in range(500):
        radio.send(0, 0, f"{number} " * 100, [b"x"])
    kinds = radio.ledger.radio_bytes_by_kind
    assert (len(kinds), max(map(len, kinds)), sum(kinds.values())) == (33, 32, 500)


@pytest.mark.parametrize(("dump", "load"), [(json.dumps, json.loads), (msgpack.packb, msgpack.unpackb)])
def test_a_saved_ledger_is_whole_and_a_new_medium_writes_off_what_was_held(medium, dump, load):
    radio = medium(mean_gap=0, radio="lora-sf7")
    radio.send(0, 0, "test", [bytes(200)] * 9)
    radio.advance(SECOND)
    saved = Ledger.from_state(load(dump(radio.ledger.state())))
    assert saved.state() == radio.ledger.state()
    assert saved.radio_bytes_before(2) == 800
    medium(start_us=SECOND, ledger=saved, radio="lora-sf7")
    assert (saved.delivered, saved.dropped, saved.unsent) == (3, {"shutdown": 1}, {"shutdown": 5})
