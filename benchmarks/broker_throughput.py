"""Packets a second through the broker, beside a plain await-per-message pyzmq forwarder.

Three nodes broadcast 32-byte packets, one to a message, as fast as they are delivered. The same load drives both.
"""

import multiprocessing
import threading
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

import msgpack
import uvloop
import zmq
import zmq.asyncio

import beliefgate
from beliefgate.by_hand import Volunteers
from beliefgate.process_team import Venue
from broker.version import VERSION
from broker.wire import decode, encode

NODES, BURST, WINDOW = 3, 100, 1500
PACKET = bytes(32)


def forward(pipe: Connection) -> None:
    async def main() -> None:
        socket = zmq.asyncio.Context().socket(zmq.ROUTER)
        socket.sndhwm = 0
        pipe.send(socket.bind_to_random_port("tcp://127.0.0.1"))
        nodes = [str(node).encode() for node in range(NODES)]
        while True:
            sender, packet = await socket.recv_multipart()
            for node in nodes:
                if node != sender:
                    await socket.send_multipart([node, packet])

    uvloop.run(main())


def dial(port: int, identity: str, probe: int) -> zmq.Socket:
    socket = zmq.Context.instance().socket(zmq.DEALER)
    socket.routing_id, socket.probe_router, socket.linger = identity.encode(), probe, 0
    socket.connect(f"tcp://127.0.0.1:{port}")
    return socket


def load(
    sockets: list[zmq.Socket],
    message: bytes,
    count: Callable[[bytes], int],
    kept: float,
    seconds: float,
    beat: Callable[[], None] = lambda: None,
) -> float:
    """Keeps about WINDOW deliveries outstanding. Returns deliveries a second."""
    poller, delivered, outstanding, began = zmq.Poller(), 0, 0.0, time.perf_counter()
    for socket in sockets:
        poller.register(socket, zmq.POLLIN)
    while time.perf_counter() - began < seconds:
        beat()
        while outstanding < WINDOW:
            for socket in sockets:
                for _ in range(BURST):
                    socket.send(message)
            outstanding += NODES * BURST * (NODES - 1) * kept
        ready = poller.poll(50)
        outstanding *= bool(ready)
        for socket, _ in ready:
            try:
                while True:
                    arrived = count(socket.recv(zmq.NOBLOCK))
                    delivered, outstanding = delivered + arrived, outstanding - arrived
            except zmq.Again:
                pass
    return delivered / (time.perf_counter() - began)


def plain_forwarder(seconds: float) -> float:
    here, there = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=forward, args=(there,), daemon=True)
    process.start()
    port = here.recv()
    sockets = [dial(port, str(node), 0) for node in range(NODES)]
    time.sleep(0.3)
    rate = load(sockets, PACKET, lambda message: 1, 1.0, seconds)
    process.kill()
    return rate


def broker(netem: str, kept: float, seconds: float) -> float:
    """`kept` is the share of packets that `netem` lets through."""
    rates, nodes = [], []

    def act_as_nodes(ports: tuple[int, int]) -> None:
        identities = [venue.keyring.token(node) + "0" * 8 for node in range(NODES)]
        controls, radios = ([dial(port, identity, 1) for identity in identities] for port in ports)
        for node, control in enumerate(controls):
            control.send(encode("join", VERSION, node, None))
            control.send(encode("ready"))
        while decode(controls[0].recv())[0] != "turn":
            pass
        beaten_at = 0.0

        def beat() -> None:
            nonlocal beaten_at
            if time.monotonic() - beaten_at > 0.5:
                beaten_at = time.monotonic()
                for control in controls:
                    control.send(encode("alive"))

        def count(message: bytes) -> int:
            return sum(len(packets) for _, packets in msgpack.unpackb(message)[1])

        rates.append(load(radios, encode(("data", [PACKET])), count, kept, seconds, beat))

    def on_listening(ports: tuple[int, int]) -> None:
        nodes.append(threading.Thread(target=act_as_nodes, args=(ports,)))
        nodes[0].start()

    venue = Venue(crew=Volunteers(), on_listening=on_listening)
    scenario = {"agents": NODES, "link.mean_gap": 0, "link.netem": netem}
    with beliefgate.Session(scenario, realtime=True, venue=venue):
        nodes[0].join()
    return rates[0]
