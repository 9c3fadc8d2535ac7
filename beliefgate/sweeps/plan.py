"""Numbers a sweep's trials, and gives each its scenario.

A *setting* is one value for each axis. Trial `t` is repeat `t // settings` of setting `t % settings`, so a sweep
that has been stopped has covered its settings evenly, and its speed so far predicts the rest.
"""

import json
import math
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from beliefgate.dotted import dotted_keys, flatten
from beliefgate.scenario import Scenario
from beliefgate.scenario_file import ScenarioLike, load_scenario
from beliefgate.sweeps.fingerprints import files_of, fingerprints, named_inputs
from netem.inputs import InputError

if TYPE_CHECKING:
    import polars as pl

Trials = TypeVar("Trials", int, "pl.Series", "pl.Expr")

MAX_SETTINGS = 200_000
MAX_TRIALS = 5_000_000


def _check_axis(key: str, values: list[Any]) -> None:
    if key.partition(".")[0] in ("sweep", "mission"):
        raise InputError(f"sweep.axes: {key} cannot be an axis")
    if not values:
        raise InputError(f"sweep.axes: {key[:80]} has no values")
    seen = set()
    for value in values:
        if (mark := value if isinstance(value, int | float) else repr(value)) in seen:
            raise InputError(f"sweep.axes: {key[:80]} has {repr(value)[:60]} twice")
        seen.add(mark)


class Plan:
    def __init__(self, scenario: Scenario) -> None:
        self.scenario, sweep = scenario, scenario.sweep
        given = scenario.given()
        self.axes: dict[str, list[Any]] = given.pop("sweep", {}).get("axes", {})
        self._text = json.dumps(given)
        for key, values in self.axes.items():
            _check_axis(key, values)
        if unknown := set(sweep.independent) - set(dotted_keys(Scenario)):
            raise InputError(f"sweep.independent: {min(unknown)[:80]!r} is not a scenario key")
        # Seeds that are listed are the repeats, unless the scenario asks for more.
        self.repeats = 1 if "seed" in self.axes and "trials" not in sweep.model_fields_set else sweep.trials
        self.settings = math.prod(map(len, self.axes.values()))
        self.trials = self.settings * self.repeats
        if self.settings > MAX_SETTINGS:
            raise InputError(f"the axes have more than the limit of {MAX_SETTINGS:,} combinations")
        if self.trials > MAX_TRIALS:
            raise InputError(f"{self.trials:,} trials are past the limit of {MAX_TRIALS:,}")
        self._independent = [key for key in self.axes if key in sweep.independent]
        self.strides, stride = {}, self.settings
        for key, values in self.axes.items():
            self.strides[key] = stride = stride // len(values)

    def place(self, trial: Trials, key: str) -> Trials:
        """Which of the axis's values a trial has, or each of a column of trials."""
        return trial // self.strides[key] % len(self.axes[key])

    def values(self, trial: int) -> dict[str, Any]:
        """Its value on each axis."""
        return {key: values[self.place(trial, key)] for key, values in self.axes.items()}

    def seed(self, trial: int) -> int:
        """The same for every setting, but for those that differ on an independent axis."""
        world = 0
        for key in self._independent:
            world = world * len(self.axes[key]) + self.place(trial, key)
        first: int = (
            self.axes["seed"][self.place(trial, "seed")] if "seed" in self.axes else self.scenario.seed
        )
        return first + world * self.repeats + trial // self.settings

    def _with(self, values: Mapping[str, Any]) -> Scenario:
        """Both go through JSON, as a quick deep copy: `from_data` writes into its tables."""
        return Scenario.from_data(json.loads(self._text), json.loads(json.dumps(values)))

    def scenario_of(self, trial: int) -> Scenario:
        return self._with(self.values(trial) | {"seed": self.seed(trial)})

    def describe(self, trial: int) -> str:
        return ", ".join(f"{key}={label(value)[:60]}" for key, value in self.values(trial).items())

    def check(self) -> dict[str, str]:
        """Tries every setting short of running it. Returns `fingerprints` of the files that they read."""
        named: set[Path | str] = set()
        for setting in range(self.settings):
            try:
                scenario = self._with(self.values(setting))
                scenario.brief()
            except InputError as error:
                raise InputError(f"{error} (with {self.describe(setting)})" if self.axes else error) from None
            named |= named_inputs(scenario)
        self._check_seeds()
        return fingerprints(files_of(named))

    def _check_seeds(self) -> None:
        span = self.repeats * math.prod(len(self.axes[key]) for key in self._independent)
        for low, high in pairwise(sorted(self.axes.get("seed", ()))):
            if high - low < span:
                raise InputError(f"the trials of seeds {low} and {high} would overlap: set sweep.trials = 1")
        greatest = max(self.axes.get("seed", [self.scenario.seed])) + span - 1
        self._with({"seed": greatest})  # which refuses one that is too great


def label(value: object) -> str:
    """A value on an axis, as `--set` would take it."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _on_axes(values: Mapping[str, Any], scenario: Scenario, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Those of the values, dotted or nested, that are for an axis. Names and paths are as the scenario read them."""
    given = flatten(scenario.given())
    for name, value in values.items():
        if (key := prefix + name) not in scenario.sweep.axes:
            yield from _on_axes(value, scenario, f"{key}.") if isinstance(value, dict) else ()
        elif isinstance(value, dict):
            yield key, {part: given.get(f"{key}.{part}", inner) for part, inner in value.items()}
        else:
            yield key, given[key] if isinstance(value, str | Path) else value


def make_plan(scenario: ScenarioLike, values: Mapping[str, Any] | None = None) -> Plan:
    """A value for a key that is one of the scenario's axes narrows that axis to it. `sweep.axes` replaces all."""
    values = values or {}
    if "sweep.axes" in values:
        scenario = load_scenario(scenario).with_values({"sweep.axes": {}})
    loaded = load_scenario(scenario, values)
    try:
        json.dumps(loaded.sweep.axes)
    except TypeError as error:
        raise InputError(f"sweep.axes: {error}; name your own code as module:object") from None
    narrowed = {
        f"sweep.axes.{key}": [value]
        for key, value in _on_axes(values, loaded)
        if f"sweep.axes.{key}" not in flatten(values)
    }
    return Plan(load_scenario(loaded, narrowed))
