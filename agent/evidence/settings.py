"""`search.motion`: what the `evidence` policy assumes about how the target moves."""

from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from agent.evidence.switching import SWITCH_STEPS
from netem.inputs import InputError, Settings

MAX_HYPOTHESES = 32
MAX_WEIGHTS = 100_000_000  # agents × states × cells
MAX_GENERAL_CELLS = 100_000  # above this only the slowest drifts are kept, which is a fifth of the work
COMPASS = ("n", "ne", "e", "se", "s", "sw", "w", "nw")

Chance = Annotated[float, Field(ge=0, le=1, strict=True)]
Weight = Annotated[float, Field(ge=1e-9, le=1e9, strict=True)]


class Hypothesis(Settings):
    """One way to move. At every `every`-th step the target hops with these chances, or else stays.

    North is towards row 0. `headings` adds copies that are turned by right angles (4) or by 45° (8).
    With `back` the target loiters: after a hop, its only move is back to the cell that it left.
    """

    n: Chance = 0
    ne: Chance = 0
    e: Chance = 0
    se: Chance = 0
    s: Chance = 0
    sw: Chance = 0
    w: Chance = 0
    nw: Chance = 0
    every: int = Field(default=1, ge=1, le=1000, strict=True)
    back: Chance = 0
    headings: Literal[1, 4, 8] = 1
    wall: Literal["wait", "dodge", "rebound", "turn"] = "wait"
    weight: Weight = 1  # at the start
    entry: Weight | None = None  # among targets that have left a hypothesis; by default, `weight`
    leave: Chance = 0  # a step, for a hypothesis drawn by `entry`
    turn: Chance = 0  # a step, for any heading of this one

    @property
    def hops(self) -> tuple[float, ...]:
        """The chances, clockwise from north."""
        return tuple(getattr(self, point) for point in COMPASS)

    @property
    def shares(self) -> tuple[float, ...]:
        """How a target that takes it up is shared among its states: the headings, or home and then each hop."""
        if self.back:
            return (1, *(0 for chance in self.hops if chance))
        return (1 / self.headings,) * self.headings

    @model_validator(mode="after")
    def _check_sums(self) -> Self:
        if sum(self.hops) > 1 + 1e-12:
            raise ValueError(f"the chances {', '.join(COMPASS)} add up to {sum(self.hops):g}, more than 1")
        if (self.leave + self.turn) * SWITCH_STEPS > 1:
            raise ValueError(f"leave and turn must add up to at most 1/{SWITCH_STEPS}")
        if self.back and (self.headings > 1 or self.turn or self.wall not in ("wait", "dodge")):
            raise ValueError('with back there are no headings and no turn, and wall is "wait" or "dodge"')
        return self


Motion = Literal["unknown", "still"] | tuple[Hypothesis, ...]


def _drift(weight: float, **hops: float) -> Hypothesis:
    """A slow one. It hops at every 4th step, which spares work and keeps its pace even."""
    shape = {"every": 4, "headings": 4, "wall": "turn", "leave": 5e-4, "turn": 8e-3, "weight": weight}
    return Hypothesis.model_validate(shape | hops)


def _spreading(straight: float, diagonal: float, **rules: object) -> Hypothesis:
    """One that favours no direction."""
    return Hypothesis.model_validate(
        {point: straight if len(point) == 1 else diagonal for point in COMPASS} | rules
    )


LEAN = (
    # Still: for good, and for a while.
    Hypothesis(weight=0.6, entry=0.02, leave=2e-5),
    Hypothesis(weight=0.2, entry=1.3, leave=2e-3),
    # Diffusing.
    _spreading(straight=0.03, diagonal=0.01, every=4, weight=0.1, leave=5e-4),
    _spreading(straight=0.1, diagonal=0.06, every=4, weight=0.07, leave=5e-4),
    # Drifting at 0.07 cells a step: by stairs, and along an axis.
    _drift(0.2, n=0.16, e=0.16, ne=0.04),
    _drift(0.2, n=0.28, e=0.017, w=0.017),
)
GENERAL = (
    *LEAN,
    # At 0.16: by stairs, along an axis, and along a diagonal.
    _drift(0.12, n=0.25, e=0.25, ne=0.23),
    _drift(0.12, n=0.64, e=0.04, w=0.04),
    _drift(0.08, ne=0.4, n=0.05, e=0.05),
    # At 0.5, unsteadily, and at 1 in a line.
    Hypothesis(n=0.6, ne=0.2, nw=0.2, every=2, headings=8, wall="dodge", weight=0.5, entry=0.06, leave=0.01),
    Hypothesis(n=1, headings=8, wall="turn", weight=0.08, entry=0.15, leave=2e-3, turn=2e-3),
    # Loitering round a cell, wherever that is.
    _spreading(straight=0.235, diagonal=0, back=0.85, wall="dodge", weight=0.1, entry=0.5, leave=3e-4),
)

_DECLARED = TypeAdapter(tuple[Hypothesis, ...])


def read_motion(value: object) -> Motion:
    """A word, one table or a list of tables. Pydantic's own union would give an error for each of those."""
    if value in ("unknown", "still"):
        return "still" if value == "still" else "unknown"
    tables = [value] if isinstance(value, dict | Hypothesis) else value
    if not isinstance(tables, list | tuple) or not 1 <= len(tables) <= MAX_HYPOTHESES:
        raise ValueError(f'use "unknown", "still", or 1 to {MAX_HYPOTHESES} tables such as {{e = 0.1}}')
    return _DECLARED.validate_python(tables)


def hypotheses(motion: Motion, cells: int) -> tuple[Hypothesis, ...]:
    if motion == "unknown":
        return GENERAL if cells <= MAX_GENERAL_CELLS else LEAN
    return (Hypothesis(),) if motion == "still" else motion


def jump_chance(motion: Motion) -> float:
    """Of turning up on any cell, a step. For a declared model it only keeps every cell possible."""
    return 1e-4 if motion == "unknown" else 1e-200


def check_size(motion: Motion, agents: int, cells: int) -> None:
    states = sum(len(hypothesis.shares) for hypothesis in hypotheses(motion, cells))
    if agents * states * cells > MAX_WEIGHTS:
        raise InputError(
            f"agents × cells × the {states} states of search.motion is past the limit of {MAX_WEIGHTS:,}: "
            'shrink the team or grid, declare fewer hypotheses, or set search.motion = "still"'
        )
