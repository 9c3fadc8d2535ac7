"""Named random streams.

A team of 255 has 64,770 directed links, and a Mersenne Twister for each would take 160 MB. These streams
hash their name and a block number instead: they cost nothing until the first draw, hold one small block,
and give the same numbers on every platform and Python version.
"""

from collections.abc import Iterator
from hashlib import shake_128
from itertools import count
from struct import Struct

Stream = Iterator[float]

_BLOCK_BYTES = 336  # two of SHAKE-128's own blocks
_WORD = Struct("<I")


def stream(*name: object) -> Stream:
    """Uniform numbers strictly between 0 and 1, fixed by `name`, whose first part is the run's seed."""
    for block in count():
        for (word,) in _WORD.iter_unpack(shake_128(f"{name}{block}".encode()).digest(_BLOCK_BYTES)):
            yield (word + 0.5) * 2.0**-32


def correlated(draws: Stream, correlation: float) -> Stream:
    """Repeat the last number with probability `correlation`.

    The numbers stay uniform, and any function of them has that correlation between neighbours.
    """
    return _repeating(draws, correlation) if correlation else draws


def _repeating(draws: Stream, correlation: float) -> Stream:
    value = next(draws)
    while True:
        yield value
        if next(draws) >= correlation:
            value = next(draws)
