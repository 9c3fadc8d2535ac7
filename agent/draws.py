"""Random draws keyed by seed, stream, agent and index. They hold no state, so a restart changes none."""

import hashlib

import numpy as np

from agent.jit import inline_kernel


def stream_key(seed: int, stream: str, agent: int = -1) -> int:
    """Names an independent stream. The seed cannot be worked out from it."""
    digest = hashlib.blake2b(f"{seed}/{stream}/{agent}".encode(), digest_size=8).digest()
    return int.from_bytes(digest) >> 2 | 1 << 61  # always an int64 to numba


@inline_kernel
def uniform(key: int, index: int) -> float:
    """Draw number `index` of a stream, in [0, 1): the SplitMix64 sequence that starts at `key`."""
    bits = np.uint64(key) + np.uint64(index) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11))) * 2.0**-53


@inline_kernel
def below(key: int, index: int, count: int) -> int:
    """Draw number `index` of a stream, as a whole number in [0, count)."""
    return int(uniform(key, index) * count)
