import pytest

from beliefgate.sweeps.folder import Sweep
from beliefgate.sweeps.plan import make_plan
from beliefgate.sweeps.table import make_table
from beliefgate.sweeps.trial import run_trial


@pytest.fixture
def sweep_of(tmp_path):
    """Runs a sweep in this process. `change(row, scenario)` gives the row to keep instead, or None."""

    def make(scenario, values=None, change=lambda row, scenario: row):
        plan = make_plan(scenario, {"steps": 40} | (values or {}))
        rows = (change(run_trial(plan, trial), plan.scenario_of(trial)) for trial in range(plan.trials))
        return Sweep(tmp_path, plan, make_table(plan, filter(None, rows)))

    return make
