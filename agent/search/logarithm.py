"""Logarithms that are quick where the search needs them: over whole maps, and near 1."""

import math

import numpy as np

from agent.jit import inline_kernel, polynomial_kernel

_LN_2 = math.log(2)
_ROOT_HALF_BITS = 0x3FE6A09E667F3BCD
_ONE_BITS = 0x3FF0000000000000
_MANTISSA = (1 << 52) - 1
_TWO_TO_52_BITS = 0x4330000000000000


@inline_kernel
def bits_of(value: float) -> int:
    return np.float64(value).view(np.int64)  # type: ignore[return-value]


@inline_kernel
def float_of(bits: int) -> float:
    return np.int64(bits).view(np.float64)


@polynomial_kernel
def log(value: float) -> float:
    """ln of a positive normal number, to a few ulp. Unlike libm's it has no call or branch, so loops vectorise.

    With value = m·2ᵉ and m in [√½, √2), ln m = 2·atanh(s) for s = (m − 1)/(m + 1), and |s| < 0.172.
    """
    bits = bits_of(value) + (_ONE_BITS - _ROOT_HALF_BITS)
    exponent = float_of(bits >> 52 & 0x7FF | _TWO_TO_52_BITS) - (2.0**52 + 1023)
    mantissa = float_of((bits & _MANTISSA) + _ROOT_HALF_BITS)
    s = (mantissa - 1) / (mantissa + 1)
    z = s * s
    zz = z * z
    even = 2 + zz * (2 / 5 + zz * (2 / 9 + zz * (2 / 13 + zz * (2 / 17))))
    odd = 2 / 3 + zz * (2 / 7 + zz * (2 / 11 + zz * (2 / 15)))
    return exponent * _LN_2 + s * (even + z * odd)


@inline_kernel
def log1p(x: float) -> float:
    """ln(1 + x). Most cells have a tiny belief, for which a short series is exact and much quicker."""
    if abs(x) < 2e-3:
        return x * (1 - x * (1 / 2 - x * (1 / 3 - x * (1 / 4 - x * (1 / 5 - x * (1 / 6))))))
    return math.log1p(x)
