"""One chaos run: a scenario's steps and faults, then healing, with the invariants checked all along."""

import contextlib
import os
import signal
import traceback
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from beliefgate.chaos import evidence, healing, invariants, survey
from beliefgate.chaos.invariants import TOLERANCE, Violation, require
from beliefgate.process_team import Venue
from beliefgate.results.result import Result
from beliefgate.scenario import Scenario
from beliefgate.session import Session
from deploy.local import LocalCrew


class _Rules(NamedTuple):
    """The checks that depend on what the agents share."""

    find_stragglers: Callable[[Session, int], list[int]] | None  # None if nothing lost is ever made up for
    at_any_moment: tuple[Callable[[Session], None], ...]
    at_the_end: tuple[Callable[[Session], None], ...]


_SEARCH_RULES = {
    "maps": _Rules(healing.map_stragglers, (invariants.check_merges, invariants.check_beliefs), ()),
    "evidence": _Rules(evidence.stragglers, (invariants.check_beliefs,), (evidence.check_posteriors,)),
    "looks": _Rules(None, (invariants.check_beliefs,), ()),
    "nothing": _Rules(None, (invariants.check_beliefs,), ()),
}
_SURVEY_RULES = _Rules(survey.stragglers, (survey.check_labels,), (survey.check_counts, survey.check_truth))


def _rules(scenario: Scenario) -> _Rules:
    if scenario.mission == "survey":
        return _SURVEY_RULES
    return _SEARCH_RULES[scenario.search.resolve_policy().shares]


def run_trial(scenario: Scenario, crew: LocalCrew | None, timeout_seconds: float) -> Counter[str]:
    """Runs as processes if there is a crew. Returns counts of what happened, or raises `Violation`."""
    try:
        with _watchdog(timeout_seconds):
            result, totals = _inspected_run(scenario, crew)
            # The same run again doubles the cost, which is worth it for a quarter of those in-process.
            if crew is not None or scenario.seed % 4 == 0:
                _check_repeat(result)
    except Violation:
        raise
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        where = f"{Path(place.filename).name}:{place.lineno}"
        raise Violation("crash", f"{type(error).__name__} at {where}: {error}") from error
    merges = round(result.get("merges", 0) * scenario.agents)
    totals.update(contacts=result.contacts, merges=merges, radio_packets=result.radio_packets)
    return totals


@contextlib.contextmanager
def _watchdog(seconds: float) -> Iterator[None]:
    def bark(*_: object) -> None:
        raise Violation("hang", f"the run has not ended after {seconds:g} s")

    earlier = signal.signal(signal.SIGALRM, bark)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, earlier)


def _inspected_run(scenario: Scenario, crew: LocalCrew | None) -> tuple[Result, Counter[str]]:
    """The faults are injected one by one, so that there is a moment to look between any two."""
    rules, (calm_steps, promised) = _rules(scenario), healing.plan_calm(scenario)
    longer = scenario.model_copy(update={"steps": scenario.steps + calm_steps, "faults": ()})
    find_stragglers = rules.find_stragglers if promised else None
    venue = Venue(local=crew) if crew else None
    pids: set[int | None] = set()
    with Session(longer, in_process=crew is None, audit=True, venue=venue) as session:
        for fault in scenario.ordered_faults():
            if session.step < fault.at - 1:
                session.advance_to(fault.at - 1)
                _check_moment(session)
            if session.team.done:
                break
            pids.update(crew.pids.values() if crew else ())
            _inject(session, fault.model_dump(exclude={"at"}))
        session.advance_to(scenario.steps)
        _check_moment(session)
        invariants.check_buffers(session)
        totals = Counter(faults=len(session.history.incidents), recoveries=0)
        if not session.team.done:
            for cure in healing.cures(session):
                _inject(session, cure)
            healing.await_recovery(session, find_stragglers)
            totals["recoveries"] += find_stragglers is not None
        pids.update(crew.pids.values() if crew else ())
        result = session.stop()
        _check_moment(session, ended=True)
        for check in (invariants.check_paths, *rules.at_the_end):
            check(session)
    for pid in filter(None, pids):
        with contextlib.suppress(ProcessLookupError):
            os.getpgid(pid)
            raise Violation("stray process", f"process {pid} has outlived its run")
    return result, totals


def _check_moment(session: Session, ended: bool = False) -> None:
    session.collect(view=True)
    for check in _rules(session.scenario).at_any_moment:
        check(session)
    invariants.check_ledger(session, ended)
    invariants.check_packets(session)


def _inject(session: Session, fault: dict[str, Any]) -> None:
    before = list(session.history.views)
    session.inject(**fault)
    if fault["do"] != "restart":
        return
    for agent in fault["agents"]:
        old, new = before[agent], session.collect(view=True).views[agent]
        same = old is None or (new is not None and np.allclose(new, old, rtol=TOLERANCE, atol=1e-100))
        require(same, "journal", f"agent {agent} came back at step {session.step + 1} with another belief")


def _check_repeat(result: Result) -> None:
    """In-process, with the faults on a schedule and nobody looking, the run must come out the same."""
    scenario = result.scenario.with_values(
        {"steps": result.scenario.steps, "faults": result.history.incidents}
    )
    with Session(scenario, in_process=True, journal=False) as session:
        session.advance_to(result.steps - 1)
        again = session.stop()
    for key, value in again.items():
        require(
            value == result[key], "repeat", f"{key} is {result[key]}, but {value} in a plain in-process run"
        )
