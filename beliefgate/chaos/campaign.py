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
from netem.inputs import InputError


class Outcome(NamedTuple):
    totals: Counter[str]  # of the runs that passed, "runs" among them
    violation: Violation | None = None
    case: Case | None = None  # a small one with that violation


def run_campaign(
    cases: Iterable[Case],
    *,
    timeout_seconds: float,
    processes: bool = False,
    on_progress: Callable[[int], object] = lambda runs: None,
) -> Outcome:
    """It must run in the main thread, where an alarm can end a run that hangs."""
    totals = Counter(runs=0)
    with LocalCrew() if processes else contextlib.nullcontext() as crew:
        trial = partial(run_trial, crew=crew, timeout_seconds=timeout_seconds)
        for case in cases:
            scenario = load_scenario(None, case)
            if scenario.platform is not None:
                raise InputError("chaos runs simulated agents only, and never a robot: leave platform out")
            try:
                totals.update(trial(scenario), runs=1)
            except Violation as violation:
                smallest, last = shrink(case, violation, trial)
                return Outcome(totals, last, smallest)
            on_progress(totals["runs"])
    return Outcome(totals)
