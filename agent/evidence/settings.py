"""`search.motion`: what the `evidence` policy assumes about how the target moves."""

from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from agent.evidence.switching import SWITCH_STEPS
from netem.inputs import InputError, Settings

MAX_HYPOTHESES = 32
MAX_WEIGHTS = 100_000_000  # agents × headings × cells
MAX_GENERAL_CELLS = 100_000  # above this only the slowest drifts are kept, which is a fifth of the work
COMPASS = ("n", "ne", "e", "se", "s", "sw", "w", "nw")

Chance = Annotated[float, Field(ge=0, le=1, strict=True)]
Weight = Annotated[float, Field(ge=1e-9, le=1e9, strict=True)]


class Hypothesis(Settings):
    """One way to move. At every `every`-th step the target hops with these chances, or else stays.

    North is towards row 0. `headings` adds copies that are turned by right angles (4) or by 45° (8).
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

    @model_validator(mode="after")
    def _check_sums(self) -> Self:
        if sum(self.hops) > 1 + 1e-12:
            raise ValueError(f"the chances {', '.join(COMPASS)} add up to {sum(self.hops):g}, more than 1")
        if (self.leave + self.turn) * SWITCH_STEPS > 1:
            raise ValueError(f"leave and turn must add up to at most 1/{SWITCH_STEPS}")
        return self


Motion = Literal["unknown", "still"] | tuple[Hypothesis, ...]


def _drift(weight: float, **hops: float) -> Hypothesis:
    """A slow one. It hops at every 4th step, which spares work and keeps its pace even."""
    shape = {"every": 4, "headings": 4, "wall": "turn", "leave": 5e-4, "turn": 8e-3, "weight": weight}
    return Hypothesis.model_validate(shape | hops)


def _diffusion(weight: float, straight: float, diagonal: float) -> Hypothesis:
    hops = {point: straight if len(point) == 1 else diagonal for point in COMPASS}
    return Hypothesis.model_validate({"every": 4, "leave": 5e-4, "weight": weight} | hops)


LEAN = (
    # Still: for good, and for a while.
    Hypothesis(weight=0.6, entry=0.02, leave=2e-5),
    Hypothesis(weight=0.2, entry=1.3, leave=2e-3),
    _diffusion(0.1, straight=0.03, diagonal=0.01),
    _diffusion(0.07, straight=0.1, diagonal=0.06),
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
    # At about 1: unsteadily, and in a line.
    Hypothesis(
        n=0.54,
        ne=0.18,
        nw=0.18,
        se=0.05,
        sw=0.05,
        headings=8,
        wall="dodge",
        weight=0.16,
        entry=0.06,
        leave=5e-4,
    ),
    Hypothesis(n=1, headings=8, wall="turn", weight=0.08, entry=0.15, leave=2e-3, turn=2e-3),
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
    headings = sum(hypothesis.headings for hypothesis in hypotheses(motion, cells))
    if agents * headings * cells > MAX_WEIGHTS:
        raise InputError(
            f"agents × cells × the {headings} headings of search.motion is past the limit of {MAX_WEIGHTS:,}: "
            'shrink the team or grid, declare fewer hypotheses, or set search.motion = "still"'
        )
