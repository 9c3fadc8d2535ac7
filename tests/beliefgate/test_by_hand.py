"""Mistakes in starting a team by hand are named, and can be put right."""

import json


def test_a_wrong_id_a_missing_allow_and_a_robot_with_no_prior_do_not_cost_the_run(
    cli, start_cli, free_port, tmp_path
):
    (tmp_path / "mine.py").write_text("def gate(ratios, threshold):\n    return True\n")
    address = f"127.0.0.1:{free_port()}"
    settings = ["agents=1", "steps=20", "world.size=9", "search.gate=mine:gate"]
    words = [word for setting in settings for word in ("--set", setting)]
    broker = start_cli("broker", *words, "--listen", address, "--radio-port", free_port(), "--json")
    assert "Listening" in broker.stderr.readline()
    hint = broker.stderr.readline().partition(": beliefgate ")[2].replace("--id N", "--id 0").split()

    stranger = cli("agent", "--id", 1, "--broker", address)
    assert (stranger.returncode, "there is no key" in stranger.stderr) == (2, True)
    wary = cli("agent", "--id", 0, "--broker", address)
    assert (wary.returncode, "--allow mine:gate" in wary.stderr) == (2, True)
    robot = cli(*hint, "--platform", "mine:gate")
    assert (robot.returncode, "world.last_seen" in robot.stderr) == (2, True)
    assert cli(*hint).returncode == 0
    assert json.loads(broker.communicate(timeout=60)[0])["steps"] == 20


def test_a_simulated_agent_cannot_join_a_team_of_robots(cli, start_cli, free_port):
    address = f"127.0.0.1:{free_port()}"
    robots = "--set=platform=rover:Rover", "--set=world.last_seen=[5,5]"
    broker = start_cli("broker", *robots, "--listen", address, "--radio-port", free_port())
    assert "Listening" in broker.stderr.readline()
    assert "--platform rover:Rover" in broker.stderr.readline()
    simulated = cli("agent", "--id", 0, "--broker", address)
    assert (simulated.returncode, "start the agent with --platform" in simulated.stderr) == (2, True)
