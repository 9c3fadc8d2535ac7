"""No process outlives its launcher, and none that dies or hangs makes a run hang."""

import os
import signal

import psutil
import pytest

import beliefgate
from beliefgate.process_team import Venue

ENDLESS = ["run", "--set", "steps=2000000", "--set", "link.mean_gap=2"]


def gone(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(alive, processes))


@pytest.fixture
def endless_run(start_cli, eventually):
    """A launcher, and its nursery, broker and three agents."""
    launcher = start_cli(*ENDLESS)
    family = psutil.Process(launcher.pid)
    eventually(lambda: len(family.children(recursive=True)) == 5)
    return launcher, family.children(recursive=True)


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name
)
def test_however_the_launcher_ends_nothing_is_left(endless_run, eventually, number):
    launcher, family = endless_run
    family[-1].suspend()  # a stopped process cannot notice anything by itself
    launcher.send_signal(number)
    errors = launcher.communicate(timeout=60)[1]
    assert launcher.returncode == (-9 if number == signal.SIGKILL else 130)
    assert "Traceback" not in errors
    assert eventually(lambda: gone(family), 20)


def test_a_launcher_killed_while_the_nursery_is_starting_leaves_nothing(start_cli, eventually):
    launcher = start_cli(*ENDLESS)
    family = eventually(psutil.Process(launcher.pid).children)
    launcher.kill()
    assert eventually(lambda: gone(family))


def test_a_killed_nursery_fails_the_run_and_leaves_nothing(endless_run, eventually):
    launcher, family = endless_run
    psutil.Process(launcher.pid).children()[0].kill()
    assert "the process that starts the agents ended" in launcher.communicate(timeout=60)[1]
    assert launcher.returncode == 1
    assert eventually(lambda: gone(family), 20)


@pytest.mark.parametrize(
    ("name", "number", "message"),
    [
        ("agent 1", signal.SIGKILL, "agent 1 was killed by SIGKILL"),
        ("agent 0", signal.SIGRTMIN + 1, r"agent 0 was killed by signal \d+"),
        ("broker", signal.SIGKILL, "the broker was killed by SIGKILL"),
        ("agent 2", signal.SIGSTOP, "agent 2 has not answered for 3 s"),
        ("broker", signal.SIGSTOP, "the broker has not answered for 3 s"),
    ],
)
def test_in_virtual_time_a_death_or_a_hang_ends_the_run_by_name(nursery, name, number, message):
    with beliefgate.Session({"world.size": 20}, venue=Venue(local=nursery, patience_seconds=3)) as session:
        session.advance_to(100)
        family = [psutil.Process(pid) for pid in nursery.pids.values()]
        os.kill(nursery.pids[name], number)
        with pytest.raises(beliefgate.RunError, match=message):
            session.finish()
    assert gone(family)


def test_only_the_broker_listens_and_only_on_loopback(nursery):
    with beliefgate.Session({"world.size": 20}, venue=Venue(local=nursery)):
        listening = [
            (name, connection.laddr.ip)
            for name, pid in nursery.pids.items()
            for connection in psutil.Process(pid).net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]
    assert listening == [("broker", "127.0.0.1")] * 2
