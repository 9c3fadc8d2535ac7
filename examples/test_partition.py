"""Tests of a team as real processes, which cannot flake. Run them with `pytest examples/test_partition.py`."""

import numpy as np

import beliefgate

SCENARIO = {"steps": 500, "world.size": 20, "search.policy": "arith", "link.mean_gap": 10}


def test_an_agent_that_was_cut_off_catches_up():
    with beliefgate.Session(SCENARIO) as session:
        session.inject("partition", [2])
        session.advance_to(100)
        assert session.agent(0).merges > 0
        assert session.agent(2).merges == session.agent(2).radio_bytes == 0

        session.inject("heal")
        session.advance_until("merge")
        assert np.array_equal(session.agent(2).belief, session.agent(0).belief)


def test_half_a_map_is_never_merged():
    slow = {"agents": 2, "link.radio": "xbee"}
    with beliefgate.Session(SCENARIO | slow) as session:
        session.advance_until("transfer")
        before = session.agent(1).belief
        session.inject("kill", [1])  # a real SIGKILL, with its map on the air
        session.advance_to(session.step + 20)
        assert session.agent(0).merges == 0

        session.inject("restart", [1])
        assert np.allclose(session.agent(1).belief, before)
        session.advance_until("merge")
