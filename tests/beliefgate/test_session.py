"""The API for a user's own tests."""

import os
import signal

import numpy as np
import psutil
import pytest

from beliefgate import InputError, RunError, Session
from beliefgate.process_team import Venue

SMALL = {"steps": 80, "world.size": 12, "search.policy": "arith", "link.mean_gap": 5}


@pytest.fixture(params=["in-process", "processes"])
def start(request):
    if request.param == "in-process":
        return lambda values: Session(SMALL | values, in_process=True)
    return lambda values: Session(SMALL | values, venue=Venue(local=request.getfixturevalue("nursery")))


def test_advancing_to_each_event(start):
    with start({"link.radio": "xbee", "link.schedule": "periodic", "link.mean_gap": 10}) as session:
        assert session.step == 0
        assert session.advance_until("window") == session.step == 11
        assert session.ledger()["delivered"] == 0
        session.advance_to(20)
        merges, delivered = session.agent(0).merges, session.ledger()["delivered"]
        assert session.advance_until("transfer") == 21
        ledger = session.ledger()
        assert ledger["in_flight"] and ledger["queued"] and ledger["delivered"] == delivered
        assert session.agent(0).merges == merges == 1
        session.advance_until("merge")
        assert sum(session.agent(agent).merges for agent in range(3)) > 3
        assert sum(session.agent(a).radio_bytes for a in range(3)) == session.ledger()["radio_bytes"]


@pytest.mark.parametrize("policy", ["eg-any", "evidence"])
def test_every_kind_of_policy_has_transfers_and_merges(policy):
    with Session(SMALL | {"search.policy": policy, "search.threshold": 2.0}, in_process=True) as session:
        session.advance_until("transfer")
        assert not any(session.agent(agent).merges for agent in range(3))
        session.advance_until("merge")
        assert any(session.agent(agent).merges for agent in range(3))


def test_a_kill_in_the_middle_of_a_transfer_repeats_in_both_drivers(nursery):
    def story(**options):
        with Session(SMALL | {"link.radio": "xbee", "link.netem": "loss 10%"}, **options) as session:
            session.advance_until("transfer")
            session.inject("kill", [0])
            session.advance_until("merge")
            session.inject("restart", [0])
            session.advance_until("transfer")
            session.inject("kill-broker")
            session.inject("restart-broker")
            return session.finish()

    here, there = story(in_process=True), story(venue=Venue(local=nursery))
    assert here.unsent["absent"] and here.unsent["shutdown"]
    assert here.summary.items() <= there.summary.items()


def test_injected_faults_and_inspection_give_the_scheduled_run(play):
    values = SMALL | {"link.netem": "loss 40% delay 300ms"}
    faults = [{"at": 10, "do": "kill", "agents": [1]}, {"at": 30, "do": "restart", "agents": [1]}]
    with Session(values, in_process=True) as session:
        for step in range(80):
            session.advance_to(step)
            session.agent(0)
            for fault in faults:
                if fault["at"] == step + 1:
                    session.inject(fault["do"], fault["agents"])
        assert session.finish().summary == play(values | {"faults": faults}).summary


def test_faults_are_real_signals(nursery, eventually):
    with Session(SMALL, venue=Venue(local=nursery)) as session:
        session.advance_to(10)
        broker, killed, paused = (
            psutil.Process(nursery.pids[name]) for name in ("broker", "agent 0", "agent 1")
        )
        session.inject("kill", [0])
        session.inject("pause", [1])
        session.inject("kill-broker")
        assert not killed.is_running() and not broker.is_running()
        eventually(lambda: paused.status() == psutil.STATUS_STOPPED)
        assert [session.agent(agent).status for agent in range(3)] == ["dead", "paused", "alive"]
    assert not paused.is_running()


def test_a_death_that_nobody_asked_for_fails_the_session(nursery):
    with Session(SMALL, venue=Venue(local=nursery)) as session:
        session.advance_to(10)
        os.kill(nursery.pids["agent 2"], signal.SIGKILL)
        with pytest.raises(RunError, match="agent 2 was killed by SIGKILL"):
            session.finish()


def test_stopping_early(start):
    with start({}) as session:
        session.advance_to(20)
        result = session.stop()
        assert result.steps == session.step == 21
        assert result.paths.shape == (3, 21, 2) and result.paths.min() >= 0
        assert session.finish() is result
        assert np.array_equal(session.agent(1).belief, result.beliefs[1])
        with pytest.raises(RunError, match="over"):
            session.inject("heal")


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda session: session.advance_to(3), "the run is at 5 of 80"),
        (lambda session: session.advance_to(81), "the run is at 5 of 80"),
        (lambda session: session.advance_to(80 / 2), "a step is an integer"),
        (lambda session: session.advance_until("lunch"), "window, transfer, merge"),
        (lambda session: session.agent(3), "no agent 3"),
        (lambda session: session.inject("explode"), "'kill', 'restart'"),
        (lambda session: session.inject("kill", [7]), "agents are 0 to 2"),
        (lambda session: session.inject("restart", [0]), "it is alive"),
        (lambda session: session.inject("heal", at=9), "takes no at"),
        (lambda session: session.inject("netem", netem="los 5%"), "los"),
    ],
)
def test_misuse_is_refused_and_changes_nothing(misuse, message, play):
    with Session(SMALL, in_process=True) as session:
        session.advance_to(5)
        with pytest.raises(InputError, match=message):
            misuse(session)
        assert session.finish().digest == play(SMALL).digest


def test_an_event_that_never_comes():
    with Session(SMALL | {"link.netem": "loss 100%"}, in_process=True) as session:
        with pytest.raises(RunError, match="ended before the next merge"):
            session.advance_until("merge")
        assert session.finish().merges == 0


def test_a_step_may_be_numpys(start):
    with start({}) as session:
        session.advance_to(np.int64(7))
        assert session.step == 7


def test_a_closed_session_has_no_result(start):
    with start({}) as session:
        session.advance_to(80)
    with pytest.raises(RunError, match="over"):
        session.stop()


@pytest.mark.parametrize("mean_gap", [5, 10**6], ids=["in a turn", "in the last report"])
def test_a_plugins_illegal_result_is_bad_input_in_both_drivers(cli, tmp_path, mean_gap):
    (tmp_path / "mine.py").write_text("def plan(belief, cell, options):\n    return (-5, 0)\n")
    values = SMALL | {"agents": 1 + (mean_gap == 5), "link.mean_gap": mean_gap, "search.planner": "mine:plan"}
    for driver in ([], ["--in-process"]):
        done = cli("run", *driver, *(f"--set={key}={value}" for key, value in values.items()))
        assert done.returncode == 2
        assert done.stderr.splitlines()[-1].startswith("beliefgate: the planner chose (-5, 0)")
