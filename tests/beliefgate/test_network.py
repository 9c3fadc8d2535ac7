"""The broker for a user's own program, and peers that misbehave on it."""

import asyncio
import contextlib
from random import Random

import msgpack
import pytest

import beliefgate
from beliefgate import InputError, Network


def linked(agents, **link):
    return Network({"agents": agents, "link": {"mean_gap": 0, **link}})


@contextlib.asynccontextmanager
async def team(network, count):
    async with asyncio.timeout(300), network, contextlib.AsyncExitStack() as stack:
        radios = [await stack.enter_async_context(network.radio(node)) for node in range(count)]
        await until(lambda: all(len(radio.peers) == count - 1 for radio in radios))
        yield radios


async def until(condition):
    while not condition():
        await asyncio.sleep(0.01)


async def carry(sender, receiver, packet):
    """Sends until it arrives, since a radio promises nothing."""
    while True:
        sender.send(packet)
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(2):
                while (await receiver.receive())[1] != packet:
                    pass
                return


async def test_packets_faults_and_the_ledger():
    network = linked(3, mtu=100)
    async with team(network, 3) as (first, second, third):
        first.send(bytes(101))
        first.send(b"hello", kind="greeting")
        assert await second.receive() == await third.receive() == (0, b"hello")
        await network.inject("partition", [2])
        await until(lambda: (first.peers, third.peers) == ((1,), ()))
        await network.inject("heal")
        await until(lambda: len(third.peers) == 2)

        await network.inject("kill-broker")
        await until(lambda: not first.peers)
        await network.inject("restart-broker")
        await carry(first, third, b"again")

        with pytest.raises(InputError, match="past the largest MTU"):
            first.send(bytes(70_000))
        with pytest.raises(InputError, match="cannot be killed"):
            await network.inject("kill", [0])
    assert network.ledger["radio_bytes_by_kind"]["greeting"] == 5
    assert network.ledger["unsent"]["mtu"] == 1
    with pytest.raises(EOFError):
        await first.receive()


async def test_a_network_whose_nodes_never_come_can_be_left():
    async with asyncio.timeout(300), linked(2) as network, network.radio(0) as radio:
        assert radio.peers == ()
        with pytest.raises(InputError, match="no node 2"):
            network.radio(2)
    assert network.ledger["radio_bytes"] == 0


async def test_a_radio_may_be_located_before_it_joins():
    async with asyncio.timeout(300), linked(2, range_cells=1) as network:
        one, other = network.radio(0), network.radio(1)
        one.locate(0, 0)
        other.locate(0, 1)
        async with one, other:
            assert await one.linked() == (1,)


async def test_radios_on_a_broker_that_was_started_by_hand(start_cli, free_port):
    address = f"127.0.0.1:{free_port()}"
    settings = "--set=agents=2", "--set=link.mean_gap=0", "--radio-port", free_port()
    broker = start_cli("broker", "--realtime", "--listen", address, *settings)
    assert broker.stderr.readline().startswith("Listening")
    async with (
        asyncio.timeout(300),
        beliefgate.connect(0, address) as one,
        beliefgate.connect(1, address) as other,
    ):
        assert await one.linked() == (1,)
        await carry(one, other, b"hello")


async def test_a_peer_that_floods_does_not_stall_the_others():
    async def flood(radio):
        while True:
            radio._client.transmit([("flood", [b"x"] * 2000)] * 2)
            await asyncio.sleep(0.002)

    network = linked(3)
    async with team(network, 3) as (first, second, rogue):
        flooding = asyncio.create_task(flood(rogue))
        await until(lambda: first.overflowed and second.overflowed)
        for number in range(10):
            await carry(first, second, bytes([number]))
        flooding.cancel()
        assert len(first._packets) <= 10_000
    assert network.ledger["radio_bytes_by_agent"][2] > 10_000


async def test_a_peer_that_never_reads_does_not_stall_the_others():
    network = linked(3, mtu=8000)
    async with team(network, 3) as (first, second, deaf):
        deaf._client.waiter.remove(deaf._client._radio)
        deaf._client.deliveries = tuple
        while "socket" not in network.ledger["dropped"]:
            await carry(first, second, bytes(8000))
        await carry(second, first, b"still here")
        deaf._client.waiter.add(deaf._client._radio)
    ledger = network.ledger
    assert ledger["offered"] == ledger["delivered"] + sum(ledger["dropped"].values())


def garbage(draw, depth=0):
    words = [
        "done",
        "answer",
        "failed",
        "do",
        "alive",
        "data",
        "",
        None,
        True,
        -1,
        2**63,
        0,
        1,
        1.5,
        b"",
        b"\xff",
    ]
    if depth > 2 or (depth and draw.random() < 0.6):
        return draw.choice(words)
    return [garbage(draw, depth + 1) for _ in range(draw.randrange(6))]


@pytest.mark.parametrize("link", [{}, {"range_cells": 5}])
async def test_garbage_on_either_socket_is_counted_and_dropped(link):
    draw, network = Random(1), linked(3, **link)
    messages = [msgpack.packb(garbage(draw)) for _ in range(400)] + [draw.randbytes(9) for _ in range(200)]
    messages += [
        b"\x91" * 100_000,
        b"\xdd\xff\xff\xff\xff",
        b"\xc6\xff\xff\xff\xff",
        b"\x81\x01\x02",
        b"\xa1\xff",
    ]
    messages += [
        msgpack.packb(["done", 0, 0, place, False]) for place in ([2**64 - 1, -(2**63)], [True, 0], [1])
    ]
    async with asyncio.timeout(300), network, contextlib.AsyncExitStack() as stack:
        first, second, rogue = [await stack.enter_async_context(network.radio(node)) for node in range(3)]
        await network.inject("heal")  # which waits for the clock to start
        for message in messages:
            rogue._client._control.send(message)
            rogue._client._radio.send(message)
        await until(lambda: network.ledger["refused"].get("malformed", 0) > 1100)
        for radio in (first, second):
            radio.locate(0, 1)
        await carry(first, second, b"unharmed")
