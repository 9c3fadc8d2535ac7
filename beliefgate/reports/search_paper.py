"""What the reports on the search paper share: how a sweep departs from its text, and its Figs. 2 and 3."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from agent.search.sensor import i_step, trust
from beliefgate.reports import plots
from beliefgate.reports.chapters.search import FOUND, QUALITY, STEPS_TO_FIND, SURPRISE
from beliefgate.reports.metrics import RADIO_BYTES, Metric
from beliefgate.reports.page import Caution, Cell, Part, Section, Table
from beliefgate.reports.study import Level, Study
from beliefgate.scenario import flatten
from beliefgate.scenario_file import load_scenario
from beliefgate.sweeps.plan import label

POLICY, SIZE, TARGET, GAP = "search.policy", "world.size", "world.target", "link.mean_gap"
TITLE = (
    "Entropy-Gated Belief Coordination for Decentralized Multi-Agent Search Under Intermittent Communication"
)

_STANDS_FOR = {"product": "geom", "corner": "patrol"}
_WHY = {
    "search.threshold": "Table III behaves as if entropy in nats were divided by log₂ of the cells, so that a "
    "published θ acts as θ / ln 2 in Eq. 11. This is an inference.",
    "search.gain": "The predecessor's simulator scores a cell by the entropy drop if the look there is a miss.",
    "search.decay_toward": "The predecessor's simulator mixes the previous merged map back in.",
    "search.horizon": "The predecessor's entropy planner looks one step ahead.",
}
_BY_VALUE = {  # the text; this sweep; why
    (POLICY, "product"): (
        "Geom is the geometric mean",
        "product: the product of the maps, floored at 1e-10, with no root",
        "It is what the predecessor's simulator calls Geom.",
    ),
    (TARGET, "corner"): (
        "Patrol is a circuit of the corners",
        "corner: the target goes to the nearest corner and shuttles there",
        "It is what the predecessor's simulator calls patrol.",
    ),
    (POLICY, "td-kl-a"): (
        "TD-KL-A is not defined",
        "td-kl-a multiplies γ's exponent by 1 − H_ratio",
        "As in the predecessor's simulator.",
    ),
    (POLICY, "full-comm"): (
        "Full-Comm is a joint Bayesian update at every step; its planner is not given",
        "Every look is broadcast, and agents take the best free cell in order of id",
        "Agents with one belief would otherwise walk together.",
    ),
}
_ALWAYS = (
    (
        "One planner samples 50 joint actions at every step",
        "Between contacts each agent weighs all its own paths on its own belief. Only just after a merge do "
        "exploiting agents sample a joint plan",
        "An agent cannot know where its peers are during a blackout.",
    ),
    (
        "Maps are exchanged exactly, and at no cost",
        "They cross the radio encoded, in packets, and every byte is counted",
        "So that bytes can be compared.",
    ),
    (
        "The grid sides, the first cells and the moving targets' laws are not given",
        "They follow the predecessor's simulator",
        "It is the nearest public source (arXiv 2604.07575).",
    ),
)


class Published(NamedTuple):
    quality: float
    found: float | None = None
    steps: float | None = None


def in_paper(level: Level) -> Level:
    """The name under which the paper gives this policy's or target's figures."""
    return _STANDS_FOR.get(level, level)


def beside(metric: Metric, study: Study, published: float | None) -> list[Cell]:
    """Ours, and then the paper's."""
    return [metric.cell(study.mean(metric)), "–" if published is None else metric.show(published)]


def methods_table(study: Study, published: Mapping[str, Published], caption: str) -> Table:
    rows = []
    for policy in study.values(POLICY):
        part, row = study.where({POLICY: policy}), [policy]
        theirs = published.get(in_paper(policy), (None,) * 3)
        for metric, figure in zip((QUALITY, FOUND, STEPS_TO_FIND), theirs, strict=True):
            row += beside(metric, part, figure)
        rows.append([*row, *(metric.cell(part.mean(metric)) for metric in (SURPRISE, RADIO_BYTES))])
    head = ["Policy", "Q̄", "paper", "Found", "paper", "Steps to find", "paper", "Surprise", "Radio bytes"]
    return Table(head, rows, caption)


def _departures(study: Study, grid: Mapping[str, object]) -> Iterator[Sequence[str]]:
    """The text's value for each key is that of the built-in scenario `paper-literal`."""
    decays = {"td-kl", "td-kl-a"} & set(study.values(POLICY))
    for key, default in flatten(load_scenario("paper-literal").model_dump(mode="json")).items():
        if key == "search.decay_toward" and not decays:
            continue
        if key.partition(".")[0] in ("seed", "sweep", "survey") or (key in grid and key not in _WHY):
            continue
        if list(map(label, ours := study.values(key))) != [label(default)]:
            stated = "0.4 to 0.8" if key in grid else label(default)
            yield (
                f"{key} = {stated}",
                ", ".join(map(plots.short, ours)),
                _WHY.get(key, "Set by this scenario."),
            )
    yield from (row for (key, value), row in _BY_VALUE.items() if value in study.values(key))
    yield from _ALWAYS


def reading(study: Study) -> Section:
    whole = load_scenario(study.scenario.sweep.report).sweep
    parts: list[Part] = [
        f"Figures headed “paper” are those published in “{TITLE}”. All others are this sweep's."
    ]
    changed = [
        key
        for key, values in whole.axes.items()
        if key != POLICY and set(map(in_paper, study.values(key))) != set(map(in_paper, values))
    ]
    if changed:
        parts.append(
            Caution(f"The paper pools other values of {', '.join(changed)}, so its means may not compare.")
        )
    rows = list(_departures(study, whole.axes))
    return Section(
        "Departures from the paper's text", [*parts, Table(["The text", "Here", "Why"], rows, prose=True)]
    )


def sensor_figures(study: Study) -> Section:
    ours = study.scenario.sensor.rates(0)
    surface, decay = drawn = plots.panels(2, height=3.6)
    rates = np.linspace(0, 0.5, 26)
    bits = [[i_step(positive, negative) for positive in rates] for negative in rates]
    filled = surface.contourf(rates, rates, bits, np.linspace(0, 0.75, 16), cmap="viridis")
    surface.figure.colorbar(filled, label="bits")
    surface.plot(*ours, "*", color="white", markersize=13, markeredgecolor="black")
    surface.set(title="Fig. 2: I_step", xlabel="false-positive rate α", ylabel="false-negative rate β")
    surface.grid(False)
    steps = np.linspace(0, 100, 201)
    for index, sensor in enumerate(
        dict.fromkeys([ours, (0.01, 0.01), (0.05, 0.1), (0.2, 0.3), (0.35, 0.35)])
    ):
        name = f"α = {sensor[0]:g}, β = {sensor[1]:g}: {i_step(*sensor):.3f} bits"
        colour = plots.look(index)["color"]
        decay.plot(
            steps, [trust(k, 2, *sensor) for k in steps], color=colour, label=name, lw=1.2 if index else 2.5
        )
    decay.set(title="Fig. 3: trust γ, for two agents", xlabel="steps of blackout", ylabel="γ")
    caption = (
        f"The star and the thick line are this scenario's sensor. I_step(0.1, 0.2) is {i_step(0.1, 0.2):.4f} bits "
        f"(paper: 0.114, from a Riemann sum), and I_step(0, 0) is {i_step(0, 0):.4f} (paper: 0.7213)."
    )
    return Section("Figs. 2 and 3", [plots.finish(drawn, caption)])
