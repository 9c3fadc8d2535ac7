"""The figures that beliefgate is meant to reach, each with its measurement. Files go in the working directory."""

import os
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import broker_throughput
import inputs
import jobs
import numpy as np
import steps
from inputs import EVERY_IMPAIRMENT, Values
from measuring import COMMAND, Cost, command_cost, rounded, timed

import beliefgate
from beliefgate.sweeps.plan import Plan

LOAD_SECONDS = 2.0
PAPER_SAMPLE = 300


class Figure(NamedTuple):
    name: str
    measured: float
    target: float
    unit: str
    beside: str = ""
    at_least: bool = False

    @property
    def gap(self) -> float:
        """Above 1, the target is missed."""
        return self.target / self.measured if self.at_least else self.measured / self.target


def _rest(cost: Cost) -> str:
    return f"{rounded(cost.cpu_seconds)} s of CPU, {cost.peak_mib:,.0f} MiB"


def _command_seconds(*words: str, program: list[str] = COMMAND) -> float:
    return median(command_cost(*words, program=program).wall_seconds for _ in range(3))


def _warm_seconds(values: Values) -> float:
    beliefgate.run(values | {"steps": 60}, in_process=True)
    return timed(partial(beliefgate.run, values, in_process=True)).wall_seconds


def start() -> Iterator[Figure]:
    python, numba = (_command_seconds("-c", code, program=[sys.executable]) for code in ("", "import numba"))
    yield Figure(
        "`beliefgate --help`", _command_seconds("--help"), 0.3, "s", f"Bare Python: {rounded(python)} s"
    )
    yield Figure("`beliefgate run`", _command_seconds("run"), 3, "s", f"Importing numba: {rounded(numba)} s")


def demo() -> Iterator[Figure]:
    os.environ["NUMBA_CACHE_DIR"] = str(Path(jobs.new_folder()).resolve())
    cost = command_cost("compare")
    yield Figure("`beliefgate compare`, compiling every kernel", cost.wall_seconds, 60, "s", _rest(cost))


def hundred() -> Iterator[Figure]:
    cost = command_cost("run", "--set=agents=100", "--set=world.size=30", "--set=steps=500")
    yield Figure("100 agent processes, 30×30, 500 steps", cost.wall_seconds, 60, "s", _rest(cost))
    yield Figure("Memory of that whole run, for each agent", cost.peak_mib / 100, 30, "MiB")


def broker() -> Iterator[Figure]:
    plain = broker_throughput.plain_forwarder(LOAD_SECONDS)
    lossy = broker_throughput.broker("loss 10%", 0.9, LOAD_SECONDS)
    impaired = broker_throughput.broker(f"{EVERY_IMPAIRMENT} rate 1gbit limit 10000", 0.96, LOAD_SECONDS)
    beside = f"Packets a second: {lossy:,.0f} against {plain:,.0f}; {impaired:,.0f} with every impairment"
    yield Figure(
        "The broker at `loss 10%`, over a plain pyzmq forwarder", lossy / plain, 2, "×", beside, True
    )


def step() -> Iterator[Figure]:
    small, large = (min(steps.search_us(side, 100_000) for _ in range(3)) for side in (100, 1000))
    plain = " and ".join(rounded(steps.plain_search_us(side)) for side in (100, 1000))
    beside = f"{rounded(small)} and {rounded(large)} µs; plain NumPy, with no planner: {plain} µs"
    yield Figure("A search step at 1000×1000, over one at 100×100", large / small, 1, "×", beside)


def decision() -> Iterator[Figure]:
    mixture, plain = steps.survey_us("mixture"), steps.plain_survey_us()
    beside = f"The mixture: {rounded(mixture)} µs; plain NumPy, with no packets: {rounded(plain)} µs"
    yield Figure("A survey's decision, with the paper's bound", steps.survey_us("paper"), 30, "µs", beside)


def large_survey() -> Iterator[Figure]:
    values = {"mission": "survey", "link.mean_gap": 0, "world.size": 100, "agents": 20}
    yield Figure("A survey of 100×100 by 20 agents, in-process", _warm_seconds(values), 60, "s")


def tracker() -> Iterator[Figure]:
    yield Figure(
        "The default run with `evidence`, in-process", _warm_seconds({"search.policy": "evidence"}), 2, "s"
    )


def large_prior() -> Iterator[Figure]:
    np.save("large.npy", inputs.heat(659, 660))
    seconds = _warm_seconds({"world.prior": "large.npy", "agents": 5})
    yield Figure("Five agents on a prior of 659×660, in-process", seconds, 10, "s")


def paper() -> Iterator[Figure]:
    plan = Plan(beliefgate.load_scenario("paper"))
    each = steps.trial_seconds(plan, PAPER_SAMPLE)
    name = f"The `paper` sweep on two cores, projected from {PAPER_SAMPLE} trials"
    yield Figure(
        name,
        each * plan.trials / 2 / 60,
        15,
        "min",
        f"{rounded(each * 1000)} ms a trial; the limit is 30 min",
    )


def _added_by_a_record(name: str, rounds: int, seconds: Callable[[bool], float]) -> Figure:
    """Runs with and without a record take turns, so that both meet the same load."""
    plain, kept = np.median([(seconds(False), seconds(True)) for _ in range(rounds)], axis=0)
    return Figure(
        f"{name} with a record, over one without", kept / plain, 1.2, "×", f"Without: {rounded(plain)} s"
    )


def recording() -> Iterator[Figure]:
    def by_command(record: bool) -> float:
        return command_cost("run", *(["--out", jobs.new_folder()] if record else [])).wall_seconds

    def by_call(scenario: str | None, record: bool) -> float:
        out = jobs.new_folder() if record else None
        return timed(partial(beliefgate.run, scenario, in_process=True, out=out)).wall_seconds

    yield _added_by_a_record("`beliefgate run`", 3, by_command)
    yield _added_by_a_record("`beliefgate.run(in_process=True)`", 41, partial(by_call, None))
    yield _added_by_a_record("`beliefgate.run('survey', in_process=True)`", 41, partial(by_call, "survey"))


def replay() -> Iterator[Figure]:
    import viewer

    beliefgate.run(in_process=True, out=(folder := Path(jobs.new_folder()).resolve()))
    command_cost("view", folder)
    yield Figure("The default run's replay", (folder / "replay.html").stat().st_size / 1e6, 5, "MB")
    with viewer.browser_page() as page:
        seconds = timed(partial(viewer.show, page, folder / "replay.html")).wall_seconds
    yield Figure("Drawing that replay in Chromium", seconds, 2, "s")


TARGETS = {
    part.__name__.replace("_", "-"): part
    for part in (
        start,
        demo,
        hundred,
        broker,
        step,
        decision,
        large_survey,
        tracker,
        large_prior,
        paper,
        recording,
        replay,
    )
}
