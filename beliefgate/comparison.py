"""Policies side by side, on the same seeds and targets."""

import contextlib
import queue
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from agent.search.settings import PARTS
from beliefgate.defaults import COMPARED_SEEDS
from beliefgate.dotted import flatten
from beliefgate.intervals import Estimate, mean_interval, saving_interval, share_interval
from beliefgate.process_team import Venue
from beliefgate.running import conduct
from beliefgate.scenario import Scenario
from beliefgate.scenario_file import ScenarioLike, load_scenario, parse_settings
from beliefgate.sweeps.workers import usable_cores
from deploy.local import LocalCrew
from netem.inputs import InputError

MAX_SEEDS = 10_000
_MAX_TEAMS_AT_ONCE = 4
_SHARED_KEYS = {"seed", "world.target", "mission", "platform"}
_STANDARD_ROWS: dict[str, dict[str, Any]] = {
    "arith": {"search.policy": "arith"},
    "eg-tdp": {"search.policy": "eg-tdp"},
    "arith, delta": {"search.policy": "arith", "search.codec": "delta"},
    "eg-tdp, delta": {"search.policy": "eg-tdp", "search.codec": "delta"},
    "evidence": {"search.policy": "evidence"},
    "evidence, all lost": {"search.policy": "evidence", "link.netem": "loss 100%"},
}
_NO_GATE = ", no gate"

Summary = dict[str, Any]


@dataclass(frozen=True)
class Comparison:
    """Attributes:
    runs: for each row, the summary of each run. Runs at the same place in the lists met the same target and link.
    rows: for each row, its figures as (value, low, high) of a 95% interval, or None where there is none.
    """

    scenario: Scenario
    seeds: int
    targets: tuple[str, ...]
    runs: dict[str, list[Summary]]
    rows: dict[str, dict[str, Estimate | None]]

    def __str__(self) -> str:
        from beliefgate.tables import comparison_text

        return comparison_text(self)


def _row(text: str) -> dict[str, Any]:
    """`POLICY[,KEY=VALUE]...`"""
    policy, *settings = re.split(r",\s*(?=[\w.]+=)", text)
    values = flatten(parse_settings(settings))
    for key in values.keys() & _SHARED_KEYS:
        raise InputError(f"all rows share {key}, so '{text}' cannot set it: use --set, --seeds or --target")
    return {"search.policy": policy, **values}


def _plan_rows(scenario: Scenario, policies: Sequence[str] | None) -> dict[str, Scenario]:
    """The rows asked for, or the standard ones; the scenario's own policy; `silent`; and each gate's twin."""
    search = scenario.search
    usual: dict[str, Any] = {f"search.{part}": None for part in PARTS}
    plain = scenario.with_values(
        usual if policies else usual | {"search.gated": True, "search.codec": "dense"}
    )
    wanted = {text: _row(text) for text in policies} if policies else _STANDARD_ROWS
    rows = {name: load_scenario(plain, values) for name, values in wanted.items()}
    own_parts = [name for part in PARTS if (name := getattr(search, part))]
    marks = [search.codec] * (search.codec != "dense") + ["no gate"] * (not search.gated)
    own = ", ".join([search.policy, *own_parts, *marks])
    if own_parts or not policies:
        rows.setdefault(own, scenario)
    planned = {}
    for name, row in rows.items():
        gated = row.search.resolve_policy().gate is not None and row.search.gated
        if gated and (policies or name == own or row.search.codec == "dense"):
            planned[name + _NO_GATE] = row.with_values({"search.gated": False})
        planned[name] = row
    return planned | {"silent": plain.with_values({"search.policy": "silent"})}


def _figures(runs: list[Summary], twins: list[Summary] | None) -> dict[str, Estimate | None]:
    """Runs on one seed share first cells, looks and windows, so each seed counts once, with its mean over targets."""

    def by_seed(key: str, summaries: list[Summary] = runs) -> list[float]:
        groups = defaultdict(list)
        for summary in summaries:
            if summary.get(key) is not None:
                groups[summary["seed"]].append(summary[key])
        return [fmean(group) for group in groups.values()]

    def mean(values: list[float]) -> Estimate | None:
        return mean_interval(values) if values else None

    def saving(key: str) -> Estimate | None:
        return saving_interval(by_seed(key), by_seed(key, twins)) if twins else None

    outcomes = [
        {
            "seed": run["seed"],
            "found": bool(run["found_step"]),
            "knows": run["team_knows_step"] or run["steps"],
        }
        for run in runs
    ]
    found = by_seed("found", outcomes)
    return {
        "quality": mean(by_seed("quality")),
        "surprise_bits": mean(by_seed("surprise_bits")),
        "found_share": share_interval(sum(found), len(found)),
        "found_step": mean(by_seed("found_step")),
        "team_knows_step": mean(by_seed("knows", outcomes)),
        "radio_bytes": mean(by_seed("radio_bytes")),
        "radio_bytes_to_discovery": mean(by_seed("radio_bytes_to_discovery")),
        "socket_bytes": mean(by_seed("socket_bytes")),
        "gate_saving": saving("radio_bytes"),
        "gate_saving_to_discovery": saving("radio_bytes_to_discovery"),
    }


def _run_all(jobs: list[Scenario], in_process: bool, progress: Callable[[int, int], None]) -> list[Summary]:
    """A few teams at once, each from a nursery of its own that serves one run after another."""
    workers = 1 if in_process else min(usable_cores(), _MAX_TEAMS_AT_ONCE, len(jobs))
    crews: queue.SimpleQueue[LocalCrew | None] = queue.SimpleQueue()
    cancel = threading.Event()

    def run_one(job: Scenario) -> Summary:
        crew = crews.get()
        try:
            return conduct(job, in_process=in_process, venue=Venue(local=crew), cancel=cancel).summary
        finally:
            crews.put(crew)

    with contextlib.ExitStack() as stack:
        for _ in range(workers):
            crews.put(None if in_process else stack.enter_context(LocalCrew()))
        pool = ThreadPoolExecutor(workers)
        stack.callback(pool.shutdown, cancel_futures=True)
        stack.callback(cancel.set)
        futures = [pool.submit(run_one, job) for job in jobs]
        progress(0, len(jobs))
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            progress(done, len(jobs))
        return [future.result() for future in futures]


def compare(
    scenario: ScenarioLike = None,
    values: Mapping[str, Any] | None = None,
    *,
    policies: Sequence[str] | None = None,
    seeds: int = COMPARED_SEEDS,
    targets: Sequence[str] | None = None,
    in_process: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Comparison:
    """Runs each policy on `seeds` seeds from the scenario's own on, for each target. Print the result.

    A policy is a name, with any settings of its own after commas: "eg-tdp,search.threshold=0.8".
    """
    loaded = load_scenario(scenario, values)
    if loaded.mission != "search" or loaded.platform is not None:
        raise InputError("compare needs a simulated search; for anything else, use sweep")
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"seeds must be from 1 to {MAX_SEEDS:,}, not {seeds}")
    policies, targets = ([names] if isinstance(names, str) else names for names in (policies, targets))
    rows, chosen = _plan_rows(loaded, policies), tuple(dict.fromkeys(targets or [loaded.world.target]))
    worlds = [
        {"seed": loaded.seed + index, "world.target": target} for target in chosen for index in range(seeds)
    ]
    summaries = _run_all(
        [row.with_values(world) for world in worlds for row in rows.values()], in_process, progress
    )
    runs = {name: summaries[index :: len(rows)] for index, name in enumerate(rows)}
    figures = {name: _figures(runs[name], runs.get(name + _NO_GATE)) for name in rows}
    return Comparison(loaded, seeds, chosen, runs, figures)
