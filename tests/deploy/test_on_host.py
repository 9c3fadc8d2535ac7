"""The attendant and the keeper, with a real agent that waits for a broker on a loopback port that nobody serves."""

import contextlib
import json
import socket
import subprocess
import sys

import pytest

from broker.keys import Keyring, key_text
from deploy.on_host.wishes import FINISHED, PAUSED, RUNNING

ON_HOST = sys.executable, "-I", "-m", "deploy.on_host"


@pytest.fixture
def wish(tmp_path, monkeypatch):
    """Sends one wish in a session of its own, which then breaks. Returns the agent's status."""
    monkeypatch.chdir(tmp_path)

    def wish(**fields):
        with subprocess.Popen(
            [*ON_HOST, "attend", "0", "0"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        ) as host:
            assert b'"granted"' in host.communicate(json.dumps(usual | fields).encode() + b"\n")[0]
        return status()

    with contextlib.closing(socket.socket()) as unserved:
        unserved.bind(("127.0.0.1", 0))
        arguments = [f"--broker=127.0.0.1:{unserved.getsockname()[1]}"]
        usual = {
            "run": "a",
            "life": 1,
            "lease_seconds": 60,
            "key": key_text(Keyring().key(0)),
            "arguments": arguments,
        }
        yield wish
        subprocess.run([*ON_HOST, "stop", "0"], check=True, capture_output=True)


def status():
    return subprocess.check_output([*ON_HOST, "status", "0"], text=True).split(",")[:2]


def test_wishes_outlast_their_session_and_stale_or_foreign_ones_change_nothing(wish, eventually):
    state, process = wish(serial=1, state=RUNNING)
    assert state == RUNNING
    wish(serial=3, state=PAUSED)
    eventually(lambda: status() == [PAUSED, process], 20)  # a process stops only when it next gets a core
    assert wish(serial=2, state=RUNNING) == [PAUSED, process]
    assert wish(serial=9, state=RUNNING, run="b") == [PAUSED, process]
    assert wish(serial=10, state=FINISHED, run="b") == [PAUSED, process]
    state, successor = wish(serial=5, state=RUNNING, life=2)
    assert (state, successor != process) == (RUNNING, True)


def test_an_agent_whose_launcher_never_comes_back_ends_and_leaves_no_key(wish, tmp_path, eventually):
    wish(serial=1, state=PAUSED, lease_seconds=0.5)
    eventually(lambda: status()[0].startswith("not running"))
    assert not (tmp_path / "agents/0/run.key").exists()
