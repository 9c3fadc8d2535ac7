"""Draws small scenarios. A case is a dict of dotted keys, and its seed and number alone decide it."""

from collections.abc import Mapping
from pathlib import Path
from random import Random
from typing import Any, get_args

from agent.search.codecs import CODECS
from agent.search.policies import POLICIES
from agent.settings import WorldSettings
from beliefgate.faults import Fault, Health, Verb
from beliefgate.scenario_file import load_scenario
from netem.inputs import InputError
from netem.radios import RADIOS

Case = dict[str, Any]

_HERE = Path(__file__).parent
_MAX_DRAWS = 50
_TARGETS = get_args(WorldSettings.model_fields["target"].annotation)
_IMPAIRMENTS = (  # the chance of each, and its forms
    (
        0.5,
        (
            "loss 5%",
            "loss 20%",
            "loss 50%",
            "loss 100%",
            "loss gemodel 10% 30%",
            "loss gemodel 5% 20% 80% 5%",
        ),
    ),
    (
        0.45,
        (
            "delay 10ms",
            "delay 1s",
            "delay 200ms 200ms",
            "delay 2s 1500ms 50%",
            "delay 300ms 100ms distribution normal",
            "delay 400ms reorder 30%",
            "delay 1500ms reorder 50% gap 3",
        ),
    ),
    (0.25, ("duplicate 10%", "duplicate 50% 50%", "duplicate 100%")),
    (0.25, ("corrupt 5%", "corrupt 30%")),
    (0.2, ("rate 1200bit", "rate 9600bit", "rate 100kbit 8")),
    (0.15, ("limit 1", "limit 4", "limit 30")),
)


def draw_case(seed: int, number: int, pinned: Mapping[str, Any]) -> Case:
    """A valid case in which the `pinned` keys have their given values."""
    draws = Random(f"chaos {seed} {number}")
    for attempt in range(1, _MAX_DRAWS + 1):
        case = _draw(draws, pinned)
        try:
            load_scenario(None, case).brief()
            break
        except InputError:  # a pinned key may rule out what was drawn beside it
            if attempt == _MAX_DRAWS:
                raise
    return case


def _draw(draws: Random, pinned: Mapping[str, Any]) -> Case:
    # A pinned key of one mission's table chooses that mission.
    named = {key.partition(".")[0] for key in pinned} & {"search", "survey"}
    mission = pinned.get("mission") or min(named, default=draws.choice(("survey", *["search"] * 7)))
    case: Case = {
        "seed": draws.randrange(1_000_000),
        "agents": draws.choice((1, 2, 2, 2, 3, 3, 3, 3, 4, 5)),
        "steps": draws.randint(5, 40 if mission == "search" else 100),
        "mission": mission,
    }
    case |= {key: value for key, value in pinned.items() if key in case or key == "search.policy"}
    load_scenario(None, case)  # all else is drawn to fit these
    case |= _maybe(draws, 0.2, "step_seconds", 0.25, 10.0)
    if mission == "search":
        case |= _search(draws, case["agents"], case.get("search.policy"))
    else:
        case |= _survey(draws)
    case |= _link(draws, case["agents"])
    return case | {"faults": _faults(draws, case["agents"], case["steps"])} | dict(pinned)


def _maybe(draws: Random, chance: float, key: str, *values: object) -> Case:
    return {key: draws.choice(values)} if draws.random() < chance else {}


def _grid(draws: Random) -> Case:
    if draws.random() < 0.1:
        return {"world.obstacles": str(_HERE / "rooms.map")}
    return {"world.size": [draws.randint(1, 7), draws.randint(6, 8)]}


def _search(draws: Random, agents: int, policy: str | None) -> Case:
    policy = policy or draws.choice([*POLICIES, "eg-tdp", "evidence", "evidence"])
    case = _grid(draws) | {"search.policy": policy}
    if policy == "evidence":
        drifting = [{"e": 0.3, "s": 0.1, "headings": 4, "wall": "turn", "leave": 0.01}, {"leave": 0.01}]
        case["search.motion"] = draws.choice(("still", "still", drifting, "unknown"))
    else:
        case |= _maybe(draws, 0.9, "search.codec", *CODECS, "delta")
        case |= _maybe(draws, 0.7, "search.threshold", 0.8, 0.9, 2.0)
        case |= _maybe(draws, 0.1, "search.gain", "assume-miss")
        case |= _maybe(draws, 0.2, "search.horizon", 1, 5)
    own_rates = [draws.choice((0.0, 0.05, 0.3)) for _ in range(agents)]
    case |= _maybe(draws, 0.3, "sensor.false_positive", 0.0, 0.4, own_rates)
    case |= _maybe(draws, 0.3, "sensor.false_negative", 0.0, 0.5)
    case |= _maybe(draws, 0.2, "world.prior_offset", 0.3)
    return case | _maybe(draws, 0.5, "world.target", *_TARGETS)


def _survey(draws: Random) -> Case:
    """A few cells that are easy to tell, so that labels come within a short run."""
    case: Case = {"world.size": draws.choice(([2, 3], [1, 5], [3, 3])), "survey.error_rate": 1e-9}
    case |= {"survey.interesting": 2, "survey.high": draws.choice((1.0, 0.95)), "survey.low": 0.0}
    case |= _maybe(draws, 0.5, "survey.bandit_share", 0.0, 1.0)
    case |= _maybe(draws, 0.2, "survey.strategy", "sweep") | _maybe(draws, 0.1, "survey.bound", "paper")
    for key, value in (("pooling", True), ("one_cell_a_step", True), ("news_first", False)):
        case |= _maybe(draws, 0.3, f"survey.{key}", value)
    return case


def _netem(draws: Random) -> str:
    return " ".join(draws.choice(forms) for chance, forms in _IMPAIRMENTS if draws.random() < chance)


def _link(draws: Random, agents: int) -> Case:
    rule = draws.choice(
        ("poisson", "poisson", "pairwise", "pairwise", "periodic", "always", "range", "trace")
    )
    case: Case = {"link.netem": _netem(draws)}
    if rule == "range":
        case["link.range_cells"] = draws.choice((1, 2, 4))
    elif rule == "trace":
        case["link.trace"] = str(_HERE / "contacts.txt")
    elif rule == "always":
        case["link.mean_gap"] = 0
    else:
        case |= {"link.schedule": rule, "link.mean_gap": draws.choice((1, 2, 3, 5, 10))}
    case |= _maybe(draws, 0.4, "link.window_seconds", 0.3, 2.5, 8.0)
    case |= _maybe(draws, 0.2, "link.window_length", "exponential")
    case |= _maybe(draws, 0.2, "link.radio", *RADIOS)
    case |= _maybe(draws, 0.5, "link.mtu", 32, 33, 64, 100, 300)
    if "link.radio" in case:
        case |= _maybe(draws, 0.3, "link.duty_cycle", 0.003)
    if agents > 1 and draws.random() < 0.2:
        sender, receiver = draws.sample(range(agents), 2)
        case["link.pairs"] = [{"from": sender, "to": receiver, "netem": _netem(draws)}]
    return case


def _faults(draws: Random, agents: int, steps: int) -> list[dict[str, Any]]:
    """Some steps get several faults, since one right after another is where things break."""
    health, faults = Health(agents), []
    moments = [draws.randint(1, steps) for _ in range(6)]
    for at in sorted(draws.choices(moments, k=draws.randint(0, 10))):
        while True:
            fault = {"at": at, **_fault(draws, agents)}
            try:
                health.apply(Fault.model_validate(fault))
                break
            except InputError:
                continue
        faults.append(fault)
    return faults


def _fault(draws: Random, agents: int) -> dict[str, Any]:
    verb = draws.choice((*get_args(Verb), "kill", *("restart", "resume", "restart-broker") * 3))
    fault: dict[str, Any] = {"do": verb}
    if verb == "netem":
        fault["netem"] = _netem(draws)
        for key, agent in zip(("from", "to"), draws.sample(range(agents), min(agents, 2)), strict=False):
            fault |= _maybe(draws, 0.25, key, agent)
    elif verb != "heal" and not verb.endswith("broker"):
        fault["agents"] = sorted(draws.sample(range(agents), draws.choice((1, 1, draws.randint(1, agents)))))
    return fault | (_maybe(draws, 0.4, "one_way", True) if verb == "partition" else {})
