"""Each impairment against its definition. Seeds are fixed; a fair one would fail a test 1 time in 1,000."""

from itertools import groupby, pairwise
from statistics import correlation, fmean

import pytest
from scipy import stats

SECOND = 1_000_000
LEVEL = 1e-3


def numbered(count):
    return [number.to_bytes(4) for number in range(count)]


def losses(medium, netem, count, nodes=2):
    radio = medium(nodes, mean_gap=0, netem=netem)
    packets = numbered(count)
    radio.send(0, 0, "test", packets)
    heard = [set(radio.take(node)) for node in range(1, nodes)]
    lost = [[packet not in each for packet in packets] for each in heard]
    assert sum(map(sum, lost)) == radio.ledger.dropped.get("loss", 0)
    return lost


def delays(medium, netem, count):
    """Each packet's delay, in order of sending."""
    radio = medium(mean_gap=0, netem=f"{netem} limit {count}")
    radio.send(0, 0, "test", numbered(count))
    arrived = dict.fromkeys(radio.take(1), 0) | {p: time for time, _, p in radio.arrivals(1, 10 * SECOND)}
    return [arrived[packet] for packet in numbered(count)]


def bursts(lost):
    return [len(list(run)) for is_lost, run in groupby(lost) if is_lost]


def geometric_fit(lengths, chance, bins):
    counts = [lengths.count(k) for k in range(1, bins)] + [sum(k >= bins for k in lengths)]
    shares = [*stats.geom.pmf(range(1, bins), chance), stats.geom.sf(bins - 1, chance)]
    return stats.chisquare(counts, [share * len(lengths) for share in shares]).pvalue


@pytest.mark.parametrize("percent", [0, 1, 10, 50, 100])
def test_random_loss_has_its_rate(medium, percent):
    (lost,) = losses(medium, f"loss {percent}%", 40_000)
    assert stats.binomtest(sum(lost), len(lost), percent / 100).pvalue > LEVEL


def test_random_loss_is_independent_between_packets_and_between_receivers(medium):
    first, second = losses(medium, "loss 30%", 40_000, nodes=3)
    assert geometric_fit(bursts(first), 0.7, bins=6) > LEVEL
    assert stats.pearsonr(first, second).pvalue > LEVEL


def test_gilbert_bursts_and_gaps_are_geometric(medium):
    (lost,) = losses(medium, "loss gemodel 5% 25%", 80_000)
    assert geometric_fit(bursts(lost), 0.25, bins=15) > LEVEL
    assert geometric_fit(bursts([not each for each in lost]), 0.05, bins=50) > LEVEL


def test_gilbert_elliott_loses_the_mix_of_its_two_states(medium):
    (lost,) = losses(medium, "loss gemodel 10% 30% 70% 4%", 80_000)
    assert fmean(lost) == pytest.approx(0.25 * 0.7 + 0.75 * 0.04, abs=0.008)


def test_plain_delay_is_exact(medium):
    assert set(delays(medium, "delay 200ms", 50)) == {200_000}


@pytest.mark.parametrize(
    ("words", "law"),
    [("", stats.uniform(160_000, 80_000)), ("distribution normal", stats.norm(200_000, 40_000))],
)
def test_jitter_has_its_distribution(medium, words, law):
    assert stats.kstest(delays(medium, f"delay 200ms 40ms {words}", 8000), law.cdf).pvalue > LEVEL


def test_jitter_has_its_correlation_and_never_goes_back_in_time(medium):
    found = delays(medium, "delay 200ms 40ms 60%", 8000)
    assert correlation(found[1:], found[:-1]) == pytest.approx(0.6, abs=0.04)
    assert min(delays(medium, "delay 1ms 40ms", 100)) == 0


@pytest.mark.parametrize("percent", [0, 50])
def test_reordered_packets_skip_the_delay(medium, percent):
    early = [delay == 0 for delay in delays(medium, f"delay 10ms reorder 25% {percent}%", 10_000)]
    assert fmean(early) == pytest.approx(0.25, abs=0.025)
    assert correlation(early[1:], early[:-1]) == pytest.approx(percent / 100, abs=0.04)


def test_gap_reorders_every_fifth_packet(medium):
    assert delays(medium, "delay 10ms reorder 100% gap 5", 15) == ([10_000] * 4 + [0]) * 3


def test_duplicates_have_their_rate_and_cost_no_radio_bytes(medium):
    radio = medium(mean_gap=0, netem="duplicate 20%")
    radio.send(0, 0, "test", numbered(20_000))
    twins = sum(first == second for first, second in pairwise(radio.take(1)))
    assert stats.binomtest(twins, 20_000, 0.2).pvalue > LEVEL
    assert (radio.ledger.duplicated, radio.ledger.radio_bytes) == (twins, 80_000)


def test_corruption_flips_one_uniformly_chosen_bit_of_the_receivers_copy(medium):
    radio = medium(mean_gap=0, netem="corrupt 20%")
    packets = [bytes(4)] * 20_000
    radio.send(0, 0, "test", packets)
    flips = [int.from_bytes(packet) for packet in radio.take(1) if any(packet)]
    counts = [flips.count(1 << bit) for bit in range(32)]
    assert sum(counts) == len(flips) == radio.ledger.corrupted
    assert stats.binomtest(len(flips), 20_000, 0.2).pvalue > LEVEL
    assert stats.chisquare(counts).pvalue > LEVEL
    assert set(packets) == {bytes(4)}


@pytest.mark.parametrize(
    "netem",
    [
        "loss 30%",
        "loss gemodel 10% 30% 80% 5% duplicate 20% 30% corrupt 20%",
        "loss 30% delay 5ms 4ms 20% reorder 30% duplicate 10% limit 100",
        "loss 30% delay 5ms 4ms rate 9600bit limit 100",
    ],
)
def test_fate_does_not_depend_on_batching(medium, netem):
    def fates(size):
        radio, packets = medium(3, mean_gap=0, netem=netem), numbered(300)
        for sender in (0, 1):
            for start in range(0, 300, size):
                radio.send(0, sender, "test", packets[start : start + size])
        return radio.take(2), radio.arrivals(2, 100 * SECOND), radio.ledger.state()

    assert fates(1) == fates(7) == fates(300)


def test_a_pair_overrides_the_team_in_one_direction(medium):
    radio = medium(3, mean_gap=0, netem="loss 100%", pairs=[{"from": 0, "to": 1, "netem": ""}])
    for sender in range(3):
        radio.send(0, sender, "test", [b"x"])
    assert radio.inboxes == [[], [(0, [b"x"])], []]


def test_a_pairs_rate_and_limit_hold_up_only_that_link(medium):
    radio = medium(3, mean_gap=0, pairs=[{"from": 0, "to": 1, "netem": "rate 4bps limit 3"}])
    radio.send(0, 0, "test", numbered(5))
    assert radio.take(2) == numbered(5)
    assert [time for time, _, _ in radio.arrivals(1, 9 * SECOND)] == [SECOND, 2 * SECOND, 3 * SECOND]
    assert radio.ledger.dropped == {"queue": 2}
