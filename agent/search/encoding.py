"""How maps and counts become bytes.

A probability is 4 bytes: the 10 low bits of its float64 exponent and the 22 high bits of its mantissa. That is
exact to 1.2e-7 from 1 down to 1e-307, so no possible cell rounds to impossible, and no code is negative or NaN.
Counts are sparse: a pair of varints for each cell that has any, the gap from the last such cell and the count.
"""

import numpy as np
from numpy.typing import NDArray

from agent.arrays import Bytes, Cells, Floats
from agent.jit import inline_kernel, kernel
from agent.search.belief import Belief, total_weight
from agent.search.logarithm import bits_of, float_of
from agent.varints import get_varint, put_varint

Codes = NDArray[np.uint32]

PAIR_BYTES = 8  # the most that one cell's count takes
_MAX_COUNT = 1 << 22  # above any run's steps, and a whole team's sum still fits 32 bits


@inline_kernel
def encode_belief(belief: Belief, codes: Codes) -> None:
    scale = 1 / total_weight(belief)
    for cell in range(codes.size):
        codes[cell] = (bits_of(belief.weight[cell] * scale) + (1 << 29)) >> 30


@inline_kernel
def decode_belief(codes: Codes, probabilities: Floats) -> None:
    for cell in range(codes.size):
        probabilities[cell] = float_of(np.int64(codes[cell]) << 30)  # type: ignore[arg-type]


@kernel
def encode_counts(counts: Cells, data: Bytes, at: int) -> int:
    """Writes from `at` on. Returns where it ended."""
    last = -1
    for start in range(0, counts.size, 32):
        block, any_count = counts[start : start + 32], 0
        for index in range(block.size):
            any_count |= block[index]
        for index in range(block.size if any_count else 0):
            if block[index]:
                at = put_varint(data, put_varint(data, at, start + index - last - 1), block[index])
                last = start + index
    return at


@kernel
def decode_counts(data: Bytes, counts: Cells) -> bool:
    """False if the data is not well formed."""
    counts[:] = 0
    cell, at = -1, 0
    while at < data.size:
        gap, at = get_varint(data, at, data.size)
        count, at = get_varint(data, at, data.size)
        cell += gap + 1
        if gap < 0 or not 0 <= count <= _MAX_COUNT or cell >= counts.size:
            return False
        counts[cell] = count
    return True
