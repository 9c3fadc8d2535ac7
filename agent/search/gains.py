"""What a look at one cell is worth, in constant time.

The forms below equal the paper's, but keep their precision where a belief is 1e-100 or 1 − 1e-100; the plain
forms round to 0 there and leave an agent without a slope to follow.
"""

from agent.jit import inline_kernel
from agent.search.belief import Belief, clamped, lead_entropy
from agent.search.logarithm import log1p
from agent.search.sensor import Sensor


@inline_kernel
def detection_chance(sensor: Sensor, belief: float) -> float:
    """One term of Eq. 13, less the false-positive rate, which is the same for every cell."""
    return belief * (sensor.true_positive - sensor.false_positive)


@inline_kernel
def _information(chance: float, divergence: float, lift: float, hit: float, miss: float) -> float:
    """Mutual information between a look and a state that has this `chance`.

    Without that state a look is a `hit` or a `miss`; with it, a hit is `lift` more likely. `divergence` is
    the Kullback-Leibler divergence of the look with the state from the look without it.
    """
    shift = chance * lift
    return chance * divergence - (hit + shift) * log1p(shift / hit) - (miss - shift) * log1p(-shift / miss)


@inline_kernel
def expected_drop(sensor: Sensor, belief: float, elsewhere: float) -> float:
    """The expected entropy drop in nats: H₂(q) − p·H₂(β) − (1 − p)·H₂(α). `elsewhere` is 1 − p."""
    lift = sensor.true_positive - sensor.false_positive
    if belief <= 0.5:
        divergence = (
            sensor.true_positive * sensor.hit_log_ratio + sensor.false_negative * sensor.miss_log_ratio
        )
        return _information(belief, divergence, lift, sensor.false_positive, sensor.true_negative)
    divergence = -sensor.false_positive * sensor.hit_log_ratio - sensor.true_negative * sensor.miss_log_ratio
    return _information(elsewhere, divergence, -lift, sensor.true_positive, sensor.false_negative)


@inline_kernel
def drop_if_missed(
    sensor: Sensor, belief: Belief, cell: int, total: float, log_total: float, now: float
) -> float:
    """The entropy drop in nats, from `now`, if the look is a miss. On a peak it is negative."""
    kept = sensor.false_negative / sensor.true_negative
    chance = belief.weight[cell] / total
    if chance > 0.5 and cell == belief.sums[0]["lead"]:
        rest = belief.sums[0]["rest"] / total
        after = kept * chance + rest
        return now - lead_entropy(belief, kept * chance / after, rest / after)
    lost = min((1 - kept) * chance, 1 - 2.0**-53)
    log_chance = clamped(belief.log_weight[cell]) - log_total
    return float(
        (chance * kept * sensor.miss_log_ratio - lost * (now + log_chance)) / (1 - lost) - log1p(-lost)
    )
