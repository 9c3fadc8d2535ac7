from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from agent.evidence.stretches import Stretches


def steps_of(stretches):
    assert all(first <= last for first, last in stretches)
    assert all(earlier[1] + 1 < later[0] for earlier, later in pairwise(stretches))
    return {step for first, last in stretches for step in range(first, last + 1)}


@given(st.lists(st.tuples(st.booleans(), st.integers(1, 30), st.integers(1, 30))))
def test_it_agrees_with_a_plain_set(changes):
    stretches, plain = Stretches(), set()
    for adding, first, last in changes:
        steps = set(range(first, last + 1))
        assert steps_of(list(stretches.outside(first, last))) == steps - plain
        (stretches.add if adding else stretches.remove)(first, last)
        plain = plain | steps if adding else plain - steps
        assert steps_of(stretches.parts) == plain
