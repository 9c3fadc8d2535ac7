"""The user's own policy, gate, fusion rule and planner."""

import json
import shutil
from pathlib import Path

import polars
import pytest

import beliefgate
from agent.plugins import load
from beliefgate.process_team import Venue
from deploy.local import LocalCrew

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = {"world.size": 12, "steps": 150, "link.mean_gap": 5}
PARTS = {
    "search.gate": "own_parts:majority_gate",
    "search.fusion": "own_parts:surest_map",
    "search.planner": "own_parts:towards_peak",
    "search.policy": "own_parts:follow_the_surest",
}


@pytest.fixture(scope="module")
def local():
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(EXAMPLES)
        with LocalCrew() as crew:
            yield crew


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, text: (tmp_path / name).write_text(text)


@pytest.mark.parametrize("key", PARTS)
def test_each_example_changes_the_run_and_both_drivers_agree(key, local, monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    base = SMALL | {"search.policy": "vw-kl-r"}
    with beliefgate.Session(base | {key: PARTS[key]}, venue=Venue(local=local)) as session:
        result = session.finish()
    assert result.merges > 0
    assert result.digest == beliefgate.run(base | {key: PARTS[key]}, in_process=True).digest
    assert result.digest != beliefgate.run(base, in_process=True).digest


def test_compare_gives_an_own_policy_a_row_and_an_ungated_twin(monkeypatch):
    monkeypatch.chdir(EXAMPLES)
    name = PARTS["search.policy"]
    table = beliefgate.compare(SMALL, policies=[name], seeds=2, in_process=True)
    assert list(table.rows) == [f"{name}, no gate", name, "silent"]
    assert 0 < table.rows[name]["radio_bytes"].value < table.rows[f"{name}, no gate"]["radio_bytes"].value


def test_the_example_sweep_runs_an_own_policy_in_its_workers(cli, tmp_path, monkeypatch):
    for name in ("own_parts.py", "own_parts.toml"):
        shutil.copy(EXAMPLES / name, tmp_path)
    done = cli("sweep", "own_parts.toml", "--out", "parts")
    assert done.returncode == 0, done.stderr
    trials = polars.read_parquet(tmp_path / "parts/trials.parquet")
    own = trials.filter(polars.col("search.policy") == PARTS["search.policy"])
    monkeypatch.chdir(tmp_path)
    values = {"seed": own["seed"][0], "search.policy": PARTS["search.policy"]}
    assert (len(own), own["digest"][0]) == (
        4,
        beliefgate.run("own_parts.toml", values, in_process=True).digest,
    )


def test_a_file_called_agent_py_is_the_users_own(write, cli):
    write("agent.py", "def shut(ratios, threshold):\n    return False\n")
    settings = [f"--set={key}={value}" for key, value in (SMALL | {"search.gate": "agent:shut"}).items()]
    summary = json.loads(cli("run", "--json", *settings).stdout)
    assert (summary["merges"], summary["contacts"] > 0) == (0, True)


@pytest.mark.parametrize(
    ("key", "code", "message"),
    [
        ("gate", "", "cannot load mine:part: AttributeError"),
        ("gate", "def part(:", "cannot load mine:part: SyntaxError"),
        ("gate", "import sys; sys.exit(3)", "cannot load mine:part: SystemExit"),
        ("gate", "part = 3", "not a function"),
        ("policy", "part = print", "not a beliefgate.Policy"),
        ("fusion", "part = lambda beliefs, visits: beliefs", "returned the shape"),
        ("fusion", "part = lambda beliefs, visits: -beliefs[0]", "negative"),
        ("planner", "part = lambda belief, cell, options: (-5, 0)", "not among its options"),
    ],
)
def test_bad_code_is_named(write, key, code, message):
    write("mine.py", code)
    with pytest.raises(beliefgate.InputError, match=message):
        beliefgate.run(SMALL | {"search.policy": "vw-kl", f"search.{key}": "mine:part"}, in_process=True)


def test_a_files_name_is_told_from_a_modules(write):
    write("mine.py", "part = print")
    with pytest.raises(beliefgate.InputError, match=r"without \.py, as mine:part"):
        load("mine.py:part")


def test_an_error_in_an_agents_process_is_named_by_its_type(write):
    write("mine.py", "def part(ratios, threshold):\n    return {}[0]\n")
    with pytest.raises(beliefgate.RunError, match=r"agent \d failed: KeyError: 0"):
        beliefgate.run(SMALL | {"search.gate": "mine:part"})


def test_a_module_is_loaded_once_however_it_is_reached(write):
    write("first_of_two.py", "import second_of_two\nmark = second_of_two.mark\n")
    write("second_of_two.py", "mark = object()\n")
    assert load("second_of_two:mark") is load("first_of_two:mark")


def test_an_agent_loads_nothing_on_the_brokers_word(local, monkeypatch):
    class Wary:
        def start_agent(self, agent, orders):
            local.start_agent(agent, orders | {"allowed": []})

        def __getattr__(self, name):
            return getattr(local, name)

    monkeypatch.chdir(EXAMPLES)
    with pytest.raises(beliefgate.InputError, match="--allow own_parts:majority_gate"):
        beliefgate.Session(
            SMALL | {"search.gate": PARTS["search.gate"]}, venue=Venue(local=local, crew=Wary())
        )
