"""The Bayes filter over (hypothesis, state, cell): a hidden Markov model's forward pass.

Weights are unnormalised, with a running total, so a look touches one cell of each layer. All layers lie in one
array, each in a slot with a margin on both sides, and one slot is spare. A layer that is sure of its move is
never rewritten: its origin slides the other way. Any other is spread into the spare slot, which it then owns.

Loops index slices from 0, because that is what the compiler turns into vector code. It is not allowed to reorder
sums, since it may do so one way when it compiles a kernel and another when it loads it, and digests would differ.
"""

from typing import NamedTuple

import numpy as np

from agent.arrays import Floats
from agent.evidence.motion import Integers, Model, RimCells
from agent.evidence.switching import SWITCH_STEPS
from agent.jit import inline_kernel, kernel, polynomial_kernel

_CHUNK_CELLS = 256  # so much of every layer fits in the processor's nearest caches
_LINE_CELLS = 8  # slots start on a cache line
_MAX_FALL = 1e3  # of the total before it is summed afresh, which bounds its rounding error
_LEAST_TOTAL, _GREATEST_TOTAL = 1e-40, 1e40
MAX_LOG_RATIO = 69.0  # a look weighs at most 1e30 to 1, so that nothing overflows


class Layers(NamedTuple):
    weights: Floats
    origins: Integers  # by layer: where its cell 0 is in `weights`
    homes: Integers  # by layer, and then the spare: the origin of its slot
    totals: Floats  # the sum of the weights, and the greatest that it has been since it was summed
    pools: Floats  # scratch: a chunk for each hypothesis, and two more
    lifted: Floats  # scratch: the weights taken off the rim


def make_layers(model: Model) -> Layers:
    count, span = model.layers.size, -(-(model.cells + 2 * model.margin) // _LINE_CELLS) * _LINE_CELLS
    weights = np.zeros((count + 1) * span + _LINE_CELLS)
    homes = np.arange(count + 1) * span + model.margin
    homes += -(weights.ctypes.data // weights.itemsize + model.margin) % _LINE_CELLS
    scratch = np.zeros((model.leave.size + 2, _CHUNK_CELLS)), np.zeros(model.lifts[:, 1].sum())
    return Layers(weights, homes[:-1].copy(), homes, np.ones(2), *scratch)


@inline_kernel
def _scale_into(target: Floats, source: Floats, scale: float, count: int) -> None:
    for index in range(count):
        target[index] = scale * source[index]


@inline_kernel
def _add_into(target: Floats, source: Floats, scale: float, count: int) -> None:
    for index in range(count):
        target[index] += scale * source[index]


@inline_kernel
def _clear(target: Floats, count: int) -> None:
    for index in range(count):
        target[index] = 0.0


@kernel
def start(model: Model, layers: Layers, prior: Floats) -> None:
    for layer in range(layers.origins.size):
        layers.origins[layer] = layers.homes[layer]
        _scale_into(layers.weights[layers.homes[layer] :], prior, model.layers[layer]["start"], model.cells)
    layers.totals[:] = 1.0


@kernel
def save(layers: Layers, copy: Floats) -> None:
    """Fills `copy`, of shape (layers, cells). The totals are the caller's to keep."""
    for layer in range(layers.origins.size):
        _scale_into(copy[layer], layers.weights[layers.origins[layer] :], 1.0, copy.shape[1])


@kernel
def load(layers: Layers, copy: Floats) -> None:
    for layer in range(layers.origins.size):
        layers.origins[layer] = layers.homes[layer]
        _scale_into(layers.weights[layers.homes[layer] :], copy[layer], 1.0, copy.shape[1])


@inline_kernel
def weight_at(weights: Floats, origins: Integers, cell: int) -> float:
    total = 0.0
    for origin in origins:
        total += weights[origin + cell]
    return total


@kernel
def flatten(weights: Floats, origins: Integers, total: float, belief: Floats) -> None:
    """Fills `belief` with each cell's probability."""
    for first in range(0, belief.size, 8 * _CHUNK_CELLS):
        count = min(8 * _CHUNK_CELLS, belief.size - first)
        _clear(belief[first:], count)
        for origin in origins:
            _add_into(belief[first:], weights[origin + first :], 1 / total, count)


@inline_kernel
def _sum(values: Floats) -> float:
    total = 0.0
    for value in values:
        total += value
    return total


@kernel
def _normalise(model: Model, layers: Layers) -> None:
    sums = layers.pools[-2]
    _clear(sums, _CHUNK_CELLS)
    for origin in layers.origins:
        for first in range(0, model.cells, _CHUNK_CELLS):
            _add_into(sums, layers.weights[origin + first :], 1.0, min(_CHUNK_CELLS, model.cells - first))
    total = _sum(sums)
    for origin in layers.origins:
        weights = layers.weights[origin:]
        for cell in range(model.cells):
            weights[cell] *= 1 / total
    layers.totals[:] = 1.0


@kernel
def weigh(model: Model, layers: Layers, cell: int, ratio: float) -> None:
    """Eq. 2, for a look that is `ratio` times likelier if the target is on `cell`."""
    totals = layers.totals
    totals[0] += weight_at(layers.weights, layers.origins, cell) * (ratio - 1)
    totals[1] = max(totals[0], totals[1])
    for origin in layers.origins:
        layers.weights[origin + cell] *= ratio
    if not max(totals[1] / _MAX_FALL, _LEAST_TOTAL) < totals[0] < _GREATEST_TOTAL:
        _normalise(model, layers)


@polynomial_kernel
def _switch(model: Model, layers: Layers) -> None:
    """Lets the target change its heading or hypothesis, or jump. Brings the total back to 1 on the way."""
    scale, sums, leaving = 1 / layers.totals[0], layers.pools[-2], layers.pools[-1]
    _clear(sums, _CHUNK_CELLS)
    for first in range(0, model.cells, _CHUNK_CELLS):
        count = min(_CHUNK_CELLS, model.cells - first)
        for hypothesis in range(model.leave.size):
            _clear(layers.pools[hypothesis], count)
        for layer in range(layers.origins.size):
            pool = layers.pools[model.layers[layer]["hypothesis"]]
            _add_into(pool, layers.weights[layers.origins[layer] + first :], scale, count)
        _scale_into(leaving, model.anywhere[first:], 1.0, count)
        for hypothesis in range(model.leave.size):
            pool, leave = layers.pools[hypothesis], model.leave[hypothesis]
            for index in range(count):
                leaving[index] += leave * pool[index]
                sums[index] += pool[index]
        for layer in range(layers.origins.size):
            rules = model.layers[layer]
            weights, pool = layers.weights[layers.origins[layer] + first :], layers.pools[rules["hypothesis"]]
            keep, turn, entry = rules["keep"] * scale, rules["turn"], rules["entry"]
            for index in range(count):
                weights[index] = keep * weights[index] + turn * pool[index] + entry * leaving[index]
    layers.totals[:] = _sum(sums)


@inline_kernel
def _take_spare(layers: Layers, layer: int) -> None:
    layers.homes[layer], layers.homes[-1] = layers.homes[-1], layers.homes[layer]
    layers.origins[layer] = layers.homes[layer]


@polynomial_kernel
def _spread(model: Model, layers: Layers, layer: int) -> None:
    """Gathers five moves in a pass, which is as many as most layers have."""
    rules, weights, out = model.layers[layer], layers.weights, layers.weights[layers.homes[-1] :]
    for first in range(0, rules["moves"], 5):
        origin, offsets, chances = layers.origins[layer], rules["offsets"][first:], rules["chances"][first:]
        a, b = weights[origin - offsets[0] :], weights[origin - offsets[1] :]
        c, d = weights[origin - offsets[2] :], weights[origin - offsets[3] :]
        e = weights[origin - offsets[4] :]
        of_a, of_b, of_c, of_d, of_e = chances[0], chances[1], chances[2], chances[3], chances[4]
        for cell in range(model.cells):
            weight = of_a * a[cell] + of_b * b[cell] + of_c * c[cell] + of_d * d[cell] + of_e * e[cell]
            out[cell] = out[cell] + weight if first else weight
    _take_spare(layers, layer)


@polynomial_kernel
def _loiter(model: Model, layers: Layers, layer: int) -> None:
    """Swaps weight between a home layer and, a hop away, each layer after it."""
    rules, weights, out = model.layers[layer], layers.weights, layers.weights[layers.homes[-1] :]
    home, back, hops = weights[layers.origins[layer] :], rules["back"], rules["hops"]
    _scale_into(out, home, rules["chances"][hops], model.cells)
    for hop in range(hops):
        away, chance = (
            weights[layers.origins[layer + 1 + hop] + rules["offsets"][hop] :],
            rules["chances"][hop],
        )
        for cell in range(model.cells):
            out[cell] += back * away[cell]
            away[cell] = (1 - back) * away[cell] + chance * home[cell]
    _take_spare(layers, layer)


@inline_kernel
def _in_a_row(cells: RimCells, count: int) -> bool:
    """Whether that many cells follow one another, as along the top edge, and so need no look-up."""
    return bool(cells[count - 1] - cells[0] == count - 1)


@kernel
def _hop(model: Model, layers: Layers, layer: int) -> None:
    """Lifts off the rim whatever might be blocked, and moves the rest."""
    rules, reach = model.layers[layer], model.cols + 1
    if abs(layers.origins[layer] - layers.homes[layer]) > model.margin - reach:
        spare = layers.weights[layers.homes[-1] :]
        _scale_into(spare, layers.weights[layers.origins[layer] :], 1.0, model.cells)
        _take_spare(layers, layer)
    origin = layers.origins[layer]
    weights = layers.weights[origin:]
    for row in range(rules["lifts"][0], rules["lifts"][1]):
        cells, lifted = model.rim[model.lifts[row, 0] :], layers.lifted[model.lifts[row, 2] :]
        count = model.lifts[row, 1]
        if _in_a_row(cells, count):
            _scale_into(lifted, weights[cells[0] :], 1.0, count)
            _clear(weights[cells[0] :], count)
        else:
            for index in range(count):
                lifted[index], weights[cells[index]] = weights[cells[index]], 0.0
    _clear(layers.weights[origin - reach :], reach)
    _clear(weights[model.cells :], reach)
    if rules["back"]:
        _loiter(model, layers, layer)
    elif rules["moves"] > 1:
        _spread(model, layers, layer)
    else:
        layers.origins[layer] -= rules["offsets"][0]


@kernel
def _land(model: Model, layers: Layers, layer: int) -> None:
    """Puts down what `_hop` lifted. Some may go to another layer, so all must have hopped first."""
    flows, rules = model.flows, model.layers[layer]
    for row in range(rules["flows"][0], rules["flows"][1]):
        cells, lifted = model.rim[flows[row, 0] :], layers.lifted[flows[row, 2] :]
        count, chance = flows[row, 1], model.flow_chances[row]
        # From where the first cell lands. Where cell 0 would land can be before the array, and would wrap.
        first = cells[0]
        weights = layers.weights[layers.origins[flows[row, 3]] + flows[row, 4] + first :]
        if _in_a_row(cells, count):
            _add_into(weights, lifted, chance, count)
        else:
            for index in range(count):
                weights[cells[index] - first] += chance * lifted[index]


@kernel
def predict(model: Model, layers: Layers, step: int) -> None:
    """Moves the belief on from the step before. The prior is the belief at step 1."""
    if step == 1:
        return
    if step % SWITCH_STEPS == 0:
        _switch(model, layers)
    for layer in range(layers.origins.size):
        if step % model.layers[layer]["every"] == 0 and model.layers[layer]["moves"]:
            _hop(model, layers, layer)
    for layer in range(layers.origins.size):
        if step % model.layers[layer]["every"] == 0:
            _land(model, layers, layer)
