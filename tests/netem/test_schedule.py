from itertools import combinations, pairwise
from math import exp

import pytest
from scipy import stats

from netem.medium import NEVER

SECOND = 1_000_000
LEVEL = 1e-3


def gap_fit(windows, mean_gap):
    """The p-value of the gaps against exponential ones, rounded up to whole steps."""
    gaps = [(later[0] - earlier[0]) / SECOND for earlier, later in pairwise(windows)]
    counts = [gaps.count(k) for k in range(1, 15)] + [sum(gap >= 15 for gap in gaps)]
    edges = [*stats.expon.cdf(range(15), scale=mean_gap), 1]
    return stats.chisquare(counts, [(b - a) * len(gaps) for a, b in pairwise(edges)]).pvalue


def test_team_windows_are_poisson_on_step_times_and_last_a_step(medium):
    radio = medium(3, mean_gap=5)
    radio.advance(50_000 * SECOND)
    windows = radio.windows(0, 1)
    assert gap_fit(windows, 5) > LEVEL
    assert {(begin % SECOND, end - begin) for begin, end in windows} == {(0, SECOND)}
    assert windows == radio.windows(2, 0)
    assert radio.ledger.contacts == sum(opened for _, _, opened in radio.signals[0])


def test_pairwise_windows_are_poisson_and_independent(medium):
    radio = medium(3, schedule="pairwise", mean_gap=5)
    radio.advance(20_000 * SECOND)
    windows = [radio.windows(*pair) for pair in combinations(range(3), 2)]
    assert min(gap_fit(each, 5) for each in windows) > LEVEL
    together = len(set(windows[0]) & set(windows[1]))
    assert stats.binomtest(together, 20_000, (1 - exp(-1 / 5)) ** 2).pvalue > LEVEL
    assert radio.windows(1, 0) == windows[0]


def test_exponential_lengths(medium):
    radio = medium(schedule="periodic", mean_gap=1000, window_seconds=3, window_length="exponential")
    radio.advance(5_000_000 * SECOND)
    lengths = [(end - begin) / SECOND for begin, end in radio.windows(0, 1)]
    assert stats.kstest(lengths, stats.expon(scale=3).cdf).pvalue > LEVEL


def test_periodic_windows(medium):
    radio = medium(schedule="periodic", mean_gap=2.5, window_seconds=0.5)
    radio.advance(11 * SECOND)
    assert radio.windows(0, 1) == [(s * SECOND, (s + 0.5) * SECOND) for s in (2, 5, 7, 10)]


@pytest.mark.parametrize("schedule", ["poisson", "pairwise"])
def test_back_to_back_windows_are_two_contacts(medium, schedule):
    radio = medium(schedule=schedule, mean_gap=0.001)
    radio.advance(SECOND)
    assert radio.signals[0] == [(0, (1,), True), (SECOND, (), False), (SECOND, (1,), True)]
    assert radio.ledger.contacts == 2


@pytest.mark.parametrize("schedule", ["poisson", "pairwise"])
def test_an_arrival_inside_a_window_extends_it(medium, schedule):
    short, long = (medium(schedule=schedule, mean_gap=4, window_seconds=length) for length in (1, 3))
    short.advance(1000 * SECOND)
    long.advance(900 * SECOND)
    joined = []
    for begin, _ in short.windows(0, 1):
        start = joined.pop()[0] if joined and begin < joined[-1][1] else begin
        joined.append((start, begin + 3 * SECOND))
    assert long.windows(0, 1) == [window for window in joined if window[1] <= 900 * SECOND]
    assert max(end - begin for begin, end in joined) > 3 * SECOND


@pytest.mark.parametrize("schedule", ["poisson", "pairwise", "periodic"])
def test_no_gap_is_one_window_that_never_closes(medium, schedule):
    radio = medium(3, schedule=schedule, mean_gap=0)
    radio.advance(NEVER)
    assert (radio.signals[1], radio.next_us, radio.ledger.contacts) == ([(0, (0, 2), True)], NEVER, 1)


def test_windows_follow_the_seed_and_not_the_traffic(medium):
    quiet, busy, other = medium(), medium(netem="loss 50% delay 1s 1s rate 9600bit"), medium(seed=2)
    for step in range(500):
        busy.send(step * SECOND, 0, "test", [b"x"] * 5)
    for radio in (quiet, busy, other):
        radio.advance(500 * SECOND)
    assert quiet.signals == busy.signals != other.signals


@pytest.mark.parametrize("schedule", ["poisson", "pairwise", "periodic"])
def test_a_restarted_medium_meets_the_same_windows(medium, schedule):
    keys = {"schedule": schedule, "mean_gap": 6, "window_seconds": 3, "window_length": "exponential"}
    whole = medium(3, **keys)
    whole.advance(500 * SECOND)
    windows = whole.windows(0, 2)
    start_us = windows[10][1] - 1
    restarted = medium(3, start_us=start_us, **keys)
    restarted.advance(500 * SECOND)
    assert restarted.windows(0, 2) == [(start_us, start_us + 1), *windows[11:]]


def test_range_links_neighbours_while_they_are_near(medium):
    radio = medium(3, range_cells=5)
    radio.locate(0, {0: (0, 0), 1: (3, 4), 2: (6, 8)})
    radio.send(0, 0, "test", [b"x"])
    radio.locate(SECOND, {0: (0, 1)})
    radio.locate(2 * SECOND, {1: (4, 5)})
    assert radio.inboxes == [[], [(0, [b"x"])], []]
    assert radio.signals[0] == [(0, (1,), True), (2 * SECOND, (), False)]
    assert radio.signals[1] == [(0, (0, 2), True), (2 * SECOND, (2,), False)]
    assert radio.ledger.contacts == 2


def test_the_largest_team_meets_in_pairs_across_a_partition(medium):
    radio = medium(255, schedule="pairwise")
    radio.partition(0, range(100))
    radio.advance(9 * SECOND)
    slots = 10 * (100 * 99 + 155 * 154) // 2
    assert stats.binomtest(radio.ledger.contacts, slots, 1 - exp(-1 / 25)).pvalue > LEVEL
    assert all(peer < 100 for _, peers, _ in radio.signals[0] for peer in peers)
