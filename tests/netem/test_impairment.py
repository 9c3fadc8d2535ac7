import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netem.impairment import Chance, GilbertElliott, Impairment, Rate, parse_netem
from netem.inputs import InputError
from netem.medium import Medium
from netem.settings import LinkSettings


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("  ", {}),
        ("loss 0% duplicate 0 delay 0", {}),
        ("loss 10%", {"loss": Chance(0.1)}),
        ("LOSS random 10", {"loss": Chance(0.1)}),
        ("loss gemodel 25%", {"loss": GilbertElliott(0.25, 0.75, 1, 0)}),
        ("loss gemodel 1% 10% 70% 2%", {"loss": GilbertElliott(0.01, 0.1, 0.7, 0.02)}),
        ("delay 1.5s 20msec 25%", {"delay_us": 1_500_000, "jitter_us": 20_000, "jitter_correlation": 0.25}),
        ("delay 9us 2us distribution normal", {"delay_us": 9, "jitter_us": 2, "distribution": "normal"}),
        ("reorder 25% 50% gap 5 delay 1ms", {"delay_us": 1000, "reorder": (0.25, 0.5), "reorder_gap": 5}),
        ("corrupt 1%\tduplicate 2%", {"corrupt": Chance(0.01), "duplicate": Chance(0.02)}),
        ("rate 9600 limit 7", {"rate": Rate(9600), "limit_packets": 7}),
        ("rate 2kbit", {"rate": Rate(2000)}),
        ("rate 2kbps", {"rate": Rate(16_000)}),
        ("rate 2Mibit -14", {"rate": Rate(2 << 20, -14)}),
        ("rate 5kbit 20 100 5", {"rate": Rate(5000, 20, 100, 5)}),
    ],
)
def test_reads_tc_words(text, fields):
    assert parse_netem(text) == Impairment(**fields)


def test_cells_are_counted_as_in_the_manuals_atm_example():
    assert parse_netem("rate 1mbps 0 48 5").rate.airtime_us(50) == 106


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("los 5%", "did you mean 'loss'"),
        ("loss", "percentage"),
        ("loss 101%", "'101%'"),
        ("loss -1%", "'-1%'"),
        ("loss 1,5%", "'1,5%'"),
        ("loss 1e999", "percentage"),
        ("loss 5% loss 6%", "twice"),
        ("loss 5% 25%", "correlation is not supported"),
        ("loss state 5%", "'loss state' is not supported"),
        ("loss 5% ecn", "'ecn' is not supported"),
        ("slot 1ms", "'slot' is not supported"),
        ("delay 200", "unit"),
        ("delay 3601s", "an hour"),
        ("delay 1s 1s distribution pareto", "pareto' is not supported"),
        ("delay 1s distribution normal", "needs jitter"),
        ("reorder 5%", "needs a delay"),
        ("delay 1s gap 5", "needs 'reorder'"),
        ("rate 0", "speed"),
        ("rate 5%", "speed"),
        ("limit 1.5", "whole number"),
        (" " * 1001, "limit is 1,000"),
    ],
)
def test_refuses_by_name(text, named):
    with pytest.raises(InputError, match=named):
        parse_netem(text)


OPTIONS = ["loss", "loss gemodel", "delay", "distribution", "duplicate", "corrupt", "reorder", "gap"]
VALUES = ["0", "1", "-9", "100%", "50%", "1e-320%", "1e400", "nan", "3ms", "1us", "1bit", "normal", "٣", "²"]
CLAUSE = st.tuples(
    st.sampled_from([*OPTIONS, "rate", "limit"]), st.lists(st.sampled_from(VALUES), max_size=3)
).map(lambda clause: " ".join([clause[0], *clause[1]]))


@settings(derandomize=True, max_examples=1000, deadline=None, database=None)
@given(st.text() | st.lists(CLAUSE, max_size=3).map(" ".join))
def test_garbage_is_refused_in_one_line_or_runs(text):
    try:
        parse_netem(text)
    except InputError as error:
        assert len(str(error).splitlines()) == 1 and len(str(error)) < 600
        return
    medium = Medium(LinkSettings(mean_gap=0, netem=text), 2, 1, 1000)
    medium.send(0, 0, "any", [b"", b"abc"] * 3)
    medium.advance(10**15)
    assert medium.ledger.balanced() and medium.ledger.in_flight == medium.ledger.queued == 0
