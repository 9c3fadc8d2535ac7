import pytest

import beliefgate
from agent.evidence.motion import hop_chances
from agent.evidence.settings import GENERAL, Hypothesis, hypotheses
from agent.grid import DOWN, LEFT, RIGHT, STAY, UP

TOP_EDGE = 0b111111000


def test_every_hop_is_allowed_and_no_chance_is_lost():
    for hypothesis in GENERAL:
        for state in range(len(hypothesis.shares)):
            for allowed in (mask for mask in range(512) if mask >> STAY & 1):
                chances = hop_chances(hypothesis, state, allowed)
                assert sum(chances.values()) == pytest.approx(1, abs=1e-14)
                assert all(allowed >> move & 1 for _, move in chances)


def test_a_large_grid_gets_only_the_slowest_drifts():
    states = [sum(len(each.shares) for each in hypotheses("unknown", side**2)) for side in (316, 317)]
    assert states == [45, 12]


def test_headings_turn_clockwise():
    moves = [hop_chances(Hypothesis(n=1, headings=4), heading, 0b111111111) for heading in range(4)]
    assert moves == [{(0, UP): 1}, {(1, RIGHT): 1}, {(2, DOWN): 1}, {(3, LEFT): 1}]


@pytest.mark.parametrize(
    ("wall", "expected"),
    [
        ("wait", {(0, STAY): 0.9, (0, RIGHT): 0.1}),
        ("dodge", {(0, STAY): 0.04, (0, RIGHT): 0.96}),
        ("rebound", {(0, STAY): 0.04, (0, RIGHT): 0.1, (0, DOWN): 0.86}),
        ("turn", {(0, STAY): 0.04, (0, RIGHT): 0.1, (1, RIGHT): 0.4, (3, LEFT): 0.4, (2, DOWN): 0.06}),
    ],
)
def test_a_blocked_move_follows_the_wall_rule(wall, expected):
    chances = hop_chances(Hypothesis(n=0.86, e=0.1, headings=4, wall=wall), 0, TOP_EDGE)
    assert chances == pytest.approx(expected)


def test_a_loiterer_hops_out_and_can_only_come_back():
    loiterer = Hypothesis(n=0.2, e=0.5, back=0.75)
    assert hop_chances(loiterer, 0, TOP_EDGE) == pytest.approx({(0, STAY): 0.5, (2, RIGHT): 0.5})
    assert hop_chances(loiterer, 2, TOP_EDGE) == {(0, LEFT): 0.75, (2, STAY): 0.25}


def test_one_table_is_a_list_of_one_and_survives_the_brief():
    scenario = beliefgate.load_scenario(None, {"search.policy": "evidence", "search.motion.e": 0.1})
    brief = scenario.with_values({"seed": 2}).brief()
    assert type(brief).from_bytes(brief.to_bytes()).search.motion == (Hypothesis(e=0.1),)


@pytest.mark.parametrize(
    ("written", "values", "expected"),
    [
        ("motion.e = 0.2", {"search.motion": {"w": 0.3}}, Hypothesis(w=0.3)),
        ("motion.e = 0.2", {"search": {"motion": {"w": 0.3}}}, Hypothesis(w=0.3)),
        ("motion.e = 0.2", {"search.motion.w": 0.3}, Hypothesis(e=0.2, w=0.3)),
        ("motion = [{e = 0.2}]", {"search.motion.w": 0.3}, Hypothesis(e=0.2, w=0.3)),
        ('motion = "still"', {"search.motion": {"w": 0.3}}, Hypothesis(w=0.3)),
        ('motion = "still"', {"search.motion.w": 0.3}, Hypothesis(w=0.3)),
    ],
)
def test_a_table_replaces_a_files_motion_and_a_key_amends_it(tmp_path, written, values, expected):
    (path := tmp_path / "scenario.toml").write_text(f'[search]\npolicy = "evidence"\n{written}')
    for scenario in (path, beliefgate.load_scenario(path)):
        assert beliefgate.load_scenario(scenario, values).search.motion == (expected,)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"search.motion": "moving"}, 'search.motion: use "unknown", "still", or'),
        ({"search.motion": []}, "1 to 32 tables"),
        ({"search.motion": [{"n": 0.7, "e": 0.7}]}, "add up to 1.4, more than 1"),
        ({"search.motion": [{}, {"n": -1}]}, r"search.motion\[1\].n: should be greater than or equal to 0"),
        ({"search.motion": {"leave": 0.5}}, "at most 1/16"),
        ({"search.motion": {"back": 1, "headings": 4}}, "with back there are no headings"),
        ({"search.motion": [{}, {}], "search.motion.e": 0.1}, "motion is not a table"),
        ({"search.motion": {"heading": 4}}, "unknown key 'search.motion.heading'"),
        ({"world.size": 2000}, 'past the limit of 100,000,000.*search.motion = "still"'),
    ],
)
def test_a_bad_model_is_refused_by_name(values, message):
    with pytest.raises(beliefgate.InputError, match=message):
        beliefgate.load_scenario(None, {"search.policy": "evidence"} | values).brief()
