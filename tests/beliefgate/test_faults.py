"""Each fault and impairment has its effect, and the very same one in both drivers."""

from itertools import combinations
from random import Random

import numpy as np
import pytest

from beliefgate import InputError, load_scenario

SMALL = {"steps": 60, "world.size": 10, "search.policy": "vw-kl-r", "link.mean_gap": 3, "link.mtu": 200}


@pytest.fixture
def both(play):
    def run(values):
        here, there = play(SMALL | values), play(SMALL | values, processes=True)
        assert here.summary.items() <= there.summary.items()
        return there

    return run


def between(start, end, agents=(), **keys):
    """A fault before step 20, and its cure before step 40."""
    cured = {"agents": agents} if end in ("restart", "resume") else {}
    return {"faults": [{"at": 20, "do": start, "agents": agents, **keys}, {"at": 40, "do": end, **cured}]}


def heard(result, agent, first, last):
    """Whose maps the agent merged in those steps."""
    events = result.history.events[agent]
    return {
        peer for event in events if event[0] == "contact" and first <= event[1] <= last for peer in event[5]
    }


@pytest.mark.parametrize("verbs", [("kill", "restart"), ("pause", "resume")])
def test_the_others_carry_on_while_an_agent_is_away(both, verbs):
    result = both(between(*verbs, [1]))
    assert list(np.flatnonzero(result.paths[1, :, 0] < 0) + 1) == list(range(20, 40))
    assert result.paths[[0, 2]].min() >= 0
    assert (heard(result, 0, 20, 39), heard(result, 1, 20, 39)) == ({2}, set())
    assert (heard(result, 0, 40, 60), heard(result, 1, 40, 60)) == ({1, 2}, {0, 2})


@pytest.mark.parametrize("one_way", [False, True])
def test_a_partition(both, one_way):
    result = both(between("partition", "heal", [0], one_way=one_way))
    assert heard(result, 1, 20, 39) == {2}
    assert heard(result, 0, 20, 39) == ({1, 2} if one_way else set())
    assert ("partition" in result.dropped) == one_way
    assert heard(result, 1, 40, 60) == {0, 2}


def test_a_change_of_netem_in_one_direction(both):
    result = both({"faults": [{"at": 20, "do": "netem", "netem": "loss 100%", "from": 0, "to": 1}]})
    assert [heard(result, agent, 20, 60) for agent in range(3)] == [{1, 2}, {2}, {0, 1}]
    assert heard(result, 1, 1, 19) == {0, 2}


def test_the_ledger_survives_the_broker(both):
    result = both(between("kill-broker", "restart-broker"))
    ledger = result.history.ledger
    assert 0 < ledger.radio_bytes_before(20) == ledger.radio_bytes_before(40) < ledger.radio_bytes
    assert result.handed_bytes == result.history.counts()["handed_bytes"]
    assert result.paths.min() >= 0
    assert heard(result, 0, 40, 60) == {1, 2}


def test_a_run_may_end_with_everything_broken(both):
    faults = [{"do": "kill", "agents": [0, 1]}, {"do": "pause", "agents": [2]}, {"do": "kill-broker"}]
    result = both({"faults": [fault | {"at": 30} for fault in faults]})
    assert result.paths[:, 29:].max() == -1


@pytest.mark.parametrize(
    ("values", "sign"),
    [
        ({"link.netem": "loss gemodel 20% 20%"}, "repair_bytes"),
        ({"link.netem": "delay 700ms 600ms reorder 20%"}, "late_packets"),
        ({"link.netem": "rate 9600bit limit 2"}, "airtime_seconds"),
        ({"link.radio": "lora-sf7", "link.duty_cycle": 0.0001}, "unsent"),
        ({"link.range_cells": 3}, "merges"),
    ],
)
def test_impairments(both, values, sign):
    assert both(values)[sign]


def test_corrupt_and_repeated_packets_never_reach_a_belief(both, play):
    result = both({"link.netem": "duplicate 50% corrupt 30%"})
    assert result.corrupt_packets == result.corrupted > 100
    assert result.digest == play(SMALL).digest


def test_a_healed_pair_no_longer_slows_the_repairs(play):
    """Agents wait a round trip before they ask again. With a 5 s delay, no window of one step is that long."""
    slow = {"link.netem": "loss 20%", "link.pairs": [{"from": 0, "to": 1, "netem": "delay 5s"}]}
    result = play(SMALL | slow | {"faults": [{"at": 1, "do": "netem", "netem": "", "from": 0}]})
    assert result.maps_whole_share > 0.95


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"do": "kill"}, "needs a list of agents"),
        ({"do": "heal", "agents": [1]}, "takes no agents"),
        ({"do": "kill", "agents": [1, 1]}, "twice"),
        ({"do": "kill", "agents": [3]}, "agents are 0 to 2"),
        ({"do": "resume", "agents": [1]}, "it is alive"),
        ({"do": "restart-broker"}, "it is alive"),
        ({"do": "netem"}, "needs the new impairments"),
        ({"do": "netem", "netem": "loss 200%"}, "200"),
        ({"do": "netem", "netem": "", "from": 1, "to": 1}, "must differ"),
        ({"do": "pause", "agents": [1], "one_way": True}, "only a partition"),
        ({"do": "heal", "at": 61}, "after the last step"),
        ({"do": "kill", "agent": [1]}, "did you mean 'faults.agents'"),
    ],
)
def test_a_bad_fault_is_refused_before_the_run(fault, message):
    with pytest.raises(InputError, match=message):
        load_scenario(SMALL | {"faults": [{"at": 5} | fault]})


def test_a_run_on_a_trace_of_fifty_thousand_quirky_lines(play, tmp_path):
    """CRLF, a late start, prefixed ids, contacts of no length, and `up` repeated in either order."""
    draw, pairs = Random(1), list(combinations(range(40), 2))
    lines, time = ["# seconds CONN a b state"], 20_000
    while len(lines) < 50_000:
        (a, b), time = draw.choice(pairs), time + draw.choice([0, 1, 2])
        states = [(time, a, b, "up"), (time, b, a, "up"), (time + draw.choice([0, 3]), b, a, "down")]
        lines += ["{} CONN p{} p{} {}".format(*state) for state in states[draw.randrange(2) :]]
    (path := tmp_path / "contacts.txt").write_text("\n".join(lines), newline="\r\n")
    values = {"agents": 40, "steps": time - 19_990, "world.size": 10, "search.policy": "arith"}
    result = play(values | {"link.trace": path})
    assert result.contacts > 19_000
    assert result.merges > 500
    assert result.maps_whole_share > 0.9
