"""A sketch: a small picture of what an agent holds, made where the agent runs so that little travels.

A belief becomes a byte a cell: 255 for certainty, less `LEVELS_PER_BIT` for each halving. A label becomes 2 for
keep, 1 for reject or 0 for none. A large grid is shrunk to the greatest of each block, so a peak stays in sight.
"""

import math

import numpy as np

from agent.arrays import Array, Bytes

LEVELS_PER_BIT = 4
LEVELS_PER_NAT = LEVELS_PER_BIT / math.log(2)
TOP_LEVEL = 255.5  # levels are rounded down
LEAST_BELIEF = 2.0**-40

Sketch = tuple[Bytes, float]
"""The levels; and the belief's entropy in bits, or the number of cells that have a label."""


def coarsen(cells: Array, factor: int, combine: np.ufunc) -> Array:
    """Combines each block of `factor` by `factor` cells. Blocks on the last row and column may be smaller."""
    for _ in range(2 if factor > 1 else 0):
        blocks = cells[::factor].copy()
        for offset in range(1, factor):
            rows = cells[offset::factor]
            combine(blocks[: len(rows)], rows, out=blocks[: len(rows)])
        cells = blocks.T
    return np.ascontiguousarray(cells)


def sketch(view: Array, block: int) -> Sketch:
    """Of a 2-D view."""
    if view.dtype.kind != "f":
        labels = np.add(view != 0, view > 0, dtype=np.uint8)
        return coarsen(labels, block, np.maximum), float(np.count_nonzero(view))
    belief = np.maximum(view, LEAST_BELIEF, dtype=np.float32)
    nats = np.log(belief)  # without AVX-512, NumPy runs `log` on vectors but not `log2`
    entropy_bits = -float(np.einsum("ij,ij", belief, nats)) / math.log(2)
    levels = coarsen(nats, block, np.maximum)
    levels *= LEVELS_PER_NAT
    levels += TOP_LEVEL
    return levels.astype(np.uint8), entropy_bits
