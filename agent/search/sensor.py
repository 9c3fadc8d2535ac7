"""The binary sensor of Eq. 1, and the figures that follow from it alone (Eqs. 8 to 10)."""

import functools
import math
from typing import NamedTuple

import numpy as np

from netem.inputs import InputError

# Stands for a rate of 0 in a belief, so that looks which contradict each other leave it valid.
_LEAST_RATE = 1e-300


class Sensor(NamedTuple):
    true_positive: float
    false_negative: float
    false_positive: float
    true_negative: float
    hit_log_ratio: float  # what a hit adds to the log weight of its cell
    miss_log_ratio: float


def make_sensor(false_positive: float, false_negative: float) -> Sensor:
    false_positive, false_negative = max(false_positive, _LEAST_RATE), max(false_negative, _LEAST_RATE)
    true_positive, true_negative = 1.0 - false_negative, 1.0 - false_positive
    hit, miss = math.log(true_positive / false_positive), math.log(false_negative / true_negative)
    return Sensor(true_positive, false_negative, false_positive, true_negative, hit, miss)


@functools.cache
def _nodes() -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(200)
    return (nodes + 1) / 2, weights / 2


@functools.lru_cache(maxsize=256)
def i_step(false_positive: float, false_negative: float) -> float:
    """I_step in bits (Eq. 9): the information that two looks at one cell share, averaged over its belief."""
    if not (0 <= false_positive <= 1 and 0 <= false_negative <= 1):
        raise InputError("a sensor's rates must lie between 0 and 1")
    belief, weights = _nodes()
    present = np.array([1 - false_negative, false_negative])  # the chances of a hit and of a miss
    absent = np.array([false_positive, 1 - false_positive])

    def entropy(if_present: np.ndarray, if_absent: np.ndarray) -> np.ndarray:
        chance = np.outer(if_present, belief) + np.outer(if_absent, 1 - belief)
        return np.asarray(-(chance * np.log2(np.maximum(chance, _LEAST_RATE))).sum(axis=0))

    one_look = entropy(present, absent)
    two_looks = entropy(np.outer(present, present), np.outer(absent, absent))
    return max(0.0, float(weights @ (2 * one_look - two_looks)))


def trust(blackout_steps: float, agents: int, false_positive: float, false_negative: float) -> float:
    """The trust factor γ (Eq. 10)."""
    return math.exp(-blackout_steps * trust_decay(agents, false_positive, false_negative))


def trust_decay(agents: int, false_positive: float, false_negative: float) -> float:
    """What one step of blackout takes from ln γ."""
    return math.log2(agents) * i_step(false_positive, false_negative)
