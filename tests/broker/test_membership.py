"""Only a run's own agents can join it, and what anyone else sends is counted and dropped."""

import contextlib

import msgpack
import pytest
import zmq

import beliefgate
from beliefgate.process_team import Venue
from broker.keys import Keyring
from broker.version import VERSION
from broker.wire import MAX_RADIO_BYTES, decode, encode, in_messages

SMALL = {"world.size": 20, "steps": 200}


@pytest.fixture
def running(nursery):
    """A session, its keys, and a way to open a plain socket to its control (0) or radio (1) port."""
    ports, keyring = [], Keyring()
    with contextlib.ExitStack() as stack:
        venue = Venue(local=nursery, keyring=keyring, on_listening=ports.extend)
        session = stack.enter_context(beliefgate.Session(SMALL, venue=venue))
        context = zmq.Context()
        stack.callback(context.destroy, 0)

        def dial(plane, token):
            socket = stack.enter_context(context.socket(zmq.DEALER))
            socket.routing_id, socket.rcvtimeo, socket.linger = f"{token}00000000".encode(), 30_000, 0
            socket.connect(f"tcp://127.0.0.1:{ports[plane]}")
            return socket

        yield session, keyring, dial


def test_a_join_is_refused_with_its_reason_and_the_run_is_untouched(running, play):
    session, keyring, dial = running
    for token, version, claimed, reason in [
        (Keyring().token(0), VERSION, 0, "does not belong to this broker's team"),
        (keyring.token(3), VERSION, 3, "does not belong to this broker's team"),
        (keyring.token(1), VERSION, 0, "claims to be agent 0, but has the key of agent 1"),
        (keyring.token(2), "0.0.0", 2, f"runs beliefgate 0.0.0, and the broker runs {VERSION}"),
    ]:
        socket = dial(0, token)
        socket.send(encode("join", version, claimed, None))
        verdict, said = decode(socket.recv())
        assert verdict == "refused"
        assert reason in said
    result = session.finish()
    assert (result.refused, result.digest) == ({"join": 4}, play(SMALL).digest)


def test_a_strangers_commands_packets_and_garbage_are_counted_and_dropped(running, play, eventually):
    session, _, dial = running
    control, radio = dial(0, "a" * 32), dial(1, "a" * 32)
    for message in (encode("do", 1, "stop", []), b"\x80\x04garbage", msgpack.packb({"a": 1})):
        control.send(message)
    radio.send(encode(("map", [b"packet"])))
    radio.send_multipart([b"two", b"frames"])
    eventually(lambda: session.ledger()["refused"] == {"stranger": 5})
    assert session.finish().digest == play(SMALL).digest


def test_any_burst_is_split_into_messages_under_the_limit_in_order():
    bursts = [("a", [b"x" * 1400] * 700), ("b", [b"y"] * 200_000), ("c", [b"z" * 65_000] * 9), ("d", [b"!"])]
    groups = list(in_messages(bursts))
    assert max(len(encode(*group)) for group in groups) < MAX_RADIO_BYTES
    flat = [(kind, packet) for group in groups for kind, packets in group for packet in packets]
    assert flat == [(kind, packet) for kind, packets in bursts for packet in packets]
