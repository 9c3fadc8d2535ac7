"""Fusion rules. Each takes beliefs and visit counts of shape (members, cells), and fills `merged` at any scale."""

import math
from collections.abc import Callable

import numpy as np

from agent.arrays import Cells, Floats
from agent.jit import inline_kernel, kernel
from agent.search.belief import LEAST_PROBABILITY, add_up, heaviest
from agent.search.logarithm import log
from agent.search.policies import Fusion
from netem.inputs import InputError

Rule = Callable[[Floats, Cells, Floats], None]

_PRODUCT_FLOOR = 1e-10  # as in the paper's simulator


@kernel
def arithmetic(beliefs: Floats, visits: Cells, merged: Floats) -> None:
    merged[:] = 0.0
    share = 1 / len(beliefs)
    for member in range(len(beliefs)):
        for cell in range(merged.size):
            merged[cell] += beliefs[member, cell] * share


@inline_kernel
def _scale_to_peak(merged: Floats) -> None:
    scale = 1 / merged[heaviest(merged)]
    for cell in range(merged.size):
        merged[cell] *= scale


@kernel
def product(beliefs: Floats, visits: Cells, merged: Floats) -> None:
    """What the paper's simulator calls "Geom": the product, with no root."""
    merged[:] = 1.0
    for member in range(len(beliefs)):
        for cell in range(merged.size):
            merged[cell] *= max(beliefs[member, cell], _PRODUCT_FLOOR)
        if member % 8 == 7:  # a large team's product would underflow
            _scale_to_peak(merged)


@kernel
def geometric(beliefs: Floats, visits: Cells, merged: Floats) -> None:
    merged[:] = 0.0
    for member in range(len(beliefs)):
        for cell in range(merged.size):
            merged[cell] += log(max(beliefs[member, cell], LEAST_PROBABILITY))
    for cell in range(merged.size):
        merged[cell] = math.exp(merged[cell] / len(beliefs))
    _scale_to_peak(merged)


@kernel
def visit_weighted(beliefs: Floats, visits: Cells, merged: Floats) -> None:
    """Eqs. 6 and 7. The first member's counts are overwritten with the team's."""
    for cell in range(merged.size):
        merged[cell] = (visits[0, cell] + 1.0) * beliefs[0, cell]
    for member in range(1, len(beliefs)):
        for cell in range(merged.size):
            merged[cell] += (visits[member, cell] + 1.0) * beliefs[member, cell]
            visits[0, cell] += visits[member, cell]
    for cell in range(merged.size):
        merged[cell] /= visits[0, cell] + float(len(beliefs))


@kernel
def decay(merged: Floats, anchor: Floats, trust: float) -> None:
    """γ of the new merged map and 1 − γ of the anchor."""
    scale = trust / add_up(merged)
    for cell in range(merged.size):
        merged[cell] = scale * merged[cell] + (1 - trust) * anchor[cell]


_RULES: dict[str, Rule] = {
    "arithmetic": arithmetic,
    "geometric": geometric,
    "product": product,
    "visit-weighted": visit_weighted,
}


def fusion_rule(fusion: str | Fusion, shape: tuple[int, int]) -> Rule:
    """A built-in rule by name, or a user's function, whose every result is checked."""
    if isinstance(fusion, str):
        if fusion not in _RULES:
            raise InputError(f"{fusion!r} is not a fusion rule: use {', '.join(_RULES)} or a function")
        return _RULES[fusion]

    def checked(beliefs: Floats, visits: Cells, merged: Floats) -> None:
        result = np.asarray(fusion(beliefs.reshape(-1, *shape), visits.reshape(-1, *shape)), np.float64)
        if result.shape != shape:
            raise InputError(f"the fusion rule returned the shape {result.shape}, not {shape}")
        if not (np.isfinite(result).all() and result.min() >= 0 and result.max() > 0):
            raise InputError("the fusion rule returned a map that is negative, not finite, or all zero")
        merged[:] = result.ravel() / result.max()

    return checked
