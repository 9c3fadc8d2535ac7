"""Whole runs of each policy."""

import itertools

import numpy as np
import pytest

import beliefgate
from agent.search.policies import POLICIES
from beliefgate.intervals import mean_interval

SMALL = {"world.size": 15, "steps": 200, "link.mean_gap": 10}


@pytest.mark.parametrize(
    "policy", [name for name, policy in POLICIES.items() if policy.shares in ("maps", "nothing")]
)
def test_single_steps_give_the_same_run_as_compiled_stretches(policy, play):
    values = SMALL | {"search.policy": policy, "world.target": "evasive"}
    with beliefgate.Session(values, in_process=True, journal=False) as session:
        for member in session.team.members:
            member.core.compiled = False
        single = session.finish()
    assert single.summary == play(values).summary


def test_policies_on_one_seed_meet_the_same_target_windows_and_starts(play):
    one, other = (
        play(SMALL | {"search.policy": name, "world.target": "random"}) for name in ("arith", "eg-tdp")
    )
    np.testing.assert_array_equal(one.history.trail["target"], other.history.trail["target"])
    np.testing.assert_array_equal(one.paths[:, 0], other.paths[:, 0])
    assert [event[1] for event in one.history.events[0]] == [event[1] for event in other.history.events[0]]
    assert one.digest != other.digest


def test_full_comm_holds_the_exact_joint_posterior_with_a_sensor_for_each_agent(play):
    alphas, betas = [0.1, 0.3, 0.02], [0.2, 0.1, 0.5]
    sensors = {"sensor.false_positive": alphas, "sensor.false_negative": betas, "world.prior_spread": 1000.0}
    result = play({"search.policy": "full-comm", "world.size": 15, "steps": 20} | sensors)
    exact = np.ones(225)
    for cells, looks, alpha, beta in zip(
        *map(result.history.trail.get, ("cell", "look")), alphas, betas, strict=True
    ):
        np.multiply.at(exact, cells[1:], np.where(looks[1:], (1 - beta) / alpha, beta / (1 - alpha)))
    for belief in result.beliefs:
        np.testing.assert_allclose(belief.ravel(), exact / exact.sum(), rtol=1e-5)
    assert result.radio_packets == 3 * 20
    assert all(len({tuple(cell) for cell in cells}) == 3 for cells in result.paths.swapaxes(0, 1))


def test_eg_kl_without_its_gate_is_vw_kl_r(play):
    twin = play(SMALL | {"search.policy": "eg-kl", "search.gated": False})
    baseline = play(SMALL | {"search.policy": "vw-kl-r"})
    assert (twin.digest, twin.radio_bytes) == (baseline.digest, baseline.radio_bytes)


def test_at_20_percent_loss_nine_maps_in_ten_arrive_whole(play):
    result = play({"link.netem": "loss 20%", "steps": 1000})
    assert result.maps_whole_share >= 0.9
    assert result.repair_bytes == result.radio_bytes_by_kind["ask"] + result.radio_bytes_by_kind["repair"] > 0
    assert result.dropped["loss"] / result.offered == pytest.approx(0.2, abs=0.02)


def test_the_summary_counts_gate_disagreements(play):
    values = SMALL | {"link.netem": "loss 50%", "link.mean_gap": 2, "world.target": "random"}
    result = play(values)
    gates = np.array([[event[4] for event in events] for events in result.history.events])
    assert result.gate_disagreements == np.sum(gates.any(axis=0) != gates.all(axis=0)) > 0


@pytest.mark.parametrize("processes", [False, True])
def test_at_total_loss_the_run_ends_with_no_merge(play, processes):
    result = play(SMALL | {"link.netem": "loss 100%"}, processes)
    assert (result.merges, result.delivered, result.steps) == (0, 0, 200)
    assert result.radio_bytes > 0


def test_agents_head_straight_for_a_prior_so_narrow_that_its_tail_is_flat(play):
    start = {"world.last_seen": [90, 90], "world.starts": [[0, 0]], "sensor.false_negative": 0}
    assert play({"agents": 1, "steps": 100, "world.prior_spread": 0.01} | start).found_step in range(91, 96)


def test_agents_that_stay_in_range_keep_meeting(play):
    assert play(SMALL | {"link.range_cells": 100}).merges > 100


def test_eg_tdp_reaches_the_papers_quality_over_its_grid(play):
    grid = itertools.product(
        [10, 15, 20, 25, 30, 40, 45, 50, 100], ["stationary", "random", "evasive", "corner"], [2, 3]
    )
    gaps = itertools.cycle([5, 10, 25, 50, 100, 200, 25])
    keys = ("world.size", "world.target", "agents", "link.mean_gap", "seed")
    runs = [play(dict(zip(keys, (*point, next(gaps), seed), strict=True))) for seed, point in enumerate(grid)]
    assert np.mean([run.quality for run in runs]) >= 0.27


def test_the_team_knows_sooner_than_a_silent_one(play):
    def knows(policy, seed):
        return play({"search.policy": policy, "seed": seed}).team_knows_step or 2500

    assert mean_interval([knows("silent", seed) - knows("eg-tdp", seed) for seed in range(12)]).low > 0
