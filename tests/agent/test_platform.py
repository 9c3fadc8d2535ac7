"""A user's own robot in place of the simulation."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import beliefgate
from agent import platform

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"world.size": 12, "world.last_seen": [6, 6], "steps": 200, "link.mean_gap": 5}
ROBOTS = """
import asyncio, time
from rover import Rover

class Slow(Rover):
    def move(self, row, col):
        time.sleep(0.25)
        self.cell = row, col

class Blind(Rover):
    def look(self):
        raise OSError("no camera")

class Vague(Rover):
    def look(self):
        return 0.5

class Lost(Rover):
    def position(self):
        return 99, 0

class Hung(Rover):
    async def look(self):
        await asyncio.sleep(1000)

class Quitter(Rover):
    def look(self):
        raise SystemExit

class Cancelled(Rover):
    async def look(self):
        reading = asyncio.Future()
        reading.cancel()
        return await reading

made = Rover(0, (1, 1))

class Broken(Rover):
    def __init__(self, agent, shape):
        raise OSError("no battery")

class Deaf:
    def __init__(self, agent, shape):
        pass
"""


@pytest.fixture(scope="module", autouse=True)
def robots(tmp_path_factory):
    folder = tmp_path_factory.mktemp("robots")
    shutil.copy(EXAMPLES / "rover.py", folder)
    (folder / "robots.py").write_text(ROBOTS)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield


def test_the_example_finds_its_beacon_and_reports_no_truth(capfd):
    result = beliefgate.run(EXAMPLES / "rover.toml")
    assert result.peaks == [[4, 4]] * 3
    assert min(result.confidence) > 0.99
    assert result.platform_failures > 0
    assert not {"quality", "surprise_bits", "found_step"} & set(result)
    assert capfd.readouterr().err.count("motors off") == 3
    assert result.digest == beliefgate.run(EXAMPLES / "rover.toml", in_process=True).digest


def test_a_slow_robot_misses_steps_but_still_serves_its_radio(eventually):
    """A move takes two and a half steps."""
    scenario = SMALL | {"platform": "robots:Slow", "steps": 5000, "step_seconds": 0.1, "link.mean_gap": 2}
    with beliefgate.Session(scenario | {"search.policy": "arith"}, realtime=True) as session:

        def has_moved_and_merged():
            session.advance_to(session.step + 1)
            merges = [session.agent(agent).merges for agent in range(3)]
            return min(merges) > 0 and (session.history.trail["cell"] >= 0).sum(axis=1).min() >= 4

        eventually(has_moved_and_merged)
        result = session.stop()
    assert (result.paths[..., 0] >= 0).sum(axis=1).max() <= 2 + result.steps / 2.5
    assert result.overrun_steps > 0


@pytest.mark.parametrize("robot", ["Blind", "Vague", "Hung", "Quitter", "Cancelled"])
def test_a_failed_look_is_counted_and_teaches_nothing(robot, monkeypatch):
    monkeypatch.setattr(platform, "TIMEOUT_SECONDS", 0.3 if robot == "Hung" else 60)
    scenario = SMALL | {"platform": f"robots:{robot}", "agents": 1}
    one, three = (beliefgate.run(scenario | {"steps": steps}, in_process=True) for steps in (1, 3))
    assert (one.platform_failures, three.platform_failures) == (1, 3)
    np.testing.assert_array_equal(one.beliefs[0], three.beliefs[0])


def test_failures_in_process_stay_out_of_the_json(cli, tmp_path):
    for name in ("rover.py", "robots.py"):
        shutil.copy(name, tmp_path)
    values = SMALL | {"platform": "robots:Blind", "agents": 1, "steps": 2}
    done = cli("run", "--in-process", "--json", *(f"--set={key}={value}" for key, value in values.items()))
    assert json.loads(done.stdout)["platform_failures"] == done.stderr.count("no camera") == 2


def test_a_robot_off_the_grid_takes_no_step():
    result = beliefgate.run(SMALL | {"platform": "robots:Lost", "steps": 5}, in_process=True)
    assert result.platform_failures == 15
    assert (result.paths == -1).all()


@pytest.mark.parametrize(
    ("robot", "error", "message"),
    [
        ("Broken", beliefgate.RunError, "did not start: OSError: no battery"),
        ("Deaf", beliefgate.InputError, "lacks position, move, look"),
        ("Absent", beliefgate.InputError, "cannot load robots:Absent"),
        ("made", beliefgate.InputError, "should name a class, not a Rover object"),
    ],
)
def test_a_robot_that_cannot_start_is_named(robot, error, message):
    with pytest.raises(error, match=message):
        beliefgate.run(SMALL | {"platform": f"robots:{robot}"}, in_process=True)


def test_a_search_on_a_platform_must_say_where_to_look(tmp_path):
    scenario = {"platform": "rover:Rover", "world.size": 12, "steps": 2}
    with pytest.raises(beliefgate.InputError, match=r"world\.last_seen.*world\.prior"):
        beliefgate.run(scenario, in_process=True)
    np.save(tmp_path / "flat.npy", np.ones((12, 12)))
    assert beliefgate.run(scenario | {"world.prior": tmp_path / "flat.npy"}, in_process=True).steps == 2
