"""What a report knows of one mission, or of one built-in sweep.

The module named after the scenario's `mission` has `METRICS`, a tuple of `Metric` whose first is the one that is
plotted against bytes. That module, and the one that `sweep.report` names (with `_` for `-`), have
`sections(study)`, which yields each `Section` to add.
"""

import importlib
import pkgutil
from types import ModuleType

from beliefgate.scenario import Scenario
from netem.inputs import InputError


def check(scenario: Scenario) -> None:
    """Every chapter but the survey's own needs the figures of a search."""
    name, mission = scenario.sweep.report, scenario.mission
    known = [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]
    fitting = [each for each in known if (each == "survey") == (mission == "survey")]
    if name is not None and name not in fitting:
        raise InputError(
            f"sweep.report: {name[:60]!r} is no chapter for a {mission}: use {', '.join(fitting)}"
        )


def find(name: str) -> ModuleType:
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
