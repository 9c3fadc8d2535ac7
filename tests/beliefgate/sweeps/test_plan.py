from collections import Counter

import numpy as np
import pytest

from beliefgate import InputError
from beliefgate.sweeps.plan import make_plan
from beliefgate.sweeps.table import make_table


def plan_of(axes, **keys):
    return make_plan({"sweep": {"axes": axes, **keys}})


@pytest.mark.parametrize(
    ("name", "trials"),
    [
        ("paper", 103_680),
        ("paper-literal", 103_680),
        ("paper-threshold", 7200),
        ("paper-methods", 5040),
        ("gate-saving", 960),
        ("gate-or-less-often", 1920),
        ("team-size", 450),
    ],
)
def test_the_built_in_sweeps_are_sound(name, trials):
    plan = make_plan(name)
    assert plan.trials == trials
    assert plan.check() == {}


def test_policies_share_seeds_and_independent_axes_do_not():
    plan = plan_of(
        {"search.policy": ["arith", "silent"], "world.size": [8, 9]}, trials=3, independent=["world.size"]
    )
    trials = Counter((*plan.values(trial).values(), plan.seed(trial)) for trial in range(plan.trials))
    worlds = [(8, 1), (8, 2), (8, 3), (9, 4), (9, 5), (9, 6)]
    assert trials == {(policy, *world): 1 for policy in ("arith", "silent") for world in worlds}


def test_listed_seeds_are_the_repeats():
    plan = plan_of({"seed": [7, 3]})
    assert [plan.scenario_of(trial).seed for trial in range(plan.trials)] == [7, 3]


def test_setting_an_axis_narrows_it(tmp_path, monkeypatch):
    assert make_plan("paper", {"world.size": 20, "search.policy": "eg-any"}).trials == 30 * 4 * 6 * 2
    monkeypatch.chdir(tmp_path)
    plan = make_plan({"sweep": {"axes": {"world.track": ["a", "b"]}}}, {"world.track": "c"})
    assert plan.axes == {"world.track": [str(tmp_path / "c")]}


@pytest.mark.parametrize(
    ("name", "values", "key", "axis"),
    [
        ("paper", {"world": {"size": 20}}, "world.size", [20]),
        ("paper", {"world.size": np.int64(20)}, "world.size", [20]),
        ("paper-survey", {"survey": {"bandit_share": np.float32(0.5)}}, "survey", [{"bandit_share": 0.5}]),
    ],
)
def test_nested_and_numpy_values_narrow_an_axis(name, values, key, axis):
    assert make_plan(name, values).axes[key] == axis


@pytest.mark.parametrize(
    ("axes", "keys", "cause"),
    [
        ({"search.polcy": ["arith"]}, {}, "did you mean 'search.policy'"),
        ({"agents": [2, 0]}, {}, r"agents: .*\(with agents=0\)"),
        ({"agents": []}, {}, "no values"),
        ({"link.mean_gap": [5, 5.0]}, {}, "twice"),
        ({"sweep.trials": [1]}, {}, "cannot be an axis"),
        ({"world.prior": ["absent.npy"]}, {}, "absent.npy"),
        ({"search.policy": ["absent:policy"]}, {}, "cannot load"),
        ({"search.policy": [print]}, {}, "module:object"),
        ({"seed": [1, 2]}, {"trials": 2}, "overlap"),
        ({"seed": ["one"]}, {}, "seed: should be an int"),
        ({"seed": [2**63 - 1]}, {"trials": 2}, "seed: should be less"),
        ({"agents": [2]}, {"independent": ["agent"]}, "not a scenario key"),
        ({key: list(range(1, 101)) for key in ("seed", "steps", "agents")}, {}, "limit"),
        ({"agents": [1, 2, 3, 4, 5, 6]}, {"trials": 1_000_000}, "limit"),
    ],
)
def test_a_bad_axis_is_refused_before_any_trial(axes, keys, cause):
    with pytest.raises(InputError, match=cause):
        plan_of(axes, **keys).check()


@pytest.mark.parametrize(
    ("key", "values", "column"),
    [
        ("link.mean_gap", [5, 7.5], [5.0, 7.5]),
        ("search.gated", [True, False], [True, False]),
        ("world.size", [[8, 9], [10, 10]], [[8, 9], [10, 10]]),
        ("sensor.false_positive", [[0, 0, 0], [0.1, 0, 0.2]], [[0, 0, 0], [0.1, 0, 0.2]]),
        ("world.size", [8, [9, 10]], ["8", "[9, 10]"]),
        ("faults", [[], [{"at": 1, "do": "heal"}]], ["[]", '[{"at": 1, "do": "heal"}]']),
        ("steps", np.arange(10, 21, 10), [10, 20]),
    ],
)
def test_any_value_makes_a_column(key, values, column):
    rows = [{"trial": 1, "steps": 3}, {"trial": 0, "error": "once"}, {"trial": 0, "steps": 3}]
    table = make_table(plan_of({key: values}, trials=1), iter(rows))
    assert table[key].to_list() == column
    assert table["error"].null_count() == 2
