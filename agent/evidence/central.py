"""The posterior of a set of looks, as one computer that had them all in time would work it out.

This is the plain statement that agents' beliefs are checked against. It shares the hypotheses with the agents'
filter and none of its kernels, logbooks or checkpoints, and it is far slower.
"""

import numpy as np
from scipy import sparse

from agent.arrays import Array, Floats
from agent.core import HIT, NO_LOOK
from agent.evidence.logbook import offset
from agent.evidence.motion import hop_chances
from agent.evidence.posterior import likelihood_ratio, prior_of
from agent.evidence.settings import Hypothesis, Motion, hypotheses, jump_chance
from agent.evidence.switching import SWITCH_STEPS
from agent.grid import Grid
from agent.search.sensor import Sensor


def central_posterior(
    grid: Grid,
    log_prior: Floats,
    sensors: list[Sensor],
    motion: Motion,
    cells: Array,
    looks: Array,
    step: int,
) -> Floats:
    """The belief over the target's cell after `step`.

    `cells` and `looks` are indexed by agent and then by step, from an unused step 0. A look that was not taken,
    or is to be left out, is `NO_LOOK`. For a still target, looks after `step` count too.
    """
    if motion == "still":
        log_weight = log_prior.copy()
        for sensor, where, seen in zip(sensors, cells, looks, strict=True):
            log_ratios = np.where(seen == HIT, sensor.hit_log_ratio, sensor.miss_log_ratio)
            np.add.at(log_weight, where[seen != NO_LOOK], log_ratios[seen != NO_LOOK])
        weight = np.exp(log_weight - log_weight.max())
        return np.asarray(weight / weight.sum())

    bank, prior = hypotheses(motion, grid.moves.size), prior_of(log_prior)
    hops = [_hop_matrix(hypothesis, grid) for hypothesis in bank]
    beliefs = [np.outer(each.shares, prior * each.weight) for each in bank]
    for now in range(1, step + 1):
        if now % SWITCH_STEPS == 0:
            beliefs = _switch(bank, beliefs, jump_chance(motion), grid)
        for index, hypothesis in enumerate(bank):
            if now > 1 and now % hypothesis.every == 0:
                beliefs[index] = (hops[index] @ beliefs[index].ravel()).reshape(-1, prior.size)
        for sensor, cell, look in zip(sensors, cells[:, now], looks[:, now], strict=True):
            if look != NO_LOOK:
                for belief in beliefs:
                    belief[:, cell] *= likelihood_ratio(sensor, look)
                total = sum(belief.sum() for belief in beliefs)
                beliefs = [belief / total for belief in beliefs]
    weight = np.vstack(beliefs).sum(axis=0)
    return np.asarray(weight / weight.sum())


def _hop_matrix(hypothesis: Hypothesis, grid: Grid) -> sparse.csr_array:
    """The chance of each (state, cell) after a hop, in rows, from each before it."""
    size, states, parts = grid.moves.size, len(hypothesis.shares), []
    for allowed in np.unique(grid.moves[grid.moves > 0]).tolist():
        cells = np.flatnonzero(grid.moves == allowed)
        for state in range(states):
            for (new, move), chance in hop_chances(hypothesis, state, allowed).items():
                there = cells + offset(move, grid.cols)
                parts.append((np.full(cells.size, chance), new * size + there, state * size + cells))
    chances, after, before = map(np.concatenate, zip(*parts, strict=True))
    return sparse.csr_array((chances, (after, before)), shape=(states * size,) * 2)


def _switch(bank: tuple[Hypothesis, ...], beliefs: list[Floats], jump: float, grid: Grid) -> list[Floats]:
    free, pairs = grid.moves > 0, list(zip(bank, beliefs, strict=True))
    leaving = sum(
        each.leave * belief.sum(axis=0) + jump * belief.sum() * free / free.sum() for each, belief in pairs
    )
    entries = sum(each.entry or each.weight for each in bank)
    return [
        belief * (1 - SWITCH_STEPS * (each.leave + each.turn + jump))
        + SWITCH_STEPS * each.turn * belief.mean(axis=0)
        + SWITCH_STEPS * np.outer(each.shares, leaving) * (each.entry or each.weight) / entries
        for each, belief in pairs
    ]
