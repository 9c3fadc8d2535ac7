"""`search.motion`: what the `evidence` policy assumes about how the target moves."""

from typing import Annotated, Literal, Self

from pydantic import Field, TypeAdapter, model_validator

from agent.evidence.switching import SWITCH_STEPS
from netem.inputs import InputError, Settings

MAX_HYPOTHESES = 32
MAX_WEIGHTS = 100_000_000  # agents × headings × cells
MAX_GENERAL_CELLS = 100_000  # above this the quick drifts, which are half the work, are left out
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

LEAN = (
    # Still: for good, and for a while.
    Hypothesis(weight=0.6, entry=0.02, leave=2e-5),
    Hypothesis(weight=0.1, entry=0.2, leave=2e-3),
    # Diffusing, at three rates.
    Hypothesis(
        n=0.03, e=0.03, s=0.03, w=0.03, ne=0.01, se=0.01, sw=0.01, nw=0.01, every=4, weight=0.1, leave=5e-4
    ),
    Hypothesis(n=0.13, e=0.13, s=0.13, w=0.13, every=2, weight=0.07, leave=5e-4),
    Hypothesis(n=0.18, e=0.18, s=0.18, w=0.18, wall="dodge", weight=0.05, leave=5e-4),
    # Drifting slowly, by stairs and in a line.
    Hypothesis(n=0.19, ne=0.05, e=0.19, every=4, headings=4, weight=0.08, leave=5e-4, turn=6e-3),
    Hypothesis(n=0.42, ne=0.02, nw=0.02, every=4, headings=8, weight=0.12, leave=5e-4, turn=6e-3),
)
GENERAL = (
    *LEAN,
    # Drifting quickly: unsteadily, and in a line.
    Hypothesis(
        n=0.5,
        ne=0.15,
        nw=0.15,
        e=0.04,
        w=0.04,
        se=0.04,
        sw=0.04,
        s=0.04,
        headings=8,
        wall="dodge",
        weight=0.1,
        leave=5e-4,
    ),
    Hypothesis(n=1, headings=8, wall="turn", weight=0.04, leave=2e-3, turn=2e-3),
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
    return 1e-5 if motion == "unknown" else 1e-200


def check_size(motion: Motion, agents: int, cells: int) -> None:
    headings = sum(hypothesis.headings for hypothesis in hypotheses(motion, cells))
    if agents * headings * cells > MAX_WEIGHTS:
        raise InputError(
            f"agents × cells × the {headings} headings of search.motion is past the limit of {MAX_WEIGHTS:,}: "
            'shrink the team or grid, declare fewer hypotheses, or set search.motion = "still"'
        )
