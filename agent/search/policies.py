"""A policy is a gate, a fusion rule and a planner's objective. This is the table of the built-in ones."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from agent.arrays import Array, Floats

Gate = Callable[[Sequence[float], float], bool]
"""(the entropy ratios heard, the agent's own among them; the threshold) -> whether to swap maps."""

Fusion = Callable[["Floats", "Array"], "Floats"]
"""(beliefs, visit counts; each of shape (members, rows, cols)) -> the merged belief, at any scale."""

Planner = Callable[["Floats", tuple[int, int], Sequence[tuple[int, int]]], tuple[int, int]]
"""(the belief, of shape (rows, cols); the agent's cell; the cells that it can move to) -> one of those."""


def mean_gate(ratios: Sequence[float], threshold: float) -> bool:
    """Eqs. 11 and 12."""
    return sum(ratios) / len(ratios) < threshold


def lowest_gate(ratios: Sequence[float], threshold: float) -> bool:
    """Opens as soon as any one agent is sure, however large the team."""
    return min(ratios) < threshold


GATES: dict[str, Gate] = {"mean": mean_gate, "lowest": lowest_gate}
FUSIONS = ("arithmetic", "geometric", "product", "visit-weighted")


@dataclass(frozen=True)
class Policy:
    """How a team shares maps and plans.

    `gate` of None merges at every contact. `visits` says whether visit counts are sent, and whether a merge
    resets them. `objective` is what the planner seeks while the gate is open; otherwise it reduces entropy.
    `decay` mixes the previous merged map back in by the trust factor γ. `shares` is what goes on the air.
    """

    fusion: str | Fusion = "visit-weighted"
    gate: str | Gate | None = None
    visits: Literal["unused", "kept", "reset"] = "reset"
    objective: Literal["entropy", "detection", "blend"] = "entropy"
    planner: Planner | None = None
    decay: Literal["none", "fixed", "adaptive"] = "none"
    shares: Literal["maps", "looks", "evidence", "nothing"] = "maps"


POLICIES = {
    "arith": Policy("arithmetic", visits="unused"),
    "geom": Policy("geometric", visits="unused"),
    "product": Policy("product", visits="unused"),
    "vw-kl": Policy(visits="kept"),
    "vw-kl-r": Policy(),
    "eg-kl": Policy(gate="mean"),
    "eg-tdp": Policy(gate="mean", objective="detection"),
    "eg-istep": Policy(gate="mean", objective="blend"),
    "eg-any": Policy(gate="lowest", objective="detection"),
    "td-kl": Policy(decay="fixed"),
    "td-kl-a": Policy(decay="adaptive"),
    "full-comm": Policy(shares="looks"),
    "evidence": Policy(shares="evidence"),
    "silent": Policy(shares="nothing"),
}
