import json

import pytest

import beliefgate

SMALL = {"world.size": 25, "steps": 150, "link.mean_gap": 5}


def test_rows_share_seeds_and_the_gates_saving_is_against_its_twin():
    table = beliefgate.compare(
        SMALL, policies=["eg-kl", "vw-kl-r"], seeds=3, targets=["stationary", "corner"], in_process=True
    )
    assert list(table.rows) == ["eg-kl, no gate", "eg-kl", "vw-kl-r", "silent"]
    assert len({tuple((run["seed"], run["contacts"]) for run in runs) for runs in table.runs.values()}) == 1
    spent = {name: sum(run["radio_bytes"] for run in runs) for name, runs in table.runs.items()}
    saving = table.rows["eg-kl"]["gate_saving"]
    assert saving.low < saving.value == pytest.approx(1 - spent["eg-kl"] / spent["vw-kl-r"])
    assert spent["silent"] == 0
    assert table.rows["vw-kl-r"]["gate_saving"] is None


def test_a_team_that_never_knows_counts_as_the_whole_run():
    table = beliefgate.compare({"steps": 2}, policies=["arith"], seeds=1, in_process=True)
    assert table.rows["arith"]["team_knows_step"] == (2, None, None)
    assert table.rows["arith"]["found_step"] is None


def test_the_scenarios_own_policy_gets_a_row():
    table = beliefgate.compare(SMALL | {"search.policy": "geom", "steps": 10}, seeds=1, in_process=True)
    assert table.runs["geom"][0]["policy"] == "geom"


def test_the_command_runs_real_processes_and_ends_with_a_table_that_fits_a_terminal(cli):
    words = ["compare", "--seeds=2", "--set=world.size=25", "--set=steps=40", "--set=link.mean_gap=5"]
    text = cli(*words).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert text.rstrip().endswith("─")
    assert all(word in text for word in ("silent", "eg-tdp", "no gate", "2 seeds", "±", "socket"))
    figures = json.loads(cli(*words, "--policy", "arith,search.codec=zlib", "--json").stdout)["rows"]
    row = figures["arith,search.codec=zlib"]
    assert row["socket_bytes"]["value"] > 3 * row["radio_bytes"]["value"] > 0


@pytest.mark.parametrize(
    "words", [["run"], ["compare", "--seeds=1", "--policy=arith", "--policy=arith,search.codec=delta"]]
)
def test_a_radio_too_slow_for_any_map_is_pointed_out(cli, words):
    values = {"steps": 60, "link.radio": "lora-sf7", "link.window_seconds": 5.0, "search.policy": "arith"}
    done = cli(*words, "--in-process", *(f"--set={key}={value}" for key, value in values.items()))
    (warning,) = [line for line in done.stderr.splitlines() if line.startswith("beliefgate:")]
    assert "no map arrived whole" in warning and "delta:" not in warning


def test_a_row_cannot_change_what_all_rows_share():
    with pytest.raises(beliefgate.InputError, match="all rows share seed"):
        beliefgate.compare(policies="arith,seed=77")


def test_more_targets_on_the_same_seeds_do_not_count_as_more_seeds():
    def found(targets):
        values = {"world.size": 4, "steps": 150}
        table = beliefgate.compare(values, policies="arith", seeds=2, targets=targets, in_process=True)
        return table.rows["arith"]

    assert found("stationary")["found_share"] == found(["stationary", "random", "stationary"])["found_share"]
