from itertools import combinations
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from netem.inputs import InputError
from netem.medium import NEVER, Medium
from netem.settings import LinkSettings
from netem.trace import MAX_TRACE_BYTES, parse_trace, team_contacts

SECOND = 1_000_000
CLEAN = """\
# four walkers
100 CONN 1 9 up
101 CONN 1 9 down
200 CONN 7 5 up
200.5 CONN 5 7 up
203 CONN 5 7 down
204 CONN 5 7 down
205 CONN 5 9 up
205 CONN 9 5 down
210 CONN 7 9 up
"""


@pytest.fixture
def trace(tmp_path):
    def write(text):
        path = tmp_path / "contacts.txt"
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        CLEAN.replace(" ", "\t").upper(),
        CLEAN.replace(" ", ";") + ";;;;\n",
        CLEAN.replace(" ", ", ").lower(),
        CLEAN.replace("CONN ", "CONN car-").replace("up", "up wlan0  # again"),
        CLEAN.replace(" ", ",").replace("CONN", '"CONN"'),
        CLEAN + "#150 CONN 7 9 up\n",
        CLEAN + "150 C M1 1 9 5000\n150 CONN 1 1 up\n",
        "210 CONN 7 9 up\n" + CLEAN.removesuffix("210 CONN 7 9 up\n"),
    ],
)
def test_the_busiest_nodes_become_agents_from_their_first_contact(trace, text):
    assert team_contacts(trace(text), 3) == (
        (0, 3 * SECOND, 0, 1),
        (5 * SECOND, 5 * SECOND, 0, 2),
        (10 * SECOND, NEVER, 1, 2),
    )


@pytest.mark.parametrize(("keys", "length"), [({}, 1), ({"window_seconds": 4}, 4), ({"radio": "xbee"}, 5)])
def test_a_contact_of_no_length_lasts_one_window(trace, medium, keys, length):
    radio = medium(3, trace=trace(CLEAN), **keys)
    radio.send(5 * SECOND, 0, "test", [b"x"])
    radio.advance(NEVER)
    assert radio.windows(0, 1) == [(0, 3 * SECOND)]
    assert radio.windows(0, 2) == [(5 * SECOND, (5 + length) * SECOND)]
    assert radio.take(2) == [b"x"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no contact"),
        (CLEAN, "among 4 nodes, too few for 5 agents"),
        ("time type a b state\n" + CLEAN, "line 1 is 'time type a b state'"),
        (CLEAN + "#N/A,CONN,1,5,up", "line 11 is '#N/A"),
        (CLEAN + "#DIV/0!\tCONN\t1\t5\tup", "line 11 is '#DIV/0!"),
        (CLEAN + "210,5 CONN 1 5 up", "line 11"),
        ("-1 CONN 1 2 up", "line 1"),
        ("1e99 CONN 1 2 up", "past the limit"),
        ("1 CONN p1 c1 up", "c1 after p1"),
        ("1" * 5000, "longer than 1,000"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_trace_is_refused_with_its_cause(trace, text, cause):
    with pytest.raises(InputError, match=cause):
        LinkSettings(trace=trace(text)).check_team(5)


def test_a_missing_odd_or_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(MAX_TRACE_BYTES + 1)
    for name, cause in (("none", "No such file"), (".", "not a regular file"), ("huge", "64 MiB")):
        with pytest.raises(InputError, match=cause):
            team_contacts(tmp_path / name, 2)


def test_an_edited_trace_is_read_again(trace):
    assert len(team_contacts(trace(CLEAN), 4)) == 4
    assert len(team_contacts(trace(CLEAN + "300 CONN 1 5 up"), 4)) == 5


LINE = st.tuples(
    st.sampled_from(["0", "1", "2.5", "1e12", "1e-9", "1e999", "nan"]),
    st.sampled_from(["CONN", "CONN", "C"]),
    st.sampled_from(["1", "p2", "3", "9" * 30]),
    st.sampled_from(["1", "2", "c2", "3"]),
    st.sampled_from(["up", "up", "down", ""]),
).map(" ".join)


def test_garbage_is_refused_in_one_line_or_runs(tmp_path):
    path = tmp_path / "garbage.txt"

    @settings(derandomize=True, max_examples=500, deadline=None, database=None)
    @given(st.binary() | (st.text() | st.lists(LINE, max_size=4).map("\n".join)).map(str.encode))
    def check(content):
        path.write_bytes(content)
        try:
            radio = Medium(LinkSettings(trace=path), 2, 1, SECOND)
        except InputError as error:
            assert len(str(error).splitlines()) == 1
            return
        radio.advance(NEVER)
        assert radio.next_us == NEVER and len(radio.signals[0]) <= 2 * radio.ledger.contacts

    check()


def test_fifty_thousand_quirky_lines_among_forty_nodes(trace, medium):
    draw, pairs = Random(1), list(combinations(range(40), 2))
    free, events, expected = dict.fromkeys(pairs, 20_000), [], {pair: [] for pair in pairs}
    while len(events) < 50_000:
        low, high = pair = draw.choice(pairs)
        begin = free[pair] + draw.randrange(2, 5000)
        free[pair] = end = begin + draw.choice([0, draw.randrange(1, 300)])
        ups = [begin] + [(begin + end) / 2] * (draw.random() < 0.3)
        for time, state in [*((time, "up") for time in ups), (end, "down")]:
            first, second = draw.sample([low, high], 2)
            events.append((time, f"{time:.2f} CONN p{first} p{second} {state}\r\n"))
        expected[pair].append((begin, max(end, begin + 1)))
    events.sort(key=lambda event: event[0])
    lines = ["# generated\r\n", *(line for _, line in events)]
    contacts = sum(map(len, expected.values()))
    assert len(parse_trace(line.rstrip() for line in lines)) == contacts

    radio = medium(40, trace=trace("".join(lines)))
    seen = [0] * 40
    while (now_us := radio.next_us) < NEVER:
        radio.advance(now_us)
        for node, signals in enumerate(radio.signals):
            if len(signals) > seen[node] and signals[-1][2]:
                radio.send(now_us, node, "hello", [b"hi"])
            seen[node] = len(signals)
    origin = events[0][0]
    for pair, spans in expected.items():
        assert radio.windows(*pair) == [((a - origin) * SECOND, (b - origin) * SECOND) for a, b in spans]
    assert radio.ledger.contacts == contacts
    assert radio.ledger.delivered >= 2 * contacts and not radio.ledger.unsent
