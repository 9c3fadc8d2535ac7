"""Who is let in, with encryption on, and that a refusal gives its reason on both sides."""

import asyncio
import dataclasses
import json
import socket

import pytest

from broker import client as client_module
from broker.client import Client
from broker.hub import RunError
from broker.keys import OPERATOR, Keyring, keep_keys, key_path, read_key
from broker.server import BrokerOrders
from broker.sockets import Address
from broker.version import VERSION
from broker.virtual_clock import VirtualServer
from netem.inputs import InputError

KEYS, OTHER_KEYS = Keyring(curve=True), Keyring(curve=True)


@pytest.fixture
async def server():
    terms = KEYS.secret, True, False, 5.0, "mission", b"brief", {}, 2, 1, 1_000_000, False
    server = VirtualServer(BrokerOrders("127.0.0.1", (0, 0), *terms))
    server.reasons = []
    server.warn = lambda event, **details: server.reasons.append(f"{event} {details}")
    serving = asyncio.create_task(server.serve())
    yield server
    server._command = (0, "stop", [])
    await serving


async def join(server, node, key):
    """The brief that it is handed."""
    client = Client(Address("127.0.0.1", server.control.port), node, key)
    try:
        async with asyncio.timeout(20):
            while True:
                for fields in client.messages():
                    if fields == ["who"]:
                        client.join(None)
                    elif fields[0] == "welcome":
                        return fields[2]
                await client.waiter.wait(0.1)
    finally:
        client.close()


async def assert_refused(server, node, key, reason):
    with pytest.raises(RunError, match=f"refused agent {node}: .*{reason}"):
        await join(server, node, key)
    async with asyncio.timeout(20):
        while not (server.hub.ledger.refused and any(reason in logged for logged in server.reasons)):
            await asyncio.sleep(0.05)
    assert server.roster.seats == {}


async def test_a_member_with_its_own_key_joins(server):
    assert await join(server, 1, KEYS.key(1)) == b"brief"
    assert list(server.roster.seats) == [1]


@pytest.mark.parametrize(
    ("key", "reason"),
    [
        (Keyring(KEYS.secret).key(1), "no key"),
        (dataclasses.replace(KEYS.key(1), secret=OTHER_KEYS.key(1).secret), "not on the allow-list"),
        (KEYS.key(2), "not on the allow-list"),
        (OTHER_KEYS.key(1), "key for another broker"),
        (KEYS.key(0), "claims to be agent 1, but has the key of agent 0"),
        (dataclasses.replace(KEYS.key(0), token=OTHER_KEYS.token(1)), "does not belong"),
        (KEYS.key(OPERATOR), "does not belong"),
    ],
    ids=["none", "unlisted", "past the team", "other broker", "other agent", "wrong token", "operator"],
)
async def test_any_other_key_is_refused(server, key, reason):
    await assert_refused(server, 1, key, reason)


async def test_another_version_is_refused_by_name(server, monkeypatch):
    monkeypatch.setattr(client_module, "VERSION", "0.0.9")
    await assert_refused(server, 1, KEYS.key(1), f"runs beliefgate 0.0.9, and the broker runs {VERSION}")


def test_an_agent_that_hears_no_broker_says_where_it_dialled(cli, tmp_path):
    keep_keys(tmp_path, 1, curve=True)
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unserved.getsockname()[1]}"
        done = cli("agent", "--id=0", "--key=agent-0.key", "--broker", address, "--wait=0.2")
    assert done.returncode == 1
    assert f"no broker has answered at {address} in 0.2 s" in done.stderr


def test_keys_are_private_and_last(tmp_path):
    folder = tmp_path / "keys"
    keyring = keep_keys(folder, 2, curve=True)
    assert {path.stat().st_mode & 0o777 for path in folder.iterdir()} == {0o600}
    assert keep_keys(folder, 3, curve=True) == keyring
    assert read_key(key_path(folder, 1)) == keyring.key(1) != keyring.key(0)
    assert keyring.secret not in repr(keyring)
    assert keyring.key(1).token not in repr(keyring.key(1))


@pytest.mark.parametrize("damage", [{"secret": "short"}, {"broker_public": None}, {"token": 5}, {"more": 1}])
def test_a_damaged_key_is_refused_without_being_quoted(tmp_path, damage):
    path = tmp_path / "agent.key"
    path.write_text(json.dumps(dataclasses.asdict(KEYS.key(0)) | damage))
    with pytest.raises(InputError, match=r"agent\.key is not an agent's key$"):
        read_key(path)
