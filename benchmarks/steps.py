"""The CPU time of a step of each mission, with the same in plain NumPy, and of a sweep's trial."""

import math
from collections.abc import Callable
from random import Random
from statistics import median
from time import process_time

import numpy as np
from measuring import timed

import beliefgate
from beliefgate.sweeps.plan import Plan


def search_us(side: int, steps: int) -> float:
    """A lone agent's look, update and plan, between contacts."""
    values = {"agents": 1, "world.size": side, "search.policy": "silent", "world.target": "random"}
    with beliefgate.Session(values | {"steps": steps + 1}, in_process=True, journal=False) as session:

        def play() -> None:
            session.advance_to(steps + 1)
            session.team.members[0].catch_up(session.team.now_us)

        session.advance_to(1)
        return timed(play).cpu_seconds / steps * 1e6


def plain_search_us(side: int, steps: int = 50) -> float:
    """An update and an entropy over the whole grid, with no planning at all."""
    belief, start = np.full(side * side, 1 / side**2), process_time()
    for cell in range(steps):
        belief[cell] *= 0.2 / 0.9
        belief /= belief.sum()
        np.sum(belief * np.log(belief))
    return (process_time() - start) / steps * 1e6


def _noting(method: Callable[..., object], spent: list[float]) -> Callable[..., object]:
    def call(*arguments: object) -> object:
        start = process_time()
        result = method(*arguments)
        spent.append(process_time() - start)
        return result

    return call


def survey_us(bound: str) -> float:
    """To count, read the peers' counts, label and choose. Each agent works out the whole team's decision."""
    timer: list[float] = []
    spent: list[float] = []
    nothing = _noting(int, timer)
    for _ in range(10_000):
        nothing()
    scenario = beliefgate.load_scenario("survey", {"survey.bound": bound})
    beliefgate.run(scenario, in_process=True)  # loads the kernels
    with beliefgate.Session(scenario, in_process=True, journal=False) as session:
        core = session.team.members[0].core
        core.choose, core.observe, core._read = (
            _noting(m, spent) for m in (core.choose, core.observe, core._read)
        )
        steps = session.finish().steps
    return (sum(spent) - len(spent) * median(timer)) / steps * 1e6


def plain_survey_us(steps: int = 1000) -> float:
    """The paper's algorithm for the whole team in plain NumPy, with no radio."""
    from scipy.optimize import linear_sum_assignment

    random = np.random.default_rng(1)
    means, places = np.where(np.arange(100) < 10, 0.85, 0.15), np.arange(5)
    looks, hits, unlabelled = np.zeros(100), np.zeros(100), np.ones(100, bool)
    rows, cols = np.divmod(np.arange(100), 10)
    distances = abs(rows[:, None] - rows) + abs(cols[:, None] - cols)
    start = process_time()
    for _ in range(steps):
        looks[places] += 1
        hits[places] += random.random(5) < means[places]
        seen = np.maximum(looks, 1)
        radius = 2 * np.sqrt((2 * np.log(np.log2(2 * seen)) + math.log(12 * 100 / 0.001)) / (2 * seen))
        unlabelled &= abs(hits / seen - 0.5) + 0.001 < radius
        wanted = np.flatnonzero(unlabelled)
        if random.random() < 0.2:
            wanted = wanted[np.argsort(-np.where(looks, hits / seen + radius, np.inf)[wanted])[:5]]
        places = wanted[linear_sum_assignment(distances[np.ix_(places, wanted)])[1]]
    return (process_time() - start) / steps * 1e6


def sample(plan: Plan, count: int) -> list[int]:
    return Random(0).sample(range(plan.trials), min(count, plan.trials))


def trial_seconds(plan: Plan, count: int) -> float:
    """The mean of a random sample, with no sweep around it."""
    scenarios = [plan.scenario_of(trial) for trial in sample(plan, count)]

    def play() -> None:
        for scenario in scenarios:
            beliefgate.run(scenario, in_process=True)

    play()  # loads the kernels
    return timed(play).cpu_seconds / len(scenarios)
