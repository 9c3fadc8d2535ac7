"""How a sweep departs from the search paper's text."""

from collections.abc import Iterator, Mapping, Sequence

from beliefgate.dotted import flatten
from beliefgate.reports import plots
from beliefgate.reports.chapters.search import POLICY, TARGET
from beliefgate.reports.page import Caution, Part, Section, Table
from beliefgate.reports.search_paper.published import in_paper
from beliefgate.reports.study import Study
from beliefgate.scenario_file import load_scenario
from beliefgate.sweeps.plan import label

_TITLE = (
    "Entropy-Gated Belief Coordination for Decentralized Multi-Agent Search Under Intermittent Communication"
)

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
        f"Figures headed “paper” are those published in “{_TITLE}”. All others are this sweep's."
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
