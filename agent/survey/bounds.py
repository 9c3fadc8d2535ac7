"""When a cell's looks are enough for a label.

Each test asks the beta-binomial mixture to rule out the far edge of the tolerance band. How much evidence that
takes depends on what is known of the looks, and the error rate is shared out between two kinds of test:

- `WHOLE`: they are all that the team took up to some step. That is one martingale for each cell, whoever holds it.
- k = 1, 2, ...: they are the first looks of each of k agents, cut wherever the radio happened to cut them. The cuts
  may depend on what was seen, so this test holds at all cuts at once. It discounts each look by a factor η, since
  the greatest value S that one agent's likelihood ratio ever takes has E[S^η] ≤ 1 / (1 - η).

docs/survey.md has the argument in full.
"""

import functools
import math
from typing import Any

import numpy as np

from agent.arrays import Array
from agent.jit import inline_kernel, kernel

KEEP, UNLABELLED, REJECT = 1, 0, -1
WHOLE = 0
TEST = np.dtype([("discount", "f8"), ("log_bar", "f8")])
_MIXING_NATS = 2.0  # about what the mixture loses to the best single guess; it only tunes the discount
_LOG_PI = math.log(math.pi)  # B(½, ½) = π


@functools.lru_cache(maxsize=16)
def make_tests(cells: int, team: int, error_rate: float) -> Array:
    """Indexed by `WHOLE` or the number of agents whose looks are added up. Do not write to it."""
    log_bar = math.log(cells * min(team, 2) / error_rate)
    tests = np.array([(1.0, log_bar)] * (team + 1), TEST)
    discounts = np.linspace(0.01, 0.99, 99)
    for agents in range(1, team + 1 if team > 1 else 0):
        tests["log_bar"][agents] += math.log(agents * (agents + 1) * math.comb(team, agents))
        if agents > 1:
            log_bars = tests["log_bar"][agents] - (agents - 1) * np.log1p(-discounts)
            best = np.argmin((log_bars + _MIXING_NATS) / discounts)
            tests[agents] = discounts[best], log_bars[best]
    return tests


@inline_kernel
def log_mixture(looks: float, hits: float, mean: float) -> float:
    """ln of B(s+½, n−s+½) / (B(½, ½) pˢ (1−p)ⁿ⁻ˢ): the evidence against the mean p after s hits in n looks."""
    misses = looks - hits
    log_beta = math.lgamma(hits + 0.5) + math.lgamma(misses + 0.5) - math.lgamma(looks + 1.0)
    return log_beta - _LOG_PI - hits * math.log(mean) - misses * math.log1p(-mean)


@kernel
def radius(rule: Any, looks: int) -> float:
    """The paper's half-width U; or, for the mixture, a half-width that holds its whole interval."""
    if rule.paper:
        return 2 * math.sqrt(
            (2 * math.log(math.log2(2 * looks)) + math.log(12) + rule.log_odds) / (2 * looks)
        )
    return math.sqrt((0.5 * math.log(looks) + math.log(4) + rule.log_odds) / (2 * looks))


@kernel
def verdict(rule: Any, test: Any, looks: int, hits: int) -> int:
    """The paper's rule is the stricter one on the team's whole record, so there it decides alone."""
    mean = hits / looks
    label = KEEP if mean >= rule.threshold else REJECT
    edge = rule.threshold - label * rule.tolerance
    gap = abs(mean - edge)
    if looks * gap * gap < test.log_bar * edge * (1 - edge):  # χ² is above the evidence, and far cheaper
        return UNLABELLED
    if rule.paper and gap < radius(rule, looks):
        return UNLABELLED
    evidence = log_mixture(test.discount * looks, test.discount * hits, edge)
    return label if evidence >= test.log_bar else UNLABELLED
