"""Fixtures for every test: private state folders, the command line, and runs that check themselves."""

import contextlib
import os
import socket
import subprocess
import sys
import time
from itertools import cycle, islice

import numpy as np
import pytest
from hypothesis import settings

import beliefgate
from beliefgate.process_team import Venue
from beliefgate.running import conduct
from deploy.local import LocalCrew

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

COMMAND = [sys.executable, "-P", "-m", "beliefgate"]
_FIRST_PORT = 10_000 + os.getpid() % 100 * 200
_PORTS = cycle(range(_FIRST_PORT, _FIRST_PORT + 200, 2))  # a broker's radio port is the next one up


@pytest.fixture(autouse=True)
def _private_state(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def cli(tmp_path):
    """Runs `beliefgate` in the test's folder, to its end."""
    return lambda *words: subprocess.run(
        [*COMMAND, *map(str, words)], cwd=tmp_path, capture_output=True, text=True, timeout=300
    )


@pytest.fixture
def start_cli(tmp_path):
    """Starts `beliefgate` in the test's folder. What is left of it is killed after the test."""
    with contextlib.ExitStack() as stack:

        def start(*words):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            process = stack.enter_context(
                subprocess.Popen([*COMMAND, *map(str, words)], cwd=tmp_path, **pipes)
            )
            stack.callback(process.kill)
            return process

        yield start


@pytest.fixture(scope="session")
def nursery():
    with LocalCrew() as crew:
        yield crew


@pytest.fixture
def play(request):
    """Runs a search from dotted keys, in-process unless told otherwise, and checks its ledger and beliefs."""

    def run(values=None, processes=False):
        venue = Venue(local=request.getfixturevalue("nursery")) if processes else None
        result = conduct(beliefgate.load_scenario(None, values), in_process=not processes, venue=venue)
        assert result.history.ledger.balanced()
        for belief in result.beliefs:
            assert belief.sum() == pytest.approx(1)
            assert np.all(belief > 0)
        return result

    return run


@pytest.fixture
def free_port():
    """Gives loopback ports that are free now. They lie below those that the system hands out by itself, and each
    worker has a stretch of its own, so no other socket takes one before the test does.
    """

    def find():
        for port in islice(_PORTS, 100):
            with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
                return port
        raise AssertionError("no port is free")

    return find


@pytest.fixture
def eventually():
    """Waits for a condition, and returns its value."""

    def wait(condition, seconds=120):
        until = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < until, "the condition never held"
            time.sleep(0.02)
        return value

    return wait
