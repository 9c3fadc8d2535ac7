"""Means and shares with their 95% intervals."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from agent.arrays import Floats

_Z = 1.959964


class Estimate(NamedTuple):
    """`low` and `high` are None if there was just one value."""

    value: float
    low: float | None
    high: float | None


def mean_interval(values: Sequence[float] | Floats) -> Estimate:
    """Student's t interval. For a paired comparison, pass the differences."""
    mean, count = float(np.mean(values)), len(values)
    if count < 2:
        return Estimate(mean, None, None)
    half = float(stdtrit(count - 1, 0.975) * np.std(values, ddof=1) / math.sqrt(count))
    return Estimate(mean, mean - half, mean + half)


def share_interval(hits: int, count: int) -> Estimate:
    """Wilson's interval."""
    share, spread = hits / count, _Z**2 / count
    centre = (share + spread / 2) / (1 + spread)
    half = _Z * math.sqrt(share * (1 - share) / count + spread / (4 * count)) / (1 + spread)
    return Estimate(share, max(0.0, centre - half), min(1.0, centre + half))


def saving_interval(spent: Sequence[float] | Floats, baseline: Sequence[float] | Floats) -> Estimate | None:
    """1 − Σ spent / Σ baseline over paired runs, by the delta method. None if the baseline spent nothing."""
    used, base = np.asarray(spent, np.float64), np.asarray(baseline, np.float64)
    if not base.any():
        return None
    ratio = used.sum() / base.sum()
    return mean_interval(1 - ratio - (used - ratio * base) / base.mean())
