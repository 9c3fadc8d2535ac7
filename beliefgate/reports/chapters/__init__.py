"""What a report knows of one mission, or of one built-in sweep.

The module named after the scenario's `mission` has `METRICS`, a tuple of `Metric` whose first is the one that is
plotted against bytes. That module, and the one that `sweep.report` names (with `_` for `-`), may have
`sections(study)`, which yields each `Section` to add.
"""

import importlib
import pkgutil
from types import ModuleType

from netem.inputs import InputError


def check(name: str) -> None:
    known = [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]
    if name not in known:
        raise InputError(f"sweep.report: {name[:60]!r} is unknown: use {', '.join(known)}")


def find(name: str) -> ModuleType:
    check(name)
    return importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
