"""With walls or a prior from a file, every policy gets to a target that no local gain points to."""

import numpy as np
import pytest

import beliefgate
from agent.search.policies import POLICIES

SIDE = 21


@pytest.fixture
def zigzag(tmp_path):
    """Four walls with gaps at alternate ends, so that the way to the far side is about 85 moves."""
    free = np.ones((SIDE, SIDE), bool)
    for number, row in enumerate(range(4, SIDE - 1, 4)):
        free[row] = False
        free[row, number % 2 - 1] = True
    rows = "\n".join("".join(".@"[wall] for wall in row) for row in (~free).tolist())
    (tmp_path / "zigzag.map").write_text(f"type octile\nheight {SIDE}\nwidth {SIDE}\nmap\n{rows}\n")
    return {"obstacles": str(tmp_path / "zigzag.map")}, free


def search(world, policy, steps, mean_gap=25):
    scenario = {"steps": steps, "agents": 2, "world": world, "search": {"policy": policy}}
    return beliefgate.run(scenario, {"link.mean_gap": mean_gap}, in_process=True)


def assert_clear_of_walls(cells, free):
    rows, cols = np.divmod(cells, SIDE)
    assert max(np.abs(np.diff(rows)).max(), np.abs(np.diff(cols)).max()) == 1
    assert free[rows, cols].all()
    assert free[rows[:, 1:], cols[:, :-1]].all() and free[rows[:, :-1], cols[:, 1:]].all()


@pytest.mark.parametrize("mean_gap", [0, 25])
@pytest.mark.parametrize("policy", POLICIES)
def test_every_policy_finds_its_way_round_walls(zigzag, policy, mean_gap):
    world, free = zigzag
    world |= {"starts": [[0, 0], [1, 0]], "last_seen": [19, 10], "prior_spread": 0.04}
    result = search(world, policy, 160, mean_gap)
    assert result.found_step is not None
    assert result.paths[:, 0].tolist() == world["starts"]
    assert_clear_of_walls(result.history.trail["cell"][:, 1:], free)
    assert all(belief[~free].sum() == 0 for belief in result.beliefs)


@pytest.mark.parametrize("mean_gap", [0, 25])
@pytest.mark.parametrize("policy", POLICIES)
def test_every_policy_leaves_an_empty_region(tmp_path, policy, mean_gap):
    prior = np.zeros((40, 40))
    prior[36:38, 36:38] = 7
    np.save(tmp_path / "prior.npy", prior)
    result = search({"prior": str(tmp_path / "prior.npy"), "starts": [[0, 0], [0, 5]]}, policy, 70, mean_gap)
    assert prior.flat[result.history.trail["target"][0, 1]] == 7
    assert result.found_step is not None


@pytest.mark.parametrize("target", ["random", "evasive", "patrol", "corner"])
def test_a_moving_target_keeps_clear_of_walls(zigzag, target):
    world, free = zigzag
    result = search(world | {"target": target}, "silent", 400)
    assert_clear_of_walls(result.history.trail["target"][:, 1:], free)
