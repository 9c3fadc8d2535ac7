"""The survey as users meet it: its scenario keys, its field file, and what a run prints."""

import json
import re
import signal

import numpy as np
import pytest

import beliefgate
from beliefgate.process_team import Venue
from beliefgate.running import conduct

SMALL = {"world.size": 4, "agents": 3, "steps": 3000}
MEANS = np.array([[0.9, 0.1, 0.1], [0.1, 0.1, 0.8]])


def test_the_mission_alone_is_a_survey_that_finishes():
    result = beliefgate.run({"mission": "survey"}, in_process=True)
    assert (result.brief.shape, result.kept, result.rejected, result.mislabelled) == ((10, 10), 10, 90, 0)
    assert result.priority_step < result.finish_step == result.steps
    assert result.scenario.given() == {"mission": "survey"}
    assert beliefgate.load_scenario().world.size == (100, 100)


def test_cost_is_distance_and_looks():
    result = beliefgate.run("survey", SMALL | {"survey.look_cost": 0.5}, in_process=True)
    assert result.distance == abs(np.diff(result.paths, axis=1)).sum()
    assert result.cost == result.distance + 0.5 * (result.history.trail["look"] <= 1).sum()


def test_a_run_out_of_steps_says_what_is_left():
    result = beliefgate.run("survey", SMALL | {"steps": 100, "survey.bandit_share": 0.0}, in_process=True)
    assert result.finish_step is None
    assert 0 < result.unlabelled == (result.beliefs[0] == 0).sum() < 16
    assert result.unlabelled_cells == np.argwhere(result.beliefs[0] == 0).tolist()


@pytest.mark.parametrize("link", [{}, {"link.mean_gap": 10, "link.netem": "loss 20%"}])
def test_processes_give_the_in_process_result(nursery, link):
    faults = [{"at": 50, "do": "kill", "agents": [1]}, {"at": 80, "do": "restart", "agents": [1]}]
    scenario = beliefgate.load_scenario("survey", SMALL | link | {"faults": faults})
    alone, real = conduct(scenario, in_process=True), conduct(scenario, venue=Venue(local=nursery))
    assert alone.finish_step
    assert alone.summary.items() <= real.summary.items()


def test_the_field_may_be_a_csv_or_npy_file_beside_the_scenario(tmp_path):
    np.save(tmp_path / "means.npy", MEANS)
    np.savetxt(tmp_path / "means.csv", MEANS, delimiter=",")
    for name in ("means.npy", "means.csv"):
        (tmp_path / "mine.toml").write_text(f'mission = "survey"\n[survey]\nfield = "{name}"')
        assert beliefgate.run(tmp_path / "mine.toml", in_process=True).kept_cells == [[0, 0], [1, 2]]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"survey.field": "percent.npy"}, r"cell \[0, 0\] is 90, but a mean lies from 0 to 1"),
        ({"survey.field": "means.npy", "world.size": 5}, "its shape is 2×3"),
        ({"survey.field": "absent.npy"}, "survey.field"),
        ({"survey.threshold": 0.95, "survey.tolerance": 0.1}, "must lie between 0 and 1"),
        ({"survey.bound": "Paper"}, "'mixture' or 'paper'"),
        ({"survey.error_rate": 1}, "less than 1"),
        ({"survey.interesting": 101}, "the field has 100 cells"),
        ({"world.size": 2}, "too few for 5 agents"),
        ({"world.size": 2000, "agents": 20}, "past a survey's limit"),
        ({"world.prior": "means.npy"}, "is for a search"),
        ({"agents": 1, "world.starts": [[10, 0]]}, "outside the 10×10 grid"),
        ({"agents": 2, "world.starts": [[1, 2], [1, 2]]}, "has a cell twice"),
    ],
)
def test_bad_input_is_named(tmp_path, monkeypatch, values, message):
    monkeypatch.chdir(tmp_path)
    np.save("means.npy", MEANS)
    np.save("percent.npy", 100 * MEANS)
    with pytest.raises(beliefgate.InputError, match=message):
        beliefgate.run("survey", values, in_process=True)


@pytest.mark.parametrize(("second", "pooling"), [([0, 1], False), ([0, 0], True)])
def test_given_starts_need_no_spare_cell(second, pooling):
    values = {"agents": 2, "world.size": [1, 2], "world.starts": [[0, 0], second], "survey.pooling": pooling}
    result = beliefgate.run("survey", values | {"survey.interesting": 1}, in_process=True)
    assert result.paths[:, 0].tolist() == values["world.starts"]
    assert (result.kept, result.rejected) == (1, 1)


def test_labels_are_printed_as_they_come_and_survive_an_interruption(start_cli, tmp_path):
    np.save(tmp_path / "means.npy", [[0.95, 0.5], [0.05, 0.5]])  # the cells at the threshold take for ever
    settings = ("survey.field=means.npy", "agents=2", "steps=2_000_000", "survey.bandit_share=0")
    process = start_cli(
        "run",
        "survey",
        "--json",
        *(f"--set={setting}" for setting in settings),
        "--set=world.starts=[[0,0],[1,0]]",
    )
    labels = (line for line in process.stderr if re.match(r"step \d+: ", line))
    assert {re.split(r": |, \d left", next(labels))[1] for _ in range(2)} == {"keep (0, 0)", "reject (1, 0)"}
    process.send_signal(signal.SIGINT)
    summary = json.loads(process.communicate(timeout=120)[0])
    assert summary["interrupted"]
    assert (summary["kept_cells"], summary["rejected"], summary["unlabelled"]) == ([[0, 0]], 1, 2)
