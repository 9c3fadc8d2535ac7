"""A case as a scenario file that replays it, and back."""

import json

from beliefgate.chaos.cases import Case
from beliefgate.dotted import flatten
from beliefgate.scenario import Scenario


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(part)}" for key, part in value.items()) + " }"
    if isinstance(value, list):
        return "[" + ", ".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)


def scenario_text(case: Case) -> str:
    """The case as a scenario file."""
    keys = sorted(case.keys() - {"faults"}, key=lambda key: ("." in key, key))
    lines = [f"{key} = {_toml(case[key])}" for key in keys]
    for fault in case.get("faults", ()):
        lines += ["", "[[faults]]", *(f"{key} = {_toml(value)}" for key, value in fault.items())]
    return "\n".join(lines) + "\n"


def case_of(scenario: Scenario) -> Case:
    """It names its steps, so that they can be shrunk."""
    scenario.brief()  # a file that cannot be read is bad input, and no violation
    keys = {key: value for key, value in flatten(scenario.given()).items() if not key.startswith("sweep.")}
    return keys | {"steps": scenario.steps}
