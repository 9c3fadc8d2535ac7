import zmq

from broker.keys import Keyring
from broker.plane import Plane
from broker.sockets import Address
from broker.wire import BATCH_BYTES, MAX_RADIO_BYTES


def test_a_backlog_of_large_messages_is_taken_in_short_batches():
    """Between two batches the broker sends its heartbeats, which a flood must not hold up."""
    context, message = zmq.Context(), bytes(200_000)
    try:
        plane = Plane(context, Address("127.0.0.1", 0), Keyring(), MAX_RADIO_BYTES)
        plane.socket.bind("inproc://backlog")  # where all that is sent is waiting at once
        sender = context.socket(zmq.DEALER)
        sender.connect("inproc://backlog")
        for _ in range(20):
            sender.send(message)
        batches = []
        while sum(batches) < 20:
            assert plane.socket.poll(60_000)
            batches.append(len(list(plane.receive())))
    finally:
        context.destroy(linger=0)
    assert max(batches) == BATCH_BYTES // len(message) + 1
