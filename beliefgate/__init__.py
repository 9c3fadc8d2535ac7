"""Multi-robot search over a bad radio, with every byte measured on the wire.

Only the names here are public. Each is imported when first used, which keeps the command line quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

from beliefgate.siblings import claim_siblings

if TYPE_CHECKING:
    from agent.platform import Platform as Platform
    from agent.search.policies import Policy as Policy
    from agent.search.sensor import i_step as i_step
    from agent.search.sensor import trust as trust
    from beliefgate.comparison import Comparison as Comparison
    from beliefgate.comparison import compare as compare
    from beliefgate.network import Network as Network
    from beliefgate.network import connect as connect
    from beliefgate.reports.building import report as report
    from beliefgate.results.result import Result as Result
    from beliefgate.running import run as run
    from beliefgate.running import run_async as run_async
    from beliefgate.scenario import Scenario as Scenario
    from beliefgate.scenario_file import load_scenario as load_scenario
    from beliefgate.session import Session as Session
    from beliefgate.sweeps.folder import Sweep as Sweep
    from beliefgate.sweeps.folder import load_sweep as load_sweep
    from beliefgate.sweeps.running import sweep as sweep
    from broker.hub import RunError as RunError
    from broker.radio import Radio as Radio
    from netem.inputs import InputError as InputError

_HOMES = {
    "Comparison": "beliefgate.comparison",
    "InputError": "netem.inputs",
    "Network": "beliefgate.network",
    "Platform": "agent.platform",
    "Policy": "agent.search.policies",
    "Radio": "broker.radio",
    "Result": "beliefgate.results.result",
    "RunError": "broker.hub",
    "Scenario": "beliefgate.scenario",
    "Session": "beliefgate.session",
    "Sweep": "beliefgate.sweeps.folder",
    "compare": "beliefgate.comparison",
    "connect": "beliefgate.network",
    "i_step": "agent.search.sensor",
    "load_scenario": "beliefgate.scenario_file",
    "load_sweep": "beliefgate.sweeps.folder",
    "report": "beliefgate.reports.building",
    "run": "beliefgate.running",
    "run_async": "beliefgate.running",
    "sweep": "beliefgate.sweeps.running",
    "trust": "agent.search.sensor",
}
__all__ = list(_HOMES)


claim_siblings()


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("broker.version").VERSION
    if name not in _HOMES:
        raise AttributeError(f"module 'beliefgate' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
