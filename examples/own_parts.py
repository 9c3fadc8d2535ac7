"""A gate, a fusion rule, a planner and a whole policy of your own.

From this folder:
    beliefgate run --set search.gate=own_parts:majority_gate
    beliefgate run --set search.fusion=own_parts:surest_map
    beliefgate run --set search.planner=own_parts:towards_peak
    beliefgate compare --policy eg-tdp --policy own_parts:follow_the_surest
"""

import numpy as np

import beliefgate


def majority_gate(ratios, threshold):
    """Swaps maps once at least half of those in contact are sure."""
    return 2 * sum(ratio < threshold for ratio in ratios) >= len(ratios)


def surest_map(beliefs, visits):
    """Everybody takes over the map with the highest peak."""
    return beliefs[beliefs.max(axis=(1, 2)).argmax()]


def towards_peak(belief, cell, options):
    """Heads straight for the likeliest cell."""
    row, col = np.unravel_index(belief.argmax(), belief.shape)
    return min(options, key=lambda option: (option[0] - row) ** 2 + (option[1] - col) ** 2)


follow_the_surest = beliefgate.Policy(gate="lowest", fusion=surest_map, planner=towards_peak, visits="unused")
