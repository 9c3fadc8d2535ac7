"""I_step and γ against Eqs. 8 to 10."""

import numpy as np
import pytest

import beliefgate


def plain_i_step(alpha, beta):
    p = (np.arange(20_000) + 0.5) / 20_000
    q = alpha + p * (1 - alpha - beta)
    mixed = p * (1 - beta) * beta + (1 - p) * alpha * (1 - alpha)
    joint = [p * (1 - beta) ** 2 + (1 - p) * alpha**2, mixed, mixed, p * beta**2 + (1 - p) * (1 - alpha) ** 2]

    def bits(chances):
        return -sum(chance * np.log2(np.maximum(chance, 1e-300)) for chance in chances)

    return np.mean(2 * bits([q, 1 - q]) - bits(joint))


@pytest.mark.parametrize("rates", [(0.1, 0.2), (0, 0), (0, 0.3), (0.4, 0.05), (0.5, 0.5)])
def test_i_step_is_the_integral_of_eq_9(rates):
    assert beliefgate.i_step(*rates) == pytest.approx(plain_i_step(*rates), abs=1e-7)


def test_i_step_of_a_perfect_sensor_is_the_papers():
    assert beliefgate.i_step(0, 0) == pytest.approx(0.7213, abs=1e-4)


def test_trust_is_eq_10():
    assert beliefgate.trust(25, 4, 0.1, 0.2) == pytest.approx(
        np.exp(-25 * 2 * plain_i_step(0.1, 0.2)), rel=1e-5
    )


def test_an_impossible_rate_is_refused():
    with pytest.raises(beliefgate.InputError, match="between 0 and 1"):
        beliefgate.i_step(1.5, 0.2)
