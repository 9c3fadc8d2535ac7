"""Means and shares with their 95% intervals, and tests."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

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


def share_interval(hits: float, count: int) -> Estimate:
    """Wilson's interval."""
    share, spread = hits / count, _Z**2 / count
    centre = (share + spread / 2) / (1 + spread)
    half = _Z * math.sqrt(share * (1 - share) / count + spread / (4 * count)) / (1 + spread)
    return Estimate(share, max(0.0, centre - half), min(1.0, centre + half))


def linearised(tops: Sequence[float] | Floats, bottoms: Sequence[float] | Floats) -> Floats:
    """A value for each pair, whose mean is Σ tops / Σ bottoms and whose spread is that ratio's: the delta method."""
    top, bottom = np.asarray(tops, np.float64), np.asarray(bottoms, np.float64)
    ratio = top.sum() / bottom.sum()
    return np.asarray(ratio + (top - ratio * bottom) / bottom.mean())


def saving_interval(spent: Sequence[float] | Floats, baseline: Sequence[float] | Floats) -> Estimate | None:
    """1 − Σ spent / Σ baseline over paired runs. None if the baseline spent nothing."""
    return mean_interval(1 - linearised(spent, baseline)) if np.any(baseline) else None


def p_value(differences: Floats) -> float | None:
    """Of Student's two-sided test that their mean is 0. None if there was just one.

    Equal differences have no spread to test against, so they get the sign test.
    """
    if (count := len(differences)) < 2:
        return None
    mean, error = abs(float(differences.mean())), float(differences.std(ddof=1)) / math.sqrt(count)
    if error <= 1e-12 * mean:  # equal, but for rounding
        return 2.0 ** (1 - count) if mean else 1.0
    return float(2 * stdtr(count - 1, -mean / error))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction for having made that many tests."""
    corrected, least = list(p_values), 0.0
    for rank, index in enumerate(np.argsort(p_values, kind="stable")):
        corrected[index] = least = max(least, min(1.0, (len(p_values) - rank) * p_values[index]))
    return corrected
