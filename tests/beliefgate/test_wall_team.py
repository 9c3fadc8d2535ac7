"""Runs on the wall clock. Each test waits for what it expects, however slow the machine is, and then stops."""

import asyncio
import json
import os
import select
import signal
import socket
import tempfile
import threading
from pathlib import Path

import numpy as np
import psutil
import pytest

from beliefgate import InputError, Radio, RunError, Session
from beliefgate.live import _serve, accept_faults, send_fault
from beliefgate.process_team import Venue

ENDLESS = {
    "steps": 20_000,
    "step_seconds": 0.05,
    "world.size": 10,
    "search.policy": "arith",
    "link.schedule": "periodic",
    "link.mean_gap": 3,
}


@pytest.fixture
def start(nursery):
    return lambda values={}: Session(ENDLESS | values, realtime=True, venue=Venue(local=nursery))


@pytest.fixture
def wait(eventually):
    def play_until(session, condition):
        eventually(lambda: session.advance_to(session.step + 1) or condition())

    return play_until


@pytest.fixture
def merged(wait):
    """Waits until an agent merges a peer's map in a contact that begins from now on."""

    def play_until_merged(session, agent, peer):
        since, events = session.step, session.history.events[agent]
        wait(session, lambda: any(e[0] == "contact" and e[1] > since and peer in e[5] for e in events))

    return play_until_merged


def incidents(session, kind):
    return [incident for incident in session.history.incidents if incident["do"] == kind]


def test_an_unscheduled_death_is_reported_and_the_journal_brings_the_agent_back(start, nursery, wait, merged):
    with start() as session:
        merged(session, 1, 0)
        known = session.history.reported_steps[1]
        path = session.history.trail["cell"][1, :known].copy()
        os.kill(nursery.pids["agent 1"], signal.SIGKILL)
        wait(session, lambda: session.agent(1).status == "dead")
        merged(session, 0, 2)
        session.inject("restart", [1])
        merged(session, 1, 2)
        result = session.stop()
    (death,) = result.unscheduled_deaths
    assert (death["agent"], death["what"]) == (1, "was killed by SIGKILL")
    assert result.missed_windows > 0
    assert np.array_equal(result.history.trail["cell"][1, :known], path)
    rows_and_cols = result.paths[1][result.paths[1, :, 0] >= 0]
    assert len(rows_and_cols) < result.steps
    assert np.abs(np.diff(rows_and_cols, axis=0)).max() <= 1  # it went on from where it had been


def test_a_death_just_before_the_stop_is_reported(start, nursery, merged, eventually):
    with start() as session:
        merged(session, 1, 0)
        os.kill(pid := nursery.pids["agent 1"], signal.SIGKILL)
        eventually(lambda: not psutil.pid_exists(pid))
        assert [death["agent"] for death in session.stop().unscheduled_deaths] == [1]


def test_agents_search_on_without_a_broker_and_reconnect(start, wait, merged):
    with start() as session:
        merged(session, 0, 1)
        session.inject("partition", [2])
        session.inject("kill-broker")
        killed_step, before = session.step, session.ledger()["radio_bytes"]
        session.advance_to(killed_step + 10)
        session.inject("restart-broker")
        back_step = session.step
        wait(session, lambda: min(session.history.reported_steps) > back_step)
        merged(session, 1, 0)
        contacts = [event for event in session.history.events[1] if event[0] == "contact"]
        assert 2 not in contacts[-1][2]  # the partition has outlived the broker
        session.inject("heal")
        merged(session, 2, 0)
        result = session.stop()
    assert result.paths[:, : killed_step + 10].min() >= 0
    assert result.radio_bytes > before > 0
    assert result.history.ledger.balanced()
    assert result.unscheduled_deaths == []
    assert result.missed_windows > 0


def test_a_broker_that_dies_just_before_the_end_costs_no_agents_report(start, nursery, merged, eventually):
    with start({"link.mean_gap": 0}) as session:
        merged(session, 0, 1)
        saved = session.ledger()["handed_bytes"]
        lost = eventually(lambda: session.team._call("state")["ledger"]["handed_bytes"] - saved)
        os.kill(nursery.pids["broker"], signal.SIGKILL)
        result = session.stop()
    assert result.unledgered_bytes >= lost


def test_a_broker_that_dies_is_started_again_and_the_gap_in_its_ledger_is_told(
    start, nursery, merged, eventually
):
    with start({"link.mean_gap": 0}) as session:
        merged(session, 0, 1)
        saved, live_ledger = session.ledger()["handed_bytes"], lambda: session.team._call("state")["ledger"]
        lost = eventually(lambda: live_ledger()["handed_bytes"] - saved)
        os.kill(nursery.pids["broker"], signal.SIGKILL)
        merged(session, 0, 1)
        result = session.stop()
    (death,) = result.unscheduled_deaths
    assert (death["agent"], death["what"]) == (None, "was killed by SIGKILL")
    assert result.unledgered_bytes >= lost
    assert result.handed_bytes + result.unledgered_bytes == result.history.counts()["handed_bytes"]
    assert result.history.ledger.balanced()


def test_an_agent_that_freezes_is_left_behind_and_taken_back(start, nursery, wait, merged):
    with start() as session:
        merged(session, 0, 1)
        os.kill(nursery.pids["agent 1"], signal.SIGSTOP)
        wait(session, lambda: any(silence["agent"] == 1 for silence in incidents(session, "silence")))
        merged(session, 0, 2)
        os.kill(nursery.pids["agent 1"], signal.SIGCONT)
        merged(session, 1, 0)
        assert session.stop().unscheduled_deaths == []


def test_scheduled_faults_and_one_that_a_death_got_ahead_of(start, nursery, wait, merged):
    faults = [(2, "pause", 0), (8, "resume", 0), (10, "kill", 1), (12, "kill", 2), (14, "restart", 1)]
    with start({"faults": [{"at": at, "do": do, "agents": [agent]} for at, do, agent in faults]}) as session:
        session.inject("kill", [2])
        wait(session, lambda: incidents(session, "restart"))
        merged(session, 0, 1)
        (skipped,) = incidents(session, "skipped")
        assert skipped["what"] == "cannot kill agent 2 at step 12: it is dead"
        assert session.stop().unscheduled_deaths == []


def test_late_packets_and_overrun_steps_are_reported(start, wait):
    values = {"step_seconds": 0.001, "steps": 1_000_000, "link.mean_gap": 50, "link.netem": "delay 20ms"}
    with start(values | {"link.window_seconds": 0.015}) as session:
        wait(
            session, lambda: all(session.history.counts()[name] for name in ("late_packets", "overrun_steps"))
        )
        result = session.stop()
    assert result.late_packets > 0 and result.overrun_steps > 0


def test_agents_keep_merging_beside_a_member_that_floods(nursery, wait, merged):
    async def flood(radio):
        async with radio:
            while not over.is_set():
                radio._client.transmit([("flood", [b"x"] * 20_000)])
                await asyncio.sleep(0.1)

    venue, over = Venue(local=nursery), threading.Event()
    with Session(
        ENDLESS | {"link.window_seconds": 0.9, "link.mean_gap": 20}, realtime=True, venue=venue
    ) as session:
        session.inject("kill", [2])
        session.team.change(["enter", 2])  # its seat is free for the rogue
        rogue = Radio(str(session.team.address), 2, venue.keyring.key(2))
        (flooding := threading.Thread(target=asyncio.run, args=(flood(rogue),))).start()
        try:
            wait(session, lambda: session.history.counts()["flood_packets"])
            merged(session, 0, 1)
            merged(session, 1, 0)
        finally:
            over.set()
            flooding.join()
        result = session.stop()
    assert result.radio_bytes_by_kind["flood"] > result.radio_bytes_by_kind["map"]
    assert result.unscheduled_deaths == []


@pytest.fixture
def runtime_folder(monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        yield Path(folder)


def test_live_faults_from_the_command_line(runtime_folder, start_cli, cli, eventually):
    with pytest.raises(InputError, match="no run is live"):
        send_fault(None, {"do": "heal"})
    run = start_cli(
        "run", "--realtime", "--json", *(f"--set={key}={value}" for key, value in ENDLESS.items())
    )
    eventually(lambda: list(runtime_folder.glob("*/*")))
    processes = psutil.Process(run.pid).children(recursive=True)

    assert cli("fault", "kill", "1").stdout.startswith("kill landed at step ")
    assert sum(not process.is_running() for process in processes) == 1
    refused = cli("fault", "pause", "1")
    assert refused.returncode == 2 and refused.stderr.endswith("it is dead\n")
    assert cli("fault", "netem", "loss", "100%", "--from", "0", "--run", run.pid).returncode == 0
    with pytest.raises(InputError, match=f"the live ones, by process id, are {run.pid}"):
        send_fault("1", {"do": "heal"})

    run.send_signal(signal.SIGINT)
    assert json.loads(run.communicate()[0])["unscheduled_deaths"] == []
    assert not list(runtime_folder.glob("*/*"))


def test_a_bad_request_does_not_end_the_run(runtime_folder, start, wait):
    requests = [b"[1]", b"{", b'{"agents": [1]}', b'{"do": "kill", "agents": "all"}', b"[" * 50_000]
    with start() as session, accept_faults(session):
        (path,) = runtime_folder.glob("*/*")
        assert path.parent.stat().st_mode & 0o077 == 0
        for request in requests:
            with socket.socket(socket.AF_UNIX) as line:
                line.connect(str(path))
                line.sendall(request + b"\n")
                wait(session, lambda: select.select([line], [], [], 0)[0])
                assert "refused" in json.loads(line.recv(4096))
        assert session.health.live() == [0, 1, 2]


def test_a_fault_that_timed_out_does_not_land_later(start, monkeypatch):
    monkeypatch.setattr("beliefgate.live._TIMEOUT_SECONDS", 0)
    with start() as session:
        assert _serve(session, b'{"do": "kill", "agents": [1]}') == {"failed": "the run did not answer"}
        session.advance_to(session.step + 2)
        assert session.health.live() == [0, 1, 2]


def test_a_runtime_folder_that_is_gone_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "gone"))
    with pytest.raises(RunError, match="set XDG_RUNTIME_DIR"):
        send_fault(None, {"do": "heal"})
