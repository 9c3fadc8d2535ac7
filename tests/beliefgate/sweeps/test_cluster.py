import contextlib
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import psutil
import pytest
from distributed import Client

import beliefgate
from beliefgate import InputError
from beliefgate.sweeps.cluster import Job, run_batch
from broker.hub import RunError
from broker.version import VERSION

DASK = [sys.executable, "-m", "dask"]
PRIVATE = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path_factory, eventually):
    """A real scheduler and two workers on loopback, which run in another folder than the sweep. Gives its address."""
    folder = tmp_path_factory.mktemp("dask")
    with contextlib.ExitStack() as stack:

        def start(*words):
            command = [*DASK, *words, *PRIVATE, "--scheduler-file", "scheduler.json"]
            process = stack.enter_context(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)

        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(folder))
        eventually((folder / "scheduler.json").exists)
        with Client(
            scheduler_file=str(folder / "scheduler.json"), set_as_default=False, timeout=120
        ) as client:
            client.wait_for_workers(2, timeout=120)
            address = client.scheduler.address
        yield address


def test_a_cluster_gives_the_same_rows_though_a_worker_is_killed(
    bench, cluster, start_cli, eventually, clean_rows
):
    (bench.folder / "hold").touch()
    sweep = start_cli(*bench.SWEEP, "--scheduler", cluster)
    doomed = psutil.Process(eventually(bench.held)[0])
    assert "dask" in doomed.parent().cmdline()
    doomed.parent().kill()
    eventually(lambda: not doomed.is_running() or doomed.status() == psutil.STATUS_ZOMBIE)
    (bench.folder / "hold").unlink()
    output, errors = sweep.communicate(timeout=200)
    assert sweep.returncode == 0, errors
    assert json.loads(output)["failed"] == 0
    assert pl.read_parquet("out/trials.parquet").equals(clean_rows)
    others = set(map(int, (bench.folder / "calls").read_text().split())) - {doomed.pid}
    assert others
    eventually(lambda: not any(map(psutil.pid_exists, others)))


def test_the_wait_ends_when_the_last_worker_dies_midway(bench, cluster, eventually, monkeypatch):
    monkeypatch.setattr("beliefgate.sweeps.cluster._WAIT_FOR_WORKERS_SECONDS", 0)
    (bench.folder / "hold").touch()
    with ThreadPoolExecutor() as pool:
        killed = pool.submit(eventually, lambda: len(bench.held()) == 2)
        killed.add_done_callback(lambda _: [psutil.Process(pid).parent().kill() for pid in bench.held()])
        with pytest.raises(RunError, match="has had no worker"):
            beliefgate.sweep("small.toml", {"world.size": 9}, out="out", scheduler=cluster)
    assert killed.result()


@pytest.mark.parametrize(
    ("version", "files", "cause"), [("0", {}, "has beliefgate"), (VERSION, {__file__: "0"}, "needs the same")]
)
def test_a_worker_with_other_code_or_files_declines(version, files, cause):
    with pytest.raises(InputError, match=cause):
        run_batch(Job("name", version, "{}", ".", files), (0,))
