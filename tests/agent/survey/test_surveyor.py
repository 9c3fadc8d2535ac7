"""The exchange of counts: on bad radios, through faults, and against bad packets."""

import sys
import types

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import beliefgate
from agent.core import HIT, NO_LOOK
from agent.member import build_members
from agent.packets import crc32
from agent.survey import tally
from agent.survey.tally import COUNT_STAMP, HITS, LOOKS, is_whole

PATCHY = {"link.mean_gap": 10, "link.netem": "loss 20%"}
RESTARTS = [
    {"at": at + late, "do": do, "agents": [1]}
    for at in (40, 120)
    for late, do in ((0, "kill"), (25, "restart"))
]
TROUBLES = {
    "loss": PATCHY,
    "relay": {"link.schedule": "pairwise", "link.mean_gap": 8, "agents": 5},
    "range": {"link.range_cells": 1.5},
    "small packets": {
        "link.mean_gap": 40,
        "link.mtu": 32,
        "link.netem": "loss 30% duplicate 20%",
        "agents": 14,
    },
    "disorder": {"link.netem": "delay 900ms 800ms loss 10% duplicate 10% corrupt 10%"},
    "slow": {"link.radio": "acoustic"},
    "restarts": {"faults": RESTARTS},
    "restarts in blackouts": PATCHY | {"faults": RESTARTS},
    "death": PATCHY | {"faults": RESTARTS[:1]},
    "one way": {"faults": [{"at": 30, "do": "partition", "agents": [0], "one_way": True}]},
    "no news first": PATCHY | {"survey.news_first": False},
}


def check_counts(session):
    """Every count is its origin's true one at its stamp, and a record that is held to be whole is whole."""
    trail = session.collect().trail
    size = session.brief.shape[0] * session.brief.shape[1]
    at_cell = trail["cell"][:, : session.step + 1, None] == np.arange(size)
    seen = trail["look"][:, : session.step + 1, None]
    looks, hits = ((at_cell & kind).cumsum(axis=1) for kind in (seen != NO_LOOK, seen == HIT))
    for agent in session.health.live():
        held = session.team.members[agent].core.tally
        steps = held.entries[:, None, :, COUNT_STAMP] // 2
        for column, name, truth in ((LOOKS, "looks", looks), (HITS, "hits", hits)):
            assert np.array_equal(held.entries[..., column], np.take_along_axis(truth, steps, 1)[:, 0])
            assert np.array_equal(held.cells[name], held.entries[..., column].sum(axis=0))
        assert np.array_equal(held.cells["origins"], (held.entries[..., LOOKS] > 0).sum(axis=0))
        if is_whole(held):
            assert np.array_equal(held.cells["looks"], looks[:, held.state["step"][0]].sum(axis=0))


@pytest.mark.parametrize("trouble", TROUBLES)
def test_counts_stay_true_and_the_team_finishes(scenario, trouble):
    with beliefgate.Session(scenario(TROUBLES[trouble]), in_process=True) as session:
        while not session.team.done:
            session.advance_to(session.step + 7)
            if not session.team.done:
                check_counts(session)
        result = session.finish()
    assert result.finish_step == result.steps < 900
    assert (result.kept, result.rejected, result.mislabelled, result.malformed_packets) == (3, 13, 0, 0)
    assert "mtu" not in result.unsent
    assert result.history.ledger.balanced()


def test_counts_reach_an_agent_that_never_hears_their_origin(scenario):
    cut = [{"from": 0, "to": 2, "netem": "loss 100%"}]
    with beliefgate.Session(scenario({"link.pairs": cut}), in_process=True) as session:
        session.advance_to(30)
        assert session.team.members[2].core.tally.entries[0, :, LOOKS].sum() == 30


def test_a_restarted_agent_keeps_its_labels_and_its_own_counts(scenario):
    with beliefgate.Session(scenario(PATCHY), in_process=True) as session:
        session.advance_to(200)
        before = session.team.members[1].core
        session.inject("kill", [1])
        session.inject("restart", [1])
        after = session.team.members[1].core
        assert before.view().any()
        assert np.array_equal(after.view(), before.view())
        assert np.array_equal(after.tally.entries[1, :, :2], before.tally.entries[1, :, :2])


def test_the_team_finishes_with_an_agent_that_lost_its_journal(scenario):
    with beliefgate.Session(scenario({"survey.bandit_share": 0.0}), in_process=True) as session:
        session.advance_to(200)
        session.inject("kill", [1])
        assert [path.unlink() for path in session._terms.journals.glob("*-agent-1.*")]
        session.inject("restart", [1])
        result = session.finish()
    assert result.finish_step == result.steps < 900


def test_wrong_labels_are_rarer_than_the_error_rate_and_would_be_seen(survey, monkeypatch):
    values = PATCHY | {"world.size": 2, "survey.tolerance": 0.1, "survey.error_rate": 0.05}
    values |= {"survey.interesting": 2, "survey.high": 0.601, "survey.low": 0.399}

    def wrong_runs():
        return sum(survey(values | {"seed": seed}).mislabelled > 0 for seed in range(60))

    assert wrong_runs() <= 3
    lax = tally.make_tests(4, 3, 0.05).copy()
    lax["log_bar"] = 0.5
    monkeypatch.setattr(tally, "make_tests", lambda *_: lax)
    assert wrong_runs() > 3


def pair(scenario):
    return build_members(scenario({"agents": 2, "link.mean_gap": 25}).brief(), range(2))


def meet(members, step):
    """A contact with no loss. Returns the kinds of what was sent."""
    now_us, kinds = (step - 1) * 1_000_000, []
    said = [member.turn(now_us, [(now_us, (1 - a,), True)], [], 99, 0)[0] for a, member in enumerate(members)]
    while any(said):
        kinds += [kind for bursts in said for kind, _ in bursts]
        inboxes = [[(1 - a, packets) for _, packets in said[1 - a]] for a in range(2)]
        said = [
            member.turn(now_us, [], inbox, 99, 0)[0] for member, inbox in zip(members, inboxes, strict=True)
        ]
    return kinds


def test_counts_follow_only_if_there_is_news(scenario):
    members = pair(scenario)
    assert meet(members, 20) == ["news", "news", "counts", "counts"]
    assert meet(members, 20) == ["news", "news"]
    meet(members, 2000), meet(members, 2100)  # both have finished, and have told their labels
    assert meet(members, 2200) == ["news", "news"]
    assert all(is_whole(member.core.tally) for member in members)


def test_counts_from_a_step_to_come_wait_for_it(scenario):
    ahead, behind = pair(scenario)
    ahead.turn(0, [(0, (1,), True)], [], 99, 0)
    packets = dict(ahead.turn(4_000_000, [], [], 99, 0)[0])["counts"]
    behind.turn(2_000_000, [], [(0, packets)], 99, 0)
    assert not behind.core.tally.entries[0].any()
    behind.turn(4_000_000, [], [], 99, 0)
    assert behind.core.tally.entries[0].any()


NUMBERS = st.lists(st.integers(0, 6) | st.integers(0, 255), max_size=14).map(bytes)


@given(st.lists(NUMBERS | st.binary(max_size=1500), max_size=40))
def test_garbage_is_counted_and_leaves_sound_counts(bodies):
    brief = beliefgate.load_scenario("survey", {"world.size": 2, "agents": 2, "steps": 9}).brief()
    (member,) = build_members(brief, [0])
    sealed = [body + crc32(body).to_bytes(4, "little") for body in [b"", b"\xff" * 9, *bodies]]
    member.turn(6_000_000, [(0, (1,), True)], [(1, [b"", b"noise", *sealed])], 99, 0)
    member.turn(8_000_000, [], [], 99, 0)
    core = member.core
    assert core.counts["corrupt_packets"] == 2
    assert core.counts["malformed_packets"] >= 2
    assert ((core.tally.cells["hits"] >= 0) & (core.tally.cells["hits"] <= core.tally.cells["looks"])).all()
    assert set(core.view()) <= {-1, 0, 1}


class Robot:
    """Only the top row is interesting. Agent 0's sensor is broken, and agent 1 cannot move."""

    def __init__(self, agent, shape):
        self.agent, self.place = agent, (agent, 0)

    def position(self):
        return self.place

    def move(self, row, col):
        self.place = self.place if self.agent == 1 else (row, col)

    def look(self):
        return None if self.agent == 0 else self.place[0] == 0


def test_a_team_of_robots_does_the_work_of_its_broken_members(survey, monkeypatch):
    monkeypatch.setitem(sys.modules, "robots", types.SimpleNamespace(Robot=Robot))
    result = survey({"platform": "robots:Robot", "world.size": [3, 2]})
    assert result.kept_cells == [[0, 0], [0, 1]]
    assert result.finish_step == result.steps
    assert "mislabelled" not in result
