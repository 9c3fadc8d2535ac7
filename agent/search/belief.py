"""A belief over a still target, with a constant-time update (Eq. 2) and entropy.

A look rescales one cell against all others, so weights are kept unnormalised, with running sums. The log weights
are the exact state. The weights are their exponentials, clamped so that no cell overflows or becomes impossible;
only a wall has weight 0. One cell, the lead, is kept out of the sums: a peak can then grow for ever and collapse
again without touching them. The sums are made afresh when rounding or range threatens them.
"""

import math
from typing import NamedTuple

import numpy as np

from agent.arrays import Array, Floats
from agent.jit import inline_kernel, kernel, summing_kernel
from agent.search.logarithm import bits_of, log

_LOG_CLAMP = 300.0
_LEAST_WEIGHT, _GREATEST_WEIGHT = math.exp(-_LOG_CLAMP), math.exp(_LOG_CLAMP)
_LEAST_REST, _GREATEST_REST = 1e-60, 1e60  # far inside the clamps, so those never show in a probability
_MAX_CHURN = 1e6  # bounds the sums' relative error at 1e-10
LEAST_PROBABILITY = 1e-270

_SUMS = np.dtype(
    [
        ("lead", np.int64),
        ("rest", np.float64),  # Σ w, without the lead
        ("rest_wlnw", np.float64),  # Σ w·ln w, without the lead
        ("churn", np.float64),  # the size of all that has passed through `rest` since it was summed
    ]
)


class Belief(NamedTuple):
    weight: Floats
    log_weight: Floats
    sums: Array


def make_belief(log_weight: Floats) -> Belief:
    """A belief from log weights at any offset; a wall's is minus infinity."""
    belief = Belief(np.empty(log_weight.size), log_weight.copy(), np.zeros(1, _SUMS))
    resum(belief)
    return belief


@inline_kernel
def clamped(log_weight: float) -> float:
    return min(max(log_weight, -_LOG_CLAMP), _LOG_CLAMP)


@summing_kernel
def _sum_rest(belief: Belief, lead: int) -> None:
    weight, log_weight = belief.weight, belief.log_weight
    lead_weight, weight[lead] = weight[lead], 0.0
    rest = rest_wlnw = 0.0
    for cell in range(weight.size):
        rest += weight[cell]
        rest_wlnw += weight[cell] * max(log_weight[cell], -_LOG_CLAMP)
    weight[lead] = lead_weight
    sums = belief.sums[0]
    sums["lead"], sums["rest"], sums["rest_wlnw"], sums["churn"] = lead, rest, rest_wlnw, 0.0


@kernel
def resum(belief: Belief) -> None:
    """Makes weights and sums afresh from the log weights, scaled so that the runner-up weighs 1."""
    log_weight = belief.log_weight
    lead, runner_up = 0, -math.inf
    for cell in range(1, log_weight.size):
        runner_up = max(runner_up, min(log_weight[cell], log_weight[lead]))
        if log_weight[cell] > log_weight[lead]:
            lead = cell
    for cell in range(log_weight.size):
        log_weight[cell] -= runner_up
        belief.weight[cell] = math.exp(clamped(log_weight[cell])) if log_weight[cell] > -math.inf else 0.0
    _sum_rest(belief, lead)


@inline_kernel
def heaviest(values: Floats) -> int:
    """The first greatest of non-negative values. Their bits order as they do, and compare on vectors."""
    most = 0
    for index in range(values.size):
        most = max(most, bits_of(values[index]))
    for index in range(values.size):
        if bits_of(values[index]) == most:
            return index
    return 0


@summing_kernel
def add_up(values: Floats) -> float:
    total = 0.0
    for index in range(values.size):
        total += values[index]
    return total


@kernel
def adopt(belief: Belief, merged: Floats) -> None:
    """Becomes `merged`, a map with values in [0, 2], which is overwritten. Walls stay walls."""
    weight, log_weight = belief.weight, belief.log_weight
    for cell in range(merged.size):
        merged[cell] = max(merged[cell], LEAST_PROBABILITY) if weight[cell] > 0 else 0.0
    lead = heaviest(merged)
    peak, merged[lead] = merged[lead], 0.0
    scale = 1.0 / add_up(merged)
    merged[lead] = peak
    for cell in range(merged.size):
        scaled = min(max(merged[cell] * scale, _LEAST_WEIGHT), _GREATEST_WEIGHT)
        weight[cell] = scaled if merged[cell] > 0 else 0.0
        log_weight[cell] = log(scaled) if merged[cell] > 0 else -math.inf
    _sum_rest(belief, lead)


@inline_kernel
def update(belief: Belief, cell: int, log_ratio: float) -> None:
    """Eq. 2, for a look whose likelihood is exp(log_ratio) times greater if the target is on `cell`."""
    weight, log_weight, sums = belief.weight, belief.log_weight, belief.sums[0]
    old_weight, old_log = weight[cell], clamped(log_weight[cell])
    if old_weight == 0:
        return
    log_weight[cell] += log_ratio
    weight[cell] = math.exp(clamped(log_weight[cell]))
    if cell == sums["lead"]:
        return
    entering = cell
    if log_weight[cell] > log_weight[sums["lead"]]:
        entering, sums["lead"] = sums["lead"], cell
    sums["churn"] += sums["rest"] + weight[entering]
    sums["rest"] += weight[entering] - old_weight
    sums["rest_wlnw"] += weight[entering] * clamped(log_weight[entering]) - old_weight * old_log
    if not max(sums["churn"] / _MAX_CHURN, _LEAST_REST) < sums["rest"] < _GREATEST_REST:
        resum(belief)


@inline_kernel
def total_weight(belief: Belief) -> float:
    sums = belief.sums[0]
    return float(sums["rest"] + belief.weight[sums["lead"]])


@inline_kernel
def probability(belief: Belief, cell: int) -> float:
    return float(belief.weight[cell] / total_weight(belief))


@inline_kernel
def lead_entropy(belief: Belief, lead: float, rest: float) -> float:
    """The entropy in nats if the lead had probability `lead` and the other cells, as they are, shared `rest`."""
    sums = belief.sums[0]
    rest_entropy = max(0.0, math.log(sums["rest"]) - sums["rest_wlnw"] / sums["rest"])
    small, large = max(min(lead, rest), 1e-308), max(lead, rest)
    return float(rest * rest_entropy - small * math.log(small) - large * math.log1p(-small))


@inline_kernel
def entropy(belief: Belief) -> float:
    """In nats."""
    sums, total = belief.sums[0], total_weight(belief)
    return lead_entropy(belief, belief.weight[sums["lead"]] / total, sums["rest"] / total)


@summing_kernel
def map_entropy(probabilities: Floats) -> float:
    """The entropy in nats of a map that sums to 1."""
    total = 0.0
    for cell in range(probabilities.size):
        total -= probabilities[cell] * log(max(probabilities[cell], LEAST_PROBABILITY))
    return total
