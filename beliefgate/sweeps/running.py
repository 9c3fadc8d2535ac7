"""Runs a sweep from wherever it had got to."""

import contextlib
import json
import os
from collections.abc import Callable, Mapping
from itertools import compress
from pathlib import Path
from typing import Any

from beliefgate.extras import require
from beliefgate.reports import chapters
from beliefgate.scenario_file import ScenarioLike
from beliefgate.sweeps import cluster
from beliefgate.sweeps.folder import Sweep
from beliefgate.sweeps.journal import Journal
from beliefgate.sweeps.plan import make_plan
from beliefgate.sweeps.workers import run_here, usable_cores
from netem.inputs import InputError

MAX_WORKERS_PER_CORE = 8


def sweep(
    scenario: ScenarioLike = None,
    values: Mapping[str, Any] | None = None,
    *,
    out: str | os.PathLike[str],
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    on_failure: Callable[[str], None] = lambda message: None,
) -> Sweep:
    """Runs `sweep.trials` trials of every combination of `sweep.axes`, and keeps them in the folder `out`.

    It uses `workers` processes, by default one for each core, or the Dask cluster whose `scheduler` has that address.
    Called again, it runs only the trials that are missing or failed. A trial that fails raises nothing: see
    `failures` in the result.
    """
    require("polars", "sweep")
    if workers is not None and scheduler is not None:
        raise InputError("a Dask cluster has its own workers: give --workers or --scheduler, not both")
    most = MAX_WORKERS_PER_CORE * usable_cores()
    if workers is not None and not 1 <= workers <= most:
        raise InputError(f"workers must be from 1 to {most} on this machine, not {workers}")
    plan = make_plan(scenario, values)
    chapters.check(plan.scenario)
    files, text = plan.check(), json.dumps(plan.scenario.given())
    with contextlib.ExitStack() as stack:
        client = None if scheduler is None else stack.enter_context(cluster.connected(scheduler))
        journal = stack.enter_context(contextlib.closing(Journal(Path(out), plan, files)))
        left = journal.to_do()
        trials, count = compress(range(plan.trials), left), left.count(1)
        progress(plan.trials - count, plan.trials)
        if client is None:
            rows = run_here(text, trials, count, workers or usable_cores())
        else:
            rows = cluster.run_on_cluster(client, text, files, trials, count)
        with contextlib.closing(rows):
            for done, row in enumerate(rows, plan.trials - count + 1):
                journal.add(row)
                if "error" in (outcome := json.loads(row)):
                    trial, reason = outcome["trial"], outcome["error"]
                    where = ", ".join(filter(None, (plan.describe(trial), f"seed={plan.seed(trial)}")))
                    on_failure(f"trial {trial} ({where}) failed: {reason}")
                progress(done, plan.trials)
        return journal.finish()
