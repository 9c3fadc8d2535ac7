"""Chaos passes the product as it is, and finds each bug that is planted in it."""

import json
import re
import tomllib
from typing import get_args

import pytest

from agent import packets
from agent.evidence.posterior import StillPosterior
from agent.journal import Journal
from agent.search import fragments
from agent.search.contact import Contact
from agent.search.map_sharer import MapSharer
from agent.search.policies import POLICIES
from agent.search.searcher import Searcher
from beliefgate.chaos.campaign import run_campaign
from beliefgate.chaos.cases import draw_case
from beliefgate.chaos.invariants import Violation
from beliefgate.chaos.replay import scenario_text
from beliefgate.chaos.trial import run_trial
from beliefgate.cli import make_app
from beliefgate.dotted import flatten
from beliefgate.faults import Verb
from beliefgate.scenario_file import load_scenario
from deploy.local import LocalCrew
from netem.ledger import Ledger
from netem.radios import RADIOS


def cases(count, pinned=None):
    return (draw_case(1, number, pinned or {}) for number in range(count))


def chaos(*words):
    """The command in this process, where a planted bug reaches it. Returns its exit status."""
    return make_app()(["chaos", *map(str, words)], standalone_mode=False) or 0


def test_a_slice_in_process(capsys):
    assert chaos("--runs", 250, "--json") == 0
    totals = json.loads(capsys.readouterr().out)
    assert totals.pop("violation") is None
    assert totals["runs"] == 250
    assert min(totals.values()) >= 100  # of faults, contacts, merges and recoveries too


def test_a_slice_with_processes(nursery):
    for case in cases(6):
        run_trial(load_scenario(None, case), nursery, 600)
    assert nursery.pids == {}


def test_cases_repeat_and_cover_the_product():
    drawn = list(cases(300))
    assert drawn[:20] == list(cases(20))
    assert draw_case(2, 0, {}) != drawn[0]
    assert {case.get("search.policy") for case in drawn} >= set(POLICIES)
    assert {case["mission"] for case in drawn} == {"search", "survey"}
    assert {case.get("link.radio") for case in drawn} >= set(RADIOS)
    assert {fault["do"] for case in drawn for fault in case["faults"]} == set(get_args(Verb))
    for case in drawn[:50]:
        assert load_scenario(tomllib.loads(scenario_text(case))) == load_scenario(None, case)


def test_pinned_keys_hold_in_every_case():
    pinned = {"agents": 7, "search.policy": "geom", "link.schedule": "periodic"}
    assert all(case.items() >= pinned.items() for case in cases(30, pinned))


def wrap(monkeypatch, owner, name, bug):
    """`bug` is called in the method's place, with the method first."""
    sound = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: bug(sound, *arguments))


def merge_twice(monkeypatch):
    wrap(monkeypatch, MapSharer, "merge", lambda merge, *terms: merge(*terms) and merge(*terms))


def skip_the_checksum(monkeypatch):
    for module in (packets, fragments):
        monkeypatch.setattr(module, "crc32", lambda data, salt=0: packets.RESIDUE)


def miscount_a_drop(monkeypatch):
    wrap(
        monkeypatch,
        Ledger,
        "drop",
        lambda drop, self, count, cause: cause == "partition" or drop(self, count, cause),
    )


@pytest.mark.parametrize(
    ("plant", "invariants"),
    [
        (merge_twice, {"single merge"}),
        (skip_the_checksum, {"whole merge", "packets"}),
        (miscount_a_drop, {"ledger"}),
    ],
)
def test_a_planted_bug_is_found_and_its_file_replays_it(plant, invariants, monkeypatch, capsys, tmp_path):
    path = tmp_path / "failure.toml"
    with monkeypatch.context() as patches:
        plant(patches)
        assert chaos("--runs", 1000) == 1
        printed, complaint = capsys.readouterr()
        path.write_text(printed)
        assert printed.removeprefix("# ").partition(":")[0] in invariants
        failed = draw_case(1, int(re.search(r"run (\d+) broke", complaint)[1]) - 1, {})
        assert len(flatten(tomllib.loads(printed))) < len(failed)
        assert chaos(path) == 1
        assert capsys.readouterr().out.splitlines()[0] == printed.splitlines()[0]
    assert chaos(path) == 0


def forget_merges(monkeypatch):
    monkeypatch.setattr(Journal, "_save_state", lambda self: None)


def sulk_after_a_restart(monkeypatch):
    monkeypatch.setattr(MapSharer, "rejoin", lambda self, now_us: setattr(self, "act", lambda now_us: None))


def keep_every_packet(monkeypatch):
    def receive(sound, self, now_us, sender, heard):
        vars(self).setdefault("kept", []).extend(heard)
        sound(self, now_us, sender, heard)

    wrap(monkeypatch, Contact, "receive", receive)


def lose_normalisation(monkeypatch):
    wrap(monkeypatch, Searcher, "view", lambda view, self: view(self) * 1.000001)


def drop_a_late_look(monkeypatch):
    wrap(monkeypatch, StillPosterior, "add", lambda add, self, agent, news: add(self, agent, news[-3:]))


@pytest.mark.parametrize(
    ("plant", "policy", "invariant"),
    [
        (forget_merges, "arith", "journal"),
        (sulk_after_a_restart, "arith", "healing"),
        (keep_every_packet, "arith", "buffers"),
        (lose_normalisation, "silent", "belief"),
        (skip_the_checksum, "arith", "whole merge"),
        (drop_a_late_look, "evidence", "posterior"),
    ],
)
def test_each_other_invariant_can_fail(plant, policy, invariant, monkeypatch):
    plant(monkeypatch)
    for case in cases(200, {"search.policy": policy}):
        try:
            run_trial(load_scenario(None, case), None, 600)
        except Violation as violation:
            if violation.invariant == invariant:
                return
    pytest.fail(f"no run broke {invariant}")


def test_a_hang_and_a_crash_are_violations(monkeypatch):
    def spin(*_):
        while True:
            pass

    case = {"steps": 1, "world.size": 6, "link.mean_gap": 0}
    monkeypatch.setattr(Contact, "act", spin)
    with pytest.raises(Violation, match=r"^hang"):
        run_trial(load_scenario(None, case), None, 0.05)
    monkeypatch.setattr(Contact, "act", lambda *_: 1 / 0)
    assert "crash: ZeroDivisionError at test_campaign.py" in str(
        run_campaign([case], timeout_seconds=600).violation
    )


def test_a_process_left_behind_is_a_violation(nursery, monkeypatch):
    scenario = load_scenario({"steps": 2, "agents": 1, "world.size": 6})
    monkeypatch.setattr("beliefgate.process_team.ProcessTeam.dismiss", lambda self: None)
    with monkeypatch.context() as patches:
        patches.setattr(LocalCrew, "stop_agents", lambda self: None)
        with pytest.raises(Violation, match=r"^stray process"):
            run_trial(scenario, nursery, 600)
    nursery.stop_agents()


@pytest.mark.parametrize(
    "words", [("--set", "search.polcy=arith"), ("--set", "platform=my:robot"), ("missing.toml",)]
)
def test_bad_input_is_no_violation(cli, words):
    done = cli("chaos", *words)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
