"""Measures the `evidence` policy in-process, beside `eg-tdp` on the same seeds, with 95% intervals.

Run with `python benchmarks/evidence.py [PART]...`. With no part named it runs them all, in about six minutes.
"""

import itertools
import tempfile
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
from inputs import Values
from measuring import chosen_parts, timed

import beliefgate
from agent.arrays import Array
from beliefgate import Result
from beliefgate.intervals import Estimate, mean_interval, saving_interval, share_interval

EVIDENCE, EG_TDP = {"search.policy": "evidence"}, {"search.policy": "eg-tdp"}
SIDES, GAPS = (10, 15, 20, 25, 30, 40, 45, 50, 100), (5, 10, 25, 50, 100, 200)
TARGETS = ("stationary", "corner", "evasive", "random")
STEPS, TRACK_SIDES, OLD_STEPS = 2500, (20, 30, 40, 60), 200


def play(worlds: Iterable[Values], *settings: Values) -> list[Result]:
    """Each world has a seed of its own, by its place in the list."""
    shared = {key: value for values in settings for key, value in values.items()}
    return [
        beliefgate.run(None, {"seed": seed} | world | shared, in_process=True)
        for seed, world in enumerate(worlds, 1)
    ]


def column(runs: list[Result], key: str) -> Array:
    return np.array([run[key] for run in runs], np.float64)


def knows_steps(runs: list[Result]) -> Array:
    return np.nan_to_num(column(runs, "team_knows_step"), nan=STEPS)


def show(estimate: Estimate, digits: int) -> str:
    return f"{estimate.value:.{digits}f} [{estimate.low:.{digits}f}, {estimate.high:.{digits}f}]"


def mean(values: Array, digits: int) -> str:
    return show(mean_interval(values), digits)


def versus(name: str, ours: list[Result], theirs: list[Result]) -> None:
    """Quality and surprise: `evidence`, `eg-tdp`, and their paired difference."""
    cells = [name, str(len(ours))]
    for key, digits in (("quality", 3), ("surprise_bits", 1)):
        own, other = column(ours, key), column(theirs, key)
        cells += [f"{own.mean():.{digits}f}", f"{other.mean():.{digits}f}", mean(own - other, digits)]
    print("|", " | ".join(cells), "|", flush=True)


def contest(name: str, worlds: list[Values]) -> None:
    versus(name, play(worlds, EVIDENCE), play(worlds, EG_TDP))


def table() -> None:
    """Table I's grid, one run in each cell. Rows: runs, quality, share found, steps to find, surprise."""
    keys = "world.target", "world.size", "agents", "link.mean_gap"
    worlds = [dict(zip(keys, cell, strict=True)) for cell in itertools.product(TARGETS, SIDES, (2, 3), GAPS)]
    both = play(worlds, EVIDENCE), play(worlds, EG_TDP)
    for runs in both:
        found = column(runs, "found_step")
        found = found[~np.isnan(found)]
        figures = mean(column(runs, "quality"), 3), show(share_interval(found.size, len(runs)), 3)
        figures += mean(found, 0), mean(column(runs, "surprise_bits"), 2)
        print("|", runs[0].policy, "|", len(runs), "|", " | ".join(figures), "|")
    for target in TARGETS:
        versus(target, *([run for run in runs if run.scenario.world.target == target] for runs in both))


def variants() -> None:
    """Other priors, sensors and laws. Rows: runs, then evidence, eg-tdp and the difference in quality and surprise."""
    mixed = [{"world.size": side, "world.target": each} for each in TARGETS for side in (20, 30, 50) * 2]
    contest("prior off centre by 0.2", [world | {"world.prior_offset": 0.2} for world in mixed])
    for positive, negative in ((0.02, 0.05), (0.2, 0.3)):
        sensor = {"sensor.false_positive": positive, "sensor.false_negative": negative}
        contest(f"sensor {positive}, {negative}", [world | sensor for world in mixed])
    contest("patrol", [{"world.size": side, "world.target": "patrol"} for side in (20, 30, 50) * 6])


def _round(rows: Array, cols: Array) -> Callable[[Array], tuple[Array, Array]]:
    """Goes round a polygon at an even pace."""
    points = np.column_stack([np.append(rows, rows[0]), np.append(cols, cols[0])])
    reached = np.cumsum([0, *np.hypot(*np.diff(points, axis=0).T)])
    return lambda far: (
        np.interp(far % reached[-1], reached, points[:, 0]),
        np.interp(far % reached[-1], reached, points[:, 1]),
    )


_TURN = np.linspace(0, 2 * np.pi, 400, endpoint=False)
# Each takes the distance travelled, in grid sides, and gives the row and column as shares of a side.
SHAPES = {
    "egg": _round(0.5 + 0.4 * np.sin(_TURN), 0.5 + 0.25 * np.cos(_TURN) * (1 + 0.4 * np.sin(_TURN))),
    "loops": _round(
        0.5 + 0.28 * np.sin(_TURN) + 0.14 * np.sin(4 * _TURN),
        0.5 + 0.28 * np.cos(_TURN) + 0.14 * np.cos(4 * _TURN),
    ),
    "tee": _round(np.array([0.15, 0.15, 0.15, 0.85, 0.15]), np.array([0.1, 0.9, 0.5, 0.5, 0.5])),
    "wedge": _round(np.array([0.1, 0.55, 0.9]), np.array([0.2, 0.92, 0.35])),
    "calls": _round(np.array([0.8, 0.5, 0.15, 0.35, 0.65]), np.array([0.15, 0.4, 0.25, 0.85, 0.75])),
}
_STEP = np.arange(STEPS)
# The speed at each step, in cells. Below 0 the target goes back the way it came.
PACES = {f"{speed} a step": np.full(STEPS, speed) for speed in (0.03, 0.07, 0.13, 0.3, 1)} | {
    "from 0.15 down to 0, every 700 steps": 0.15 * (-_STEP % 700) / 700,
    "a rest of 300, then 0.6 for 25 steps": 0.6 * (_STEP % 325 >= 300),
    "to and fro over a cell or two, every 10 steps": 0.4 * np.cos(_STEP * np.pi / 5),
}


def _tracked(path: Path, side: int, cells: Array) -> Values:
    np.savetxt(path, cells, "%d", ",", header="row,col", comments="")
    return {"world.size": side, "world.track": str(path)}


def tracks() -> None:
    """Tracks that played no part in the tuning: five shapes on four grids, at each pace. Rows as in `variants`."""
    ours: list[Result] = []
    theirs: list[Result] = []
    with tempfile.TemporaryDirectory() as folder:
        for name, pace in PACES.items():
            worlds = []
            for (shape, place), side in itertools.product(SHAPES.items(), TRACK_SIDES):
                shares = place(side / 20 + np.cumsum(pace) / side)
                cells = np.rint(np.column_stack(shares) * (side - 1))
                worlds.append(_tracked(Path(folder) / f"{shape}-{side}-{name}.csv", side, cells))
            ours += play(worlds, EVIDENCE)
            theirs += play(worlds, EG_TDP)
            versus(name, ours[-len(worlds) :], theirs[-len(worlds) :])
    versus("all tracks", ours, theirs)


def inset() -> None:
    """The built-in paths on 24×24, as tracks in the middle of 30×30, away from its walls. Rows as in `variants`."""
    with tempfile.TemporaryDirectory() as folder:
        for target in ("corner", "evasive", "patrol"):
            worlds = []
            for seed, run in enumerate(play([{"world.size": 24, "world.target": target}] * 20, EG_TDP)):
                cells = np.column_stack(np.divmod(run.history.trail["target"][0, 1:], 24)) + 3
                worlds.append(_tracked(Path(folder) / f"{target}-{seed}.csv", 30, cells))
            contest(target, worlds)


def radio() -> None:
    """The default scenario over 30 seeds. Rows: radio bytes, times fewer than dense arith, quality, team knows."""
    worlds: list[Values] = [{}] * 30
    dense = column(play(worlds, {"search.policy": "arith"}), "radio_bytes")
    print(f"| arith | {dense.sum():,.0f} |")
    for name, settings in (
        ("arith, zlib", {"search.policy": "arith", "search.codec": "zlib"}),
        ("eg-tdp, delta", EG_TDP | {"search.codec": "delta"}),
        ("evidence", EVIDENCE),
    ):
        runs = play(worlds, settings)
        spent = column(runs, "radio_bytes")
        fewer = Estimate(*(1 / (1 - saving) for saving in saving_interval(spent, dense)))
        figures = f"{spent.sum():,.0f}", show(fewer, 0), mean(column(runs, "quality"), 3)
        print("|", name, "|", " | ".join(figures), "|", mean(knows_steps(runs), 0), "|")
    each = spent.sum() / (column(runs, "contacts") * column(runs, "agents")).sum()
    print(f"evidence: {each:.1f} bytes for each agent and contact")


def talk() -> None:
    """The step at which the team knows, at 100×100 with the prior off centre by 0.15. Never counts as 2,500."""
    worlds: list[Values] = [{"world.prior_offset": 0.15}] * 24
    linked = play(worlds, EVIDENCE)
    deaf, paper = play(worlds, EVIDENCE, {"link.netem": "loss 100%"}), play(worlds, EG_TDP)
    for name, runs in (("evidence", linked), ("evidence, loss 100%", deaf), ("eg-tdp", paper)):
        later = mean(knows_steps(runs) - knows_steps(linked), 0)
        print(f"| {name} | {mean(knows_steps(runs), 0)} | {later} | {mean(column(runs, 'quality'), 3)} |")


def spread_share(run: Result) -> float:
    """Of the looks older than `OLD_STEPS` at the end, the share that reached every peer."""
    held = np.repeat(np.eye(run.agents, dtype=np.bool_)[..., None], run.steps + 1, axis=2)
    for agent, events in enumerate(run.history.events):
        for *_, origin, first, last in (event for event in events if event[0] == "learned"):
            held[agent, origin, first : last + 1] = True
    return float(held.all(axis=0)[:, 1 : run.steps - OLD_STEPS + 1].mean())


def slow() -> None:
    """Slow radios with 30 s windows and 20% loss. Rows: share of old looks spread, its least, eg-tdp's merges."""
    for name in ("lora-sf7", "acoustic"):
        worlds: list[Values] = [
            {"link.radio": name, "link.window_seconds": 30, "link.netem": "loss 20%"}
        ] * 10
        shares = np.array([spread_share(run) for run in play(worlds, EVIDENCE)])
        merges = column(play(worlds[:2], EG_TDP), "merges").sum()
        print(f"| {name} | {mean(shares, 3)} | {shares.min():.3f} | {merges:g} |", flush=True)


def speed() -> None:
    """Wall and CPU seconds for the default run, and how a long run grows."""
    for name, settings in (
        ("eg-tdp", EG_TDP),
        ("evidence, still", EVIDENCE | {"search.motion": "still"}),
        ("evidence", EVIDENCE),
    ):
        play([{"steps": 100}], settings)
        costs = np.array([timed(partial(play, [{"seed": seed}], settings)) for seed in range(1, 6)])
        print(f"| {name} | {mean(costs[:, 0], 2)} | {mean(costs[:, 1], 2)} |", flush=True)
    scenario = beliefgate.load_scenario(None, EVIDENCE | {"steps": 10 * STEPS})
    with beliefgate.Session(scenario, in_process=True, journal=False) as session:
        core = session.team.members[0].core
        for step in range(STEPS, scenario.steps + 1, STEPS):
            cpu = timed(partial(session.advance_to, step)).cpu_seconds
            held = sum(book.size_bytes() for book in core.books) / (step * scenario.agents)
            print(
                f"step {step:,}: {cpu:.2f} s for the last {STEPS:,}, {held:.2f} bytes a look, "
                f"{len(core.posterior.checkpoints)} checkpoints, "
                f"{core.posterior.predictions / step:.2f} filter steps a step"
            )


PARTS = {part.__name__: part for part in (table, variants, tracks, inset, radio, talk, slow, speed)}

if __name__ == "__main__":
    for chosen in chosen_parts(__doc__, PARTS):
        print(f"\n{chosen}: {PARTS[chosen].__doc__}", flush=True)
        PARTS[chosen]()
