"""Many chaos runs, up to the first that fails."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from beliefgate.chaos.cases import Case
from beliefgate.chaos.invariants import Violation
from beliefgate.chaos.shrink import shrink
from beliefgate.chaos.trial import run_trial
from beliefgate.scenario_file import load_scenario
from deploy.local import LocalCrew

TIMEOUT_SECONDS = 300.0  # room for a first run to compile its kernels on a slow machine


class Outcome(NamedTuple):
    totals: Counter[str]  # of the runs that passed, "runs" among them
    violation: Violation | None = None
    case: Case | None = None  # a small one with that violation


def run_campaign(
    cases: Iterable[Case],
    *,
    processes: bool = False,
    timeout_seconds: float = TIMEOUT_SECONDS,
    on_progress: Callable[[int], object] = int,
) -> Outcome:
    """It must run in the main thread, where an alarm can end a run that hangs."""
    totals: Counter[str] = Counter()
    with LocalCrew() if processes else contextlib.nullcontext() as crew:
        trial = partial(run_trial, crew=crew, timeout_seconds=timeout_seconds)
        for case in cases:
            try:
                totals.update(trial(load_scenario(None, case)), runs=1)
            except Violation as violation:
                smallest, last = shrink(case, violation, trial)
                return Outcome(totals, last, smallest)
            on_progress(totals["runs"])
    return Outcome(totals)
