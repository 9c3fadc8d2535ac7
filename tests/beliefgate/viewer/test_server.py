import asyncio
import json
import os
import zlib
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import aiohttp
import psutil
import pytest

import beliefgate
from beliefgate.commands.view import live_attachment
from beliefgate.viewer.server import live_view

SCENARIO = {"steps": 200, "world": {"size": 16}, "link": {"mean_gap": 5, "netem": "loss 20%"}}


@pytest.fixture
def served():
    """The server does not care which clock its session is on, and virtual time can be compared exactly."""
    with (
        beliefgate.Session(SCENARIO, in_process=True, log_packets=True) as session,
        live_view(session) as address,
    ):
        yield session, address


def origin_of(address):
    return address.partition("/?")[0]


def feed_of(address):
    return address.replace("/?", "/feed?")


def decoded(message):
    data = zlib.decompress(message)
    return json.loads(data[4 : 4 + int.from_bytes(data[:4])])


async def test_it_listens_on_loopback_and_needs_the_token(served):
    _, address = served
    listening = [
        each.laddr for each in psutil.Process(os.getpid()).net_connections() if each.status == "LISTEN"
    ]
    assert [ip for ip, port in listening if port == urlsplit(address).port] == ["127.0.0.1"]
    async with aiohttp.ClientSession() as client:
        for url, headers, status in (
            (address, {}, 200),
            (address, {"Host": "localhost:8000"}, 200),
            (origin_of(address), {}, 403),
            (address + "x", {}, 403),
            (address + "é", {}, 403),
            (address, {"Host": "127.0.0.1.example.com"}, 403),
            (address, {"Origin": "http://example.com"}, 403),
        ):
            async with client.get(url, headers=headers) as response:
                assert response.status == status, (url, headers)


async def test_the_socket_needs_the_token_and_the_pages_origin(served):
    _, address = served
    feed, own = feed_of(address), origin_of(address)
    async with aiohttp.ClientSession() as client:
        for url, origin in ((feed, None), (feed, "null"), (feed, "http://127.0.0.1:1"), (feed[:-1], own)):
            with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
                await client.ws_connect(url, origin=origin)
        async with client.ws_connect(feed, origin=own) as line:
            assert decoded(await line.receive_bytes())["setting"]["shape"] == [16, 16]
            for nonsense in ("{", "[]", "{}", '{"do": "kill", "self": 1}', "[" * 5000):
                await line.send_str(nonsense)
                answers = (message.data async for message in line if isinstance(message.data, str))
                assert "a fault is a JSON object" in await asyncio.wait_for(anext(answers), 60)


async def test_watching_changes_nothing_and_the_page_misses_nothing():
    plain, counted, steps = beliefgate.run(SCENARIO, in_process=True), 0, []
    with (
        beliefgate.Session(SCENARIO, in_process=True, log_packets=True) as session,
        ThreadPoolExecutor(1) as pool,
    ):
        view = live_view(session)
        address = view.__enter__()
        async with (
            aiohttp.ClientSession() as client,
            client.ws_connect(feed_of(address), origin=origin_of(address)) as line,
        ):
            stops = [50, 100, 200]
            async for message in line:
                news = decoded(message.data)
                counted += sum(amount for what, _, _, amount in news["counts"] if what == "sent")
                steps = [step for step in steps if step <= news["trail"]["since"]] + news["trail"]["steps"]
                if stops:
                    session.advance_to(stops.pop(0))
                    if not stops:
                        watched = session.finish()
                        closing = pool.submit(view.__exit__, None, None, None)
        await asyncio.wrap_future(closing)
    assert (watched.digest, watched.radio_bytes) == (plain.digest, plain.radio_bytes)
    assert (counted, steps, news["summary"]["digest"]) == (
        plain.radio_bytes,
        list(range(1, 201)),
        plain.digest,
    )


def test_a_view_needs_the_wall_clock():
    with pytest.raises(beliefgate.InputError, match="--view needs --realtime"):
        live_attachment(realtime=False)
