"""Whole runs of the `evidence` policy."""

import numpy as np
import pytest

from agent.core import NO_LOOK
from agent.evidence.central import central_posterior
from agent.search.sensor import make_sensor
from agent.simulation.world import make_world

SMALL = {"search.policy": "evidence", "world.size": 14, "steps": 300}
ROUGH = SMALL | {
    "sensor.false_positive": [0.1, 0.0, 0.2],
    "world.target": "evasive",
    "link.mtu": 32,
    "link.mean_gap": 8,
    "link.netem": "loss 30% delay 100ms 80ms duplicate 10% corrupt 10%",
    "faults": [
        {"at": 40, "do": "kill", "agents": [1]},
        {"at": 60, "do": "pause", "agents": [2]},
        {"at": 90, "do": "restart", "agents": [1]},
        {"at": 130, "do": "resume", "agents": [2]},
        {"at": 150, "do": "partition", "agents": [0], "one_way": True},
        {"at": 200, "do": "heal"},
    ],
}


@pytest.mark.parametrize("motion", ["still", "unknown"])
def test_after_faults_and_healing_every_belief_is_the_central_posterior(play, motion):
    faults = [*ROUGH["faults"], {"at": 280, "do": "netem", "netem": ""}]
    result = play(ROUGH | {"search.motion": motion, "link.mean_gap": 0, "faults": faults})
    world, trail = make_world(result.brief), result.history.trail
    sensors = [make_sensor(*result.brief.sensor.rates(agent)) for agent in range(3)]
    assert result.corrupt_packets and (trail["look"][1, 41:89] == NO_LOOK).all()
    central = central_posterior(
        world.grid, world.log_prior, sensors, motion, trail["cell"], trail["look"], 300
    )
    for belief in result.beliefs:
        assert np.abs(belief.ravel() - central).max() < 1e-9


def test_processes_give_the_same_run(play):
    inside, outside = play(ROUGH), play(ROUGH, processes=True)
    assert (inside.digest, inside.radio_bytes) == (outside.digest, outside.radio_bytes)


def test_a_contact_costs_an_agent_under_25_bytes(play):
    result = play(SMALL | {"world.size": 100, "steps": 2500, "search.motion": "still"})
    assert 0 < result.radio_bytes < 25 * 3 * result.contacts


def test_looks_spread_over_an_acoustic_link(play):
    link = {"link.radio": "acoustic", "link.window_seconds": 30, "link.netem": "loss 20%"}
    result = play(SMALL | link | {"steps": 1500, "search.motion": "still"})
    for events in result.history.events:
        assert sum(event[3] for event in events if event[0] == "learned") > 0.9 * 2 * 1300


@pytest.mark.parametrize(("target", "least"), [("stationary", 0.8), ("corner", 0.5), ("evasive", 0.35)])
def test_it_holds_a_target_whose_law_it_is_not_told(play, target, least):
    runs = [play(SMALL | {"world.target": target, "seed": seed, "steps": 1000}) for seed in (1, 2, 3)]
    assert np.mean([run.quality for run in runs]) > least


def test_a_declared_model_follows_a_track_that_a_still_one_loses(play, tmp_path):
    track = tmp_path / "track.csv"
    track.write_text("row,col\n" + "".join(f"5,{step // 3}\n" for step in range(1, 301)))
    values = SMALL | {
        "world.size": [12, 110],
        "world.track": str(track),
        "world.starts": [[3, 1], [6, 2], [8, 0]],
    }
    assert play(values | {"search.motion": {"e": 1, "every": 3}}).quality > 0.8
    assert play(values | {"search.motion": "still"}).quality < 0.1


@pytest.mark.parametrize(
    ("place", "lead"),
    [
        (lambda step: (3 + step // 37, 2 + step // 15), 5),
        (lambda step: ((8, 9), (8, 10), (8, 9), (7, 9))[step % 4], 1.3),
    ],
    ids=["drifting", "loitering"],
)
def test_in_open_ground_it_holds_a_track_better_than_the_papers_policy(play, tmp_path, place, lead):
    track = tmp_path / "track.csv"
    track.write_text("row,col\n" + "".join("{},{}\n".format(*place(step)) for step in range(400)))
    values = {"world.size": [16, 30], "world.track": str(track), "steps": 400}
    tracked, lost = (
        np.mean([play(values | {"search.policy": policy, "seed": seed}).quality for seed in (1, 2, 3)])
        for policy in ("evidence", "eg-tdp")
    )
    assert tracked > max(0.3, lead * lost)


def test_a_radio_that_cannot_keep_up_brings_fresh_looks(play):
    link = {"link.radio": "acoustic", "link.window_seconds": 30, "link.mean_gap": 150}
    result = play(SMALL | link | {"agents": 5, "steps": 6000, "search.motion": "still"})
    learned = [event for event in result.history.events[0] if event[0] == "learned"]
    assert sum(event[3] for event in learned) < 0.7 * 4 * 6000
    assert np.median([step - first for _, step, *_, first, _ in learned if step > 4000]) < 200
