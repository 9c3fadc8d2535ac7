"""The survey's figures in docs/survey.md, from in-process runs on seeds 1, 2, ...

Run with `python benchmarks/survey.py [PART]...`. With no part named it runs them all, in about six minutes.
"""

import math
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
from inputs import Values
from measuring import chosen_parts

import beliefgate

PAPER = {"survey.bound": "paper"}
PATCHY = {"link.mean_gap": 25, "link.netem": "loss 20%"}
KILL = {"faults": [{"at": 200, "do": "kill", "agents": [1]}]}
HARD_CELL = 44


def runs(values: Values, seeds: int) -> Iterator[beliefgate.Result]:
    for seed in range(1, seeds + 1):
        yield beliefgate.run("survey", values | {"seed": seed}, in_process=True)


def show(
    name: str, values: Values, seeds: int, keys: tuple[str, ...] = ("finish_step", "priority_step", "cost")
) -> None:
    """Prints the medians. A run that does not finish stops the benchmark."""
    summaries = [result.summary for result in runs(values, seeds)]
    medians = {key: median(summary[key] for summary in summaries) for key in keys}
    figures = "  ".join(f"{key} {value:9,.0f}" for key, value in medians.items())
    print(f"{name:44} {figures}  mislabelled {sum(s['mislabelled'] for s in summaries)}  ({seeds} seeds)")


def one_hard_cell(folder: str, mean: float) -> Values:
    """The paper's field, with one more cell near the threshold."""
    field = np.full(100, 0.15)
    field[3::10], field[HARD_CELL] = 0.85, mean
    np.save(path := Path(folder) / f"{mean}.npy", field.reshape(10, 10))
    return {"survey.field": str(path), "steps": 400_000}


def on_hard_cell(result: beliefgate.Result) -> np.ndarray:
    """For each agent and step, whether it looked at the hard cell."""
    trail = result.history.trail
    return (trail["cell"] == HARD_CELL) & (trail["look"] <= 1)


def coin() -> None:
    for share in (0.0, 0.05, 0.2, 0.5, 1.0):
        show(f"paper's bound, α = {share:g}", PAPER | {"survey.bandit_share": share}, 20)
    show("paper's bound, sweep", PAPER | {"survey.strategy": "sweep"}, 20)
    show("mixture, α = 0.2", {}, 20)
    show("mixture, α = 0.2, one cell a step", {"survey.one_cell_a_step": True}, 20)


def team() -> None:
    for agents in (1, 2, 5, 10, 20, 40):
        show(
            f"paper's bound, {agents} agents",
            PAPER | {"agents": agents},
            5,
            ("finish_step", "looks_per_agent"),
        )


def hardness() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for mean in (0.85, 0.7, 0.6, 0.55, 0.52):
            gap = mean - 0.5 + 0.001
            phi = math.log(100 / 0.001 * math.log(100 / gap**2)) / gap**2
            values = one_hard_cell(folder, mean) | {"agents": 1}
            looks = [median(on_hard_cell(r).sum() for r in runs(values | bound, 10)) for bound in (PAPER, {})]
            print(
                f"mean {mean:4}  φ {phi:7,.0f}  looks: paper's bound {looks[0]:7,.0f} ({looks[0] / phi:.2f} φ), "
                f"mixture {looks[1]:6,.0f} ({looks[1] / phi:.2f} φ)  (10 seeds)"
            )


def guarantee() -> None:
    """Few cells, all just outside the tolerance: the union bound over cells then has the least to spare."""
    values = {"world.size": 2, "agents": 3, "steps": 5000, "survey.tolerance": 0.1, "survey.error_rate": 0.05}
    values |= {"survey.interesting": 2, "survey.high": 0.601, "survey.low": 0.399}
    faults = [
        {"at": 20, "do": "partition", "agents": [0]},
        {"at": 60, "do": "heal"},
        {"at": 70, "do": "partition", "agents": [2], "one_way": True},
        {"at": 110, "do": "heal"},
    ]
    lossy = {"link.mean_gap": 5, "link.netem": "loss 30% duplicate 10%"}
    for name, link in (
        ("always connected", {}),
        ("loss", lossy),
        ("loss and partitions", lossy | {"faults": faults}),
    ):
        outcomes = np.array([(r.mislabelled > 0, r.finish_step is None) for r in runs(values | link, 2000)])
        wrong, unfinished = outcomes.sum(axis=0)
        print(
            f"{name:22} {wrong} of 2,000 runs have a wrong label ({wrong / 2000:.2%}); {unfinished} unfinished"
        )


def radio() -> None:
    keys = ("finish_step", "priority_step", "radio_bytes")
    show("always connected", {}, 20, keys)
    show("always connected, 20% loss", {"link.netem": "loss 20%"}, 20, keys)
    show("always connected, one killed at step 200", KILL, 20, keys)
    show("mean_gap 25, 20% loss", PATCHY, 20, keys)
    show("mean_gap 25, 20% loss, no news first", PATCHY | {"survey.news_first": False}, 20, keys)
    show("mean_gap 25, 20% loss, one killed", PATCHY | KILL, 20, keys)
    show("no link", {"link.mean_gap": 1e9}, 20, keys)


def pooling() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for agents in (1, 2, 5, 10, 20):
            for pooled in (False, True):
                values = one_hard_cell(folder, 0.55) | {"agents": agents, "survey.pooling": pooled}
                rows = [
                    (r.finish_step, (on := on_hard_cell(r)).any(axis=0).sum(), on.sum())
                    for r in runs(values, 10)
                ]
                finish, steps, looks = np.mean(rows, axis=0)
                print(
                    f"{agents:2} agents, pooling {pooled!s:5}  means of 10: finish {finish:5,.0f}; "
                    f"the hard cell took {looks:5,.0f} looks in {steps:5,.0f} steps ({looks / steps:.1f} a step)"
                )


PARTS = {part.__name__: part for part in (coin, team, hardness, guarantee, radio, pooling)}

if __name__ == "__main__":
    for name in chosen_parts(__doc__, PARTS):
        print(f"\n{name}")
        PARTS[name]()
