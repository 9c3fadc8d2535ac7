import numpy as np
import pytest

from agent.sketch import LEVELS_PER_BIT, sketch


@pytest.mark.parametrize("block", [1, 3, 20])
def test_a_pixel_is_the_greatest_belief_of_its_block(block):
    belief = np.random.default_rng(1).random((7, 11)) ** 4
    belief /= belief.sum()
    levels, bits = sketch(belief, block)
    starts = [range(0, side, block) for side in belief.shape]
    greatest = [
        [belief[row : row + block, col : col + block].max() for col in starts[1]] for row in starts[0]
    ]
    assert (levels - 255.0) / LEVELS_PER_BIT == pytest.approx(np.log2(greatest), abs=0.51 / LEVELS_PER_BIT)
    assert bits == pytest.approx(-(belief * np.log2(belief)).sum(), rel=1e-5)


def test_a_kept_cell_shows_in_its_block():
    levels, labelled = sketch(np.array([[-1, 1, -1, 0, 0, 0]], np.int8), 2)
    assert (levels.tolist(), labelled) == ([[2, 1, 0]], 3)


def test_certainty_and_walls_are_at_the_two_ends():
    levels, bits = sketch(np.array([[1.0, 0.0]]), 1)
    assert levels.tolist() == [[255, 255 - 40 * LEVELS_PER_BIT]]
    assert bits == pytest.approx(0, abs=1e-9)
