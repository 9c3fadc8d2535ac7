import json

import polars as pl
import psutil
import pytest

import beliefgate
from beliefgate import InputError
from beliefgate.process_team import Venue
from beliefgate.running import conduct


def gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_row_is_the_summary_of_its_run_as_real_processes(tmp_path, nursery):
    axes = {"search.policy": ["eg-tdp", "silent"], "link.netem": ["", "loss 30%"], "world.size": [[8, 12]]}
    scenario = {"seed": 5, "steps": 200, "sweep": {"trials": 2, "axes": axes}}
    sweep = beliefgate.sweep(scenario, out=tmp_path, workers=2)
    rows = pl.read_parquet(tmp_path / "trials.parquet")
    assert rows.equals(sweep.trials)
    assert rows["trial"].to_list() == list(range(8))
    assert rows.group_by("search.policy", "link.netem").agg("seed")["seed"].to_list() == [[5, 6]] * 4
    assert (rows["dropped.loss"] > 0).to_list() == [False, True, False, False] * 2
    for row in rows.filter(seed=6).iter_rows(named=True):
        scenario = beliefgate.load_scenario({"steps": 200}, {key: row[key] for key in [*axes, "seed"]})
        assert scenario == sweep.scenario_of(row["trial"])
        again = conduct(scenario, venue=Venue(local=nursery))
        for key in ("digest", "radio_bytes", "quality", "found_step", "merges", "radio_bytes_by_agent"):
            assert row[key] == again[key]


def test_a_killed_sweep_takes_its_workers_along_and_resumes(bench, start_cli, cli, eventually, clean_rows):
    (bench.folder / "hold").touch()
    first = start_cli(*bench.SWEEP, "--workers", 2)
    eventually(lambda: len(bench.held()) == 2 and len(bench.journalled()) == 6)
    with pytest.raises(InputError, match="another sweep or run is using"):
        beliefgate.sweep("small.toml", out="out")
    first.kill()
    first.wait()
    eventually(lambda: all(map(gone, bench.held())))
    assert beliefgate.load_sweep("out").trials.equals(clean_rows.head(6))

    with (bench.folder / "out" / "journal.jsonl").open("a") as journal:
        journal.write('{"trial":6,"mission":"sea')
    (bench.folder / "hold").unlink()
    (bench.folder / "calls").unlink()
    second = cli(*bench.SWEEP, "--workers", 1)
    assert second.returncode == 0, second.stderr
    assert json.loads(second.stdout)["resumed"] == 6
    assert bench.trials_begun() == bench.TRIALS - 6
    assert pl.read_parquet("out/trials.parquet").equals(clean_rows)

    assert beliefgate.sweep("small.toml", out="out").trials.equals(clean_rows)
    assert bench.trials_begun() == bench.TRIALS - 6


def test_failing_trials_are_reported_and_tried_again(bench, cli, clean_rows):
    (bench.folder / "raise").touch()
    failed = cli(*bench.SWEEP, "--workers", 1)
    assert failed.returncode == 1
    assert (
        "trial 6 (world.size=9, world.target=stationary, seed=1) failed: ZeroDivisionError" in failed.stderr
    )
    assert "4 of 16 trials failed" in failed.stderr
    rows = pl.read_parquet("out/trials.parquet")
    assert rows.filter(pl.col("error").is_not_null())["world.size"].to_list() == [9] * 4
    assert rows.drop_nulls("digest").equals(clean_rows.filter(pl.col("world.size") < 9))

    (bench.folder / "raise").unlink()
    (bench.folder / "calls").unlink()
    assert beliefgate.sweep("small.toml", out="out", workers=1).trials.equals(clean_rows)
    assert bench.trials_begun() == 4


def test_a_trial_that_kills_its_worker_fails_alone(bench):
    (bench.folder / "crash").touch()
    values = {"sweep.trials": 1, "world.target": "random", "sweep.axes.world.size": [9, 8]}
    sweep = beliefgate.sweep("small.toml", values, out="out", workers=1)
    assert sweep.failures == {0: "its worker exited with status 7"}
    assert sweep.trials["digest"].is_null().to_list() == [True, False]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"workers": 0}, "from 1 to"),
        ({"workers": 1, "scheduler": "x"}, "not both"),
        ({"scheduler": "foo://127.0.0.1:1"}, "cannot reach"),
    ],
)
def test_bad_options_leave_no_folder(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        beliefgate.sweep(out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
