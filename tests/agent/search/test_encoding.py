import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from agent.search.belief import make_belief, total_weight
from agent.search.encoding import PAIR_BYTES, decode_belief, decode_counts, encode_belief, encode_counts


@given(st.lists(st.floats(-1e5, 1e5), min_size=2, max_size=40))
def test_four_bytes_keep_seven_digits_and_no_possible_cell_becomes_impossible(log_weights):
    belief = make_belief(np.array([*log_weights, -np.inf]))
    codes, decoded = np.empty(belief.weight.size, np.uint32), np.empty(belief.weight.size)
    encode_belief(belief, codes)
    decode_belief(codes, decoded)
    np.testing.assert_allclose(decoded, belief.weight / total_weight(belief), rtol=1.2e-7)
    assert np.all(decoded[:-1] > 0)
    assert decoded[-1] == 0


@given(st.dictionaries(st.integers(0, 99_999), st.integers(1, 2_000_000), max_size=30))
def test_counts_survive_the_trip(sparse):
    counts, decoded = np.zeros(100_000, np.int32), np.ones(100_000, np.int32)
    counts[list(sparse)] = list(sparse.values())
    data = np.empty(PAIR_BYTES * len(sparse), np.uint8)
    assert decode_counts(data[: encode_counts(counts, data, 0)], decoded)
    np.testing.assert_array_equal(decoded, counts)


def test_counts_that_are_cut_short_too_long_or_off_the_grid_are_refused():
    for data in ([3], [3, 200], [255, 255, 255, 255, 1, 1], [10, 1]):
        assert not decode_counts(np.array(data, np.uint8), np.zeros(10, np.int32))
