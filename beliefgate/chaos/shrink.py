"""Makes a failing case smaller, one change at a time, for as long as it breaks the same invariant."""

import re
import time
from collections.abc import Callable, Iterator
from itertools import chain, combinations

from beliefgate.chaos.cases import Case
from beliefgate.chaos.invariants import Violation
from beliefgate.scenario import Scenario
from beliefgate.scenario_file import load_scenario
from netem.inputs import InputError

_SECONDS = 60.0
# Their defaults would make a case larger, or another kind of case.
_KEPT = ("seed", "agents", "steps", "world.size", "world.obstacles", "survey.error_rate", "faults")
_NEXT_IMPAIRMENT = re.compile(r" (?=loss|delay|duplicate|corrupt|reorder|rate|limit)")


def _milder(netem: str) -> Iterator[str]:
    clauses = _NEXT_IMPAIRMENT.split(netem) if netem else []
    for place in range(len(clauses)):
        yield " ".join(clauses[:place] + clauses[place + 1 :])


def _simpler(case: Case) -> Iterator[Case]:
    faults, steps = case.get("faults", []), case.get("steps", 1)
    for fewer in sorted({1, steps // 2, steps * 3 // 4, steps - 1} - {0, steps}):
        yield case | {"steps": fewer, "faults": [fault for fault in faults if fault["at"] <= fewer]}
    places = range(len(faults))
    halves = places, places[: len(faults) // 2], places[len(faults) // 2 :]
    # Two at a time, since a kill cannot go without its restart.
    for gone in filter(None, chain(halves, combinations(places, 1), combinations(places, 2))):
        yield case | {"faults": [fault for place, fault in enumerate(faults) if place not in gone]}
    for key in case:
        if key not in _KEPT:
            yield {other: value for other, value in case.items() if other != key}
    if "agents" in case:
        yield case | {"agents": case["agents"] - 1}
    if "world.obstacles" in case:
        yield {key: value for key, value in case.items() if key != "world.obstacles"} | {"world.size": [6, 6]}
    for netem in _milder(case.get("link.netem", "")):
        yield case | {"link.netem": netem}
    for place, fault in enumerate(faults):
        variants = [fault | {"netem": netem} for netem in _milder(fault.get("netem", ""))]
        variants += [fault | {"agents": [a]} for a in fault.get("agents", ()) if len(fault["agents"]) > 1]
        for variant in variants:
            yield case | {"faults": [*faults[:place], variant, *faults[place + 1 :]]}


def shrink(case: Case, violation: Violation, trial: Callable[[Scenario], object]) -> tuple[Case, Violation]:
    """The smallest case that a minute's search finds, and how it fails."""
    until = time.monotonic() + _SECONDS
    candidates = _simpler(case)
    while time.monotonic() < until and (candidate := next(candidates, None)) is not None:
        try:
            scenario = load_scenario(None, candidate)
            scenario.brief()
            trial(scenario)
        except InputError:
            continue
        except Violation as found:
            if found.invariant == violation.invariant:
                case, violation, candidates = candidate, found, _simpler(candidate)
    return case, violation
