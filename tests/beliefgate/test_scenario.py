"""Scenario files, `--set`, and what bad input is told."""

import json
import re
import socket
from pathlib import Path

import numpy as np
import pytest

import beliefgate
from beliefgate.dotted import dotted_keys
from beliefgate.scenario import Scenario
from beliefgate.scenario_file import parse_settings

FILE = 'steps = 50\n\n[world]\nsize = [12, 9]\n\n[link]\nnetem = "loss 10%"\n'


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("search.treshold=0.5", "unknown key 'search.treshold'; did you mean 'search.threshold'"),
        ("mean_gap=5", "did you mean 'link.mean_gap'"),
        ("link.loss=20", 'did you mean .link.netem = "loss 20%"'),
        ("world.size=20x20", "one whole number, or .rows, cols."),
        ("Steps=5", "did you mean 'steps'"),
        ("wrld.size=5", "did you mean 'world.size'"),
        ("search.policy=eg-tpd", "did you mean 'eg-tdp'"),
        ("world.target=fast", "world.target: should be 'stationary', 'random'"),
        ("sensor.false_positive=1.5", "sensor.false_positive.*less than 1, not 1.5"),
        ("sensor.false_positive=0.9", "add up to at most 1"),
        ("sensor.false_negative=[0.1, 0.2]", "2 rates for 3 agents"),
        ("search.threshold=nan", "search.threshold"),
        ("steps=true", "steps: should be an integer"),
        ("steps=1e99", "steps: should be an integer"),
        ("agents=0", "agents: should be greater than or equal to 1"),
        ("agents=251", "agents: should be less than or equal to 250"),
        ("world.size=5000", "past the limit of 4,194,304 cells"),
        ("world.size=1", "open cell"),
        ("world=5", "world: should be a table"),
        ("link.netem=loss", "link.netem"),
        ("world.size=[a]", "is not TOML"),
        ("steps", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_refused_in_one_line_that_names_it(setting, message):
    with pytest.raises(beliefgate.InputError, match=message) as refusal:
        beliefgate.load_scenario(None, parse_settings([setting])).brief()
    assert "\n" not in str(refusal.value)


def test_a_team_whose_maps_would_not_fit_in_memory_is_refused():
    with pytest.raises(beliefgate.InputError, match="agents² × cells"):
        beliefgate.run({"agents": 200, "world.size": 1000})


@pytest.mark.parametrize("saved", [FILE, "\ufeff" + FILE, FILE.replace("\n", "\r\n"), f"\n\n{FILE}\n\n"])
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "mine.toml").write_bytes(saved.encode())
    expected = beliefgate.load_scenario({"steps": 50, "world": {"size": [12, 9]}, "link.netem": "loss 10%"})
    assert beliefgate.load_scenario(tmp_path / "mine.toml") == expected


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"steps = ", "as TOML"),
        (FILE.encode("utf-16"), "UTF-8"),
        (b"a = " + b"[" * 9999, "nested"),
        (b" " * 5_000_000, "limit"),
    ],
    ids=["broken", "utf-16", "deep", "huge"],
)
def test_an_unreadable_file_is_named(tmp_path, content, message):
    (tmp_path / "mine.toml").write_bytes(content)
    with pytest.raises(beliefgate.InputError, match=f"mine.toml.*{message}"):
        beliefgate.load_scenario(tmp_path / "mine.toml")


def test_paths_are_relative_to_the_file_or_else_to_the_working_directory(tmp_path):
    (tmp_path / "mine.toml").write_text('world.prior = "a.npy"\nsweep.axes.link.trace = ["b.txt"]')
    scenario = beliefgate.load_scenario(tmp_path / "mine.toml", {"world.track": "c.csv"})
    assert (scenario.world.prior, scenario.world.track) == (tmp_path / "a.npy", Path.cwd() / "c.csv")
    assert scenario.sweep.axes == {"link.trace": [str(tmp_path / "b.txt")]}


def test_values_add_to_a_files_tables_and_may_be_numpys(tmp_path):
    (tmp_path / "mine.toml").write_text(f'"search.horizon" = 2\n{FILE}')
    scenario = beliefgate.load_scenario(
        tmp_path / "mine.toml", {"link": {"mean_gap": 5}, "seed": np.int64(3)}
    )
    assert (scenario.link.netem, scenario.link.mean_gap, scenario.seed) == ("loss 10%", 5, 3)
    assert scenario.search.horizon == 2


def test_set_takes_toml_or_a_bare_word():
    texts = [
        "steps=5",
        "world.size=[3, 4]",
        "search.policy=arith",
        "link.netem=loss 5%",
        'search.codec="zlib"',
    ]
    assert list(parse_settings(texts).values()) == [5, [3, 4], "arith", "loss 5%", "zlib"]


def test_the_command_prints_one_json_object(cli, tmp_path):
    (tmp_path / "mine.toml").write_text(FILE)
    done = cli("run", "mine.toml", "--set", "seed=4", "--json")
    assert (done.returncode, json.loads(done.stdout)["seed"]) == (0, 4)
    assert json.loads(done.stdout)["control_bytes"] > 0


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", "--set", "agnets=4"], "did you mean 'agents'"),
        (["run", "missing.toml"], "no scenario file missing.toml"),
        (["run", "."], "cannot read"),
        (["run", "--in-process", "--realtime"], "real processes"),
        (["run", "--fast"], "No such option"),
        (["compare", "--seeds", "0"], "seeds must be"),
        (["agent", "--id", "0", "--broker", "a:b"], "HOST:PORT"),
    ],
)
def test_the_command_gives_bad_input_one_line_and_status_2(cli, words, message):
    done = cli(*words)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_a_port_in_use_gets_one_line_and_status_2(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        done = cli("broker", "--listen", address)
    assert (done.returncode, done.stderr) == (
        2,
        f"beliefgate: cannot listen on {address}: address already in use\n",
    )


def test_every_key_is_in_the_docs():
    docs = "".join(path.read_text() for path in (Path(__file__).parents[2] / "docs").glob("*.md"))
    names = {key.rpartition(".")[2] for key in dotted_keys(Scenario)}
    assert not [name for name in names if not re.search(rf"[`.\[]{name}\b", docs)]
