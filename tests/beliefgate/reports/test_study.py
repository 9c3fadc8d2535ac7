import numpy as np
import pytest
from scipy import stats

from beliefgate import InputError
from beliefgate.reports.chapters.search import FOUND, QUALITY, STEPS_TO_FIND
from beliefgate.reports.means import means_text
from beliefgate.reports.metrics import RADIO_BYTES
from beliefgate.reports.study import Study

POLICY = "search.policy"
SCENARIO = {
    "world.size": 6,
    "sweep": {"trials": 6, "axes": {"link.mean_gap": [2, 9], POLICY: ["arith", "eg-tdp", "silent"]}},
}


def by_seed(sweep, policy, column):
    rows = sweep.trials.filter(**{POLICY: policy}).sort("seed")
    return rows[column].to_numpy().reshape(6, 2).mean(axis=1)


def test_intervals_and_tests_take_each_repeat_once(sweep_of):
    study = Study(sweep := sweep_of(SCENARIO))
    gated, plain = by_seed(sweep, "eg-tdp", "quality"), by_seed(sweep, "arith", "quality")
    expected = (gated.mean(), *stats.ttest_1samp(gated, 0).confidence_interval())
    assert study.by(QUALITY, POLICY)["eg-tdp"] == pytest.approx(expected)
    paired, difference = stats.ttest_rel(gated, plain), study.difference(QUALITY, POLICY, "eg-tdp", "arith")
    assert difference.estimate == pytest.approx(((gated - plain).mean(), *paired.confidence_interval()))
    assert difference.p == pytest.approx(paired.pvalue)
    spent, base = (by_seed(sweep, policy, "radio_bytes").sum() for policy in ("eg-tdp", "arith"))
    assert study.saving(RADIO_BYTES, POLICY, "eg-tdp", "arith").value == pytest.approx(1 - spent / base)
    assert study.saving(RADIO_BYTES, POLICY, "arith", "silent") is None


def test_missing_figures_and_trials_are_left_out(sweep_of):
    def change(row, scenario):
        if scenario.search.policy == "arith" and scenario.seed == 1:
            return {"trial": row["trial"], "error": "broken"}
        found = 10 * scenario.seed if scenario.search.policy == "eg-tdp" and scenario.seed < 3 else None
        return row | {"found_step": found, "quality": scenario.seed + (scenario.search.policy == "eg-tdp")}

    study = Study(sweep_of(SCENARIO, change=change))
    steps, found = study.by(STEPS_TO_FIND, POLICY), study.by(FOUND, POLICY)
    assert (steps["eg-tdp"].value, steps["silent"]) == (15, None)
    assert found["eg-tdp"].value == pytest.approx(1 / 3)
    assert found["silent"] == pytest.approx((0, 0, 0.39), abs=0.001)  # Wilson's, for none of six
    assert study.difference(QUALITY, POLICY, "eg-tdp", "arith").estimate == (1, 1, 1)
    assert study.where({"agents": 2}).mean(QUALITY) is None
    assert study.where({"agents": 3}).mean(QUALITY) == study.mean(QUALITY)


def test_listed_seeds_give_the_same_intervals_as_repeats(sweep_of):
    listed = sweep_of(SCENARIO, {"sweep.trials": 1, "sweep.axes.seed": [1, 2, 3, 4, 5, 6]})
    assert np.allclose(Study(listed).mean(QUALITY), Study(sweep_of(SCENARIO)).mean(QUALITY))


def test_the_means_are_by_combination_or_say_what_they_pool(sweep_of):
    sweep = sweep_of(SCENARIO, {"sweep.trials": 1})
    rows = [line.split()[:3] for line in means_text(Study(sweep)).splitlines()[1:]]
    trials = sweep.trials.sort(POLICY, "link.mean_gap").select(POLICY, "link.mean_gap", "quality")
    assert rows == [[policy, str(gap), f"{quality:.3f}"] for policy, gap, quality in trials.rows()]
    many = sweep_of(SCENARIO, {"sweep.trials": 1, "steps": 5, "sweep.axes.agents": [1, 2, 3, 4, 5, 6]})
    lines = means_text(Study(many)).splitlines()
    assert [line.split()[0] for line in lines[1:-1]] == ["arith", "eg-tdp", "silent"]
    assert lines[-1] == "Each row pools every value of link.mean_gap, agents."


def test_the_baseline_may_be_on_any_axis(sweep_of):
    sweep = sweep_of(SCENARIO, {"sweep.trials": 1})
    chosen = [Study(sweep, text) for text in (None, "silent", "9", "link.mean_gap=2.0")]
    assert [(study.compared, study.baseline) for study in chosen] == [
        (POLICY, "arith"),
        (POLICY, "silent"),
        ("link.mean_gap", 9),
        ("link.mean_gap", 2),
    ]
    with pytest.raises(InputError, match="has arith, eg-tdp, silent"):
        Study(sweep, "geom")
