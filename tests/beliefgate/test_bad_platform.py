"""Only the agents load a platform, and what they find wrong with it is still bad input."""

import pytest

import beliefgate
from beliefgate.process_team import Venue
from beliefgate.running import conduct


@pytest.mark.parametrize("realtime", [False, True])
def test_a_platform_that_agent_processes_cannot_load_is_bad_input(nursery, realtime):
    scenario = {"platform": "no_such_robot:Rover", "world.size": 9, "world.last_seen": [4, 4], "steps": 2}
    with pytest.raises(beliefgate.InputError, match=r"^cannot load no_such_robot:Rover"):
        conduct(scenario, realtime=realtime, venue=Venue(local=nursery))
    assert nursery.bad_input() is None, "the next run starts afresh"


def test_on_the_wall_clock_it_is_said_once(cli):
    done = cli("run", "--realtime", "--set=platform=no_such_robot:Rover", "--set=world.last_seen=[4,4]")
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1), done.stderr
