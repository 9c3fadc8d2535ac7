"""The table of features: each one's job, its small and usual sizes, and how its cost may grow."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import inputs
import jobs
from inputs import EVERY_IMPAIRMENT, Values, shape
from jobs import Job

LINEAR, SQUARE = 10, 100  # what ten times the size needs; SQUARE where each agent hears every other
SMALL = {"cells": 99, "steps": 101, "agents": 2, "lines": 400, "faults": 2}
SMALL |= {"seeds": 2, "runs": 2, "trials": 12, "packets": 10}
USUAL = {"cells": 10_000, "steps": 2503, "agents": 3}
SHORT = USUAL | {"steps": 251}  # for jobs that would take minutes at ten times the usual
ALL = {"steps": LINEAR, "cells": LINEAR, "agents": SQUARE}
ALL_LINEAR = ALL | {"agents": LINEAR}
STEPS, CELLS = {"steps": LINEAR}, {"cells": LINEAR}
FIELD = {"cells": 100, "agents": 5}
SMALL_GRID = 391  # cells, where the job is mostly something else
FAST_CLOCK = {"step_seconds": 0.002}
ACOUSTIC = {"link.radio": "acoustic", "link.mean_gap": 200}  # too slow for five agents' looks
OTHER_POLICIES = ("geom", "product", "vw-kl", "vw-kl-r", "eg-kl", "eg-istep", "eg-any", "td-kl", "td-kl-a")


class Feature(NamedTuple):
    job: Callable[..., Job]  # takes the sizes by name
    usual: Mapping[str, int]
    needs: Mapping[str, int]  # for each size that is tried at ten times, the growth that the job needs


def team(cells: int, steps: int, agents: int) -> Values:
    return {"world.size": shape(cells), "steps": steps, "agents": agents}


def search(values: Values, **how: bool) -> Callable[..., Job]:
    return lambda **size: jobs.run(team(**size) | values, **how)


def policy(name: str, **keys: str) -> Values:
    return {"search.policy": name} | {f"search.{key}": value for key, value in keys.items()}


def survey(values: Values) -> Callable[..., Job]:
    return lambda cells, agents: jobs.run(team(cells, 50_000, agents) | {"mission": "survey"} | values)


def own(key: str, name: str) -> Callable[..., Job]:
    return lambda **size: jobs.run(team(**size) | {"world.last_seen": [3, 5]} | inputs.example(key, name))


def on_map(write: Callable[[int], Values]) -> Callable[..., Job]:
    return lambda cells, steps, agents: jobs.run(write(cells) | {"steps": steps, "agents": agents})


def on_trace(lines: int, agents: int) -> Job:
    return jobs.run({"world.size": shape(SMALL_GRID), "agents": agents} | inputs.trace(lines))


def with_faults(faults: int, cells: int, steps: int, agents: int) -> Job:
    return jobs.run(team(cells, steps, agents) | inputs.faults(faults, steps))


def of_team(job: Callable[[Values], Job]) -> Callable[..., Job]:
    return lambda **size: job(team(**size))


def of_trials(job: Callable[[Values], Job]) -> Feature:
    axes = {"search.policy": ["silent", "arith", "eg-tdp"], "link.mean_gap": [7, 31]}
    values = team(SMALL_GRID, 101, 3) | {"sweep.axes": axes}
    return Feature(
        lambda trials: job(values | {"sweep.trials": trials // 6}), {"trials": 120}, {"trials": LINEAR}
    )


FEATURES = {
    "eg-tdp": Feature(search({}), USUAL, ALL),
    "arith": Feature(search(policy("arith")), USUAL, STEPS | CELLS),
    "silent": Feature(search(policy("silent")), USUAL, ALL_LINEAR),
    "full-comm": Feature(search(policy("full-comm")), SHORT, ALL),
    **{name: Feature(search(policy(name)), USUAL, CELLS) for name in OTHER_POLICIES},
    "evidence": Feature(search(policy("evidence")), SHORT, ALL),
    "evidence-still": Feature(search(policy("evidence", motion="still")), SHORT, ALL),
    "evidence-acoustic": Feature(
        search(policy("evidence") | ACOUSTIC), {"cells": 1000, "steps": 1001, "agents": 5}, STEPS
    ),
    "zlib": Feature(search(policy("arith", codec="zlib")), SHORT, ALL),
    "delta": Feature(search(policy("arith", codec="delta")), SHORT, ALL),
    "own-policy": Feature(own("search.policy", "own_parts:follow_the_surest"), SHORT, STEPS | CELLS),
    "own-platform": Feature(own("platform", "rover:Rover"), SHORT, CELLS),
    "survey": Feature(survey({"link.mean_gap": 0}), FIELD, CELLS | {"agents": LINEAR}),
    "survey-patchy": Feature(
        survey({"link.mean_gap": 23, "link.netem": "loss 17%"}), FIELD, CELLS | {"agents": SQUARE}
    ),
    "processes": Feature(search({}, in_process=False), SHORT, ALL),
    "wall-clock": Feature(search(FAST_CLOCK, in_process=False, realtime=True), SHORT, {"agents": SQUARE}),
    "live-view": Feature(of_team(lambda values: jobs.live(values | FAST_CLOCK)), SHORT, CELLS),
    "netem": Feature(search(policy("arith") | {"link.netem": f"{EVERY_IMPAIRMENT} rate 10mbit"}), SHORT, ALL),
    "lora": Feature(search({"link.radio": "lora-sf7", "link.mean_gap": 101}), USUAL, ALL),
    "pairwise": Feature(search({"link.schedule": "pairwise"}), SHORT, ALL),
    "range": Feature(search({"link.range_cells": 13}), SHORT, ALL),
    "trace": Feature(on_trace, {"lines": 50_000, "agents": 3}, {"lines": LINEAR, "agents": SQUARE}),
    "faults": Feature(with_faults, USUAL | {"faults": 12}, STEPS | CELLS | {"faults": LINEAR}),
    "session": Feature(of_team(jobs.session), USUAL, STEPS | CELLS),
    "prior": Feature(on_map(inputs.prior), USUAL, STEPS | CELLS),
    "walls": Feature(on_map(inputs.walls), USUAL, STEPS | CELLS),
    "track": Feature(
        lambda steps: jobs.run({"world.size": [33, 47]} | inputs.track(steps)), {"steps": 2503}, STEPS
    ),
    "record": Feature(search({}, record=True), USUAL, STEPS | CELLS),
    "view": Feature(of_team(jobs.view), USUAL, ALL_LINEAR),
    "export": Feature(of_team(jobs.export), USUAL, ALL_LINEAR),
    "compare": Feature(partial(jobs.compare, team(SMALL_GRID, 101, 3)), {"seeds": 5}, {"seeds": LINEAR}),
    "sweep": of_trials(jobs.sweep),
    "cluster": of_trials(jobs.cluster),
    "report": of_trials(jobs.report),
    "chaos": Feature(jobs.chaos, {"runs": 10}, {"runs": LINEAR}),
    "client": Feature(jobs.client, {"packets": 500, "agents": 3}, {"packets": LINEAR, "agents": LINEAR}),
}
