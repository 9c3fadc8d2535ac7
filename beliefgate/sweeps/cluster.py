"""Runs trials on an existing Dask cluster.

Each thread of a Dask worker hands its batches to a `Worker` process of its own. So threads run in parallel, a
user's code is found in the sweep's working directory, and a trial that crashes leaves the cluster standing.
"""

import contextlib
import logging
import threading
import time
import uuid
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import structlog

from beliefgate.extras import require
from beliefgate.sweeps.fingerprints import changed_files
from beliefgate.sweeps.workers import Rows, Worker, failure_row
from broker.hub import RunError
from broker.version import VERSION
from netem.inputs import InputError

_CONNECT_SECONDS = 10
_WAIT_FOR_WORKERS_SECONDS = 600
_BATCH_SECONDS = 0.25  # long beside the scheduler's work on a task, and little to redo after a kill
_POLL_SECONDS = 0.02
_MAX_BATCH = 200
_BATCHES_AHEAD = 3  # for each thread
_IDLE_SECONDS = 10  # after which the processes of a sweep that was killed leave by themselves


class Job(NamedTuple):
    name: str
    version: str
    scenario: str
    folder: str
    files: dict[str, str]


_workers: dict[int, tuple[str, Worker]] = {}  # on a Dask worker: by thread, its job's name and its process


def _worker_for(job: Job) -> Worker:
    name, worker = _workers.pop(threading.get_ident(), ("", None))
    if worker is not None and name == job.name:
        return worker
    if worker is not None:
        worker.close()
    if job.version != VERSION:
        raise InputError(f"it has beliefgate {VERSION}, not {job.version}")
    if changed := changed_files(job.files):
        raise InputError(f"it needs the same {changed[0]} as this machine")
    return Worker(job.scenario, job.folder if Path(job.folder).is_dir() else None, _IDLE_SECONDS)


def run_batch(job: Job, trials: tuple[int, ...]) -> tuple[list[bytes], float]:
    """A Dask task. Returns the rows, and the seconds that they took."""
    began, worker, rows = time.monotonic(), _worker_for(job), []
    worker.give(trials)
    while worker.owed:
        rows += worker.receive()
    _workers[threading.get_ident()] = job.name, worker
    return rows, time.monotonic() - began


def release(job_name: str) -> None:
    for thread, (name, _) in list(_workers.items()):
        if name == job_name and (idle := _workers.pop(thread, None)):
            idle[1].close()


@contextlib.contextmanager
def connected(address: str) -> Iterator[Any]:
    """Gives a `distributed.Client`."""
    distributed, log = require("distributed", "cluster"), logging.getLogger("distributed.client")
    with contextlib.ExitStack() as stack:
        stack.callback(log.setLevel, log.level)
        log.setLevel(logging.CRITICAL)  # it logs tracebacks of what is reported here in a line
        try:
            distributed.comm.get_address_host_port(address)  # a client with a bad one hangs at exit
            client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        stack.callback(client.close)
        yield client


def _threads(client: Any) -> int:
    """Waits for at least one, since a cluster may still be scaling up."""
    deadline = time.monotonic() + _WAIT_FOR_WORKERS_SECONDS
    if not (threads := sum(client.nthreads().values())):
        structlog.get_logger().warning("waiting for the Dask cluster to have a worker")
    while not threads:
        if time.monotonic() > deadline:
            raise RunError(f"the Dask cluster has had no worker for {_WAIT_FOR_WORKERS_SECONDS} s")
        time.sleep(0.2)
        threads = sum(client.nthreads().values())
    return int(threads)


def _gather(client: Any, job: Job, trials: Iterator[int], count: int) -> Rows:
    distributed = require("distributed", "cluster")
    batches: dict[Any, tuple[int, ...]] = {}
    done = distributed.as_completed(loop=client.loop, with_results=True, raise_errors=False)
    trial_seconds, counted_at, room = _BATCH_SECONDS, 0.0, 0
    while count or batches:
        if time.monotonic() - counted_at > 2:
            counted_at, room = time.monotonic(), _BATCHES_AHEAD * _threads(client)
        while count and len(batches) < room:
            size = min(int(_BATCH_SECONDS / trial_seconds), _MAX_BATCH, count // room)
            batch = tuple(islice(trials, max(size, 1)))
            count -= len(batch)
            future = client.submit(run_batch, job, batch, key=f"trials-{job.name}-{batch[0]}")
            batches[future] = batch
            done.add(future)
        if not done.has_ready():  # to block on it would be for good if the last worker has died
            time.sleep(_POLL_SECONDS)
        for future, result in done.next_batch(block=False):
            batch = batches.pop(future)
            if future.status == "cancelled":
                raise ConnectionError("a task was cancelled")
            if future.status != "error":
                rows, seconds = result
                trial_seconds += (seconds / len(batch) - trial_seconds) / 4
                yield from rows
                continue
            _, error, _ = result
            if isinstance(error, distributed.KilledWorker):
                yield from (failure_row(trial, "its Dask worker died again and again") for trial in batch)
            else:
                raise RunError(f"a Dask worker cannot run this sweep: {error}")


def run_on_cluster(
    client: Any, scenario: str, files: dict[str, str], trials: Iterator[int], count: int
) -> Rows:
    job = Job(uuid.uuid4().hex, VERSION, scenario, str(Path.cwd()), files)
    try:
        yield from _gather(client, job, trials, count)
    except Exception as error:
        if isinstance(error, OSError) or client.status != "running":
            raise RunError("the Dask scheduler went away; the same command goes on from here") from error
        raise
    finally:
        if client.status == "running":
            with contextlib.suppress(Exception):  # or else they leave when they have been idle
                client.run(release, job.name, on_error="ignore", callback_timeout=_CONNECT_SECONDS)
