"""A sweep's trials, cut by its axes and averaged.

The trials of one repeat share seeds, so they are not independent; whole repeats are. Every interval and test
therefore adds up each repeat's trials first, and applies Student's t to those sums.
"""

import contextlib
import copy
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import product
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from beliefgate.dotted import flatten
from beliefgate.intervals import Estimate, linearised, mean_interval, p_value, saving_interval, share_interval
from beliefgate.reports import chapters
from beliefgate.reports.metrics import Metric
from beliefgate.scenario_file import parse_settings
from beliefgate.sweeps.folder import Sweep
from beliefgate.sweeps.plan import label
from beliefgate.sweeps.table import axis_column
from netem.inputs import InputError

Level = Any
"""A value on an axis: a number, or else its label."""


class Difference(NamedTuple):
    estimate: Estimate
    p: float | None


def _levels(values: list[Any]) -> list[Level]:
    return values if all(type(value) in (int, float) for value in values) else list(map(label, values))


def shown(level: Level) -> str:
    """For a reader: a table, or a list of tables, is its keys and values rather than JSON."""
    text = label(level)
    if text.startswith(('{"', '[{"')):
        with contextlib.suppress(ValueError, AttributeError):
            tables = json.loads(text if text[0] == "[" else f"[{text}]")
            return "; ".join(
                ", ".join(f"{key}: {label(value)}" for key, value in flatten(table).items())
                for table in tables
            )
    return text


class Study:
    """Attributes:
    levels: each axis's values, in the scenario's order. `seed` is never among the axes here.
    axes: the axes that have more than one.
    tables: the scenario as plain data, with every default.
    compared: the axis whose values are set side by side, if there is any axis; `baseline` is one of them.
    trials: the rows that did not fail, with a `Level` in each axis's column, and the number of their `repeat`.
    """

    def __init__(self, sweep: Sweep, baseline: str | None = None) -> None:
        self.sweep, self.scenario, plan = sweep, sweep.scenario, sweep.plan
        self.levels = {key: _levels(values) for key, values in plan.axes.items() if key != "seed"}
        self.tables: Any = self.scenario.model_dump(mode="json")
        self.axes = [key for key, levels in self.levels.items() if len(levels) > 1]
        trials = sweep.trials.filter(pl.col("error").is_null())
        if trials.is_empty():
            raise InputError(f"no trial in {sweep.folder} has finished")
        repeat = trials["trial"] // plan.settings
        if "seed" in plan.axes:
            repeat = repeat * len(plan.axes["seed"]) + plan.place(trials["trial"], "seed")
        self.trials = trials.with_columns(
            *(axis_column(plan, key, levels, trials["trial"]) for key, levels in self.levels.items()),
            repeat=repeat,
        )
        self.compared, self.baseline = self._choose_baseline(baseline)
        self.metrics: list[Metric] = list(filter(self.has, chapters.find(self.scenario.mission).METRICS))

    def _choose_baseline(self, text: str | None) -> tuple[str | None, Level]:
        axes = sorted(self.axes, key=lambda key: not key.endswith(".policy"))
        if text is None:
            return (axes[0], self.levels[axes[0]][0]) if axes else (None, None)
        key, _, rest = (part.strip() for part in text.partition("="))
        axes, text = ([key], rest) if key in axes else (axes, text)
        wanted = parse_settings([f"value={text}"])["value"]
        for key in axes:
            for level in self.levels[key]:
                if label(level) == label(wanted) or (type(wanted) in (int, float) and level == wanted):
                    return key, level
        known = "; ".join(f"{key} has {', '.join(map(label, self.levels[key][:12]))}" for key in axes)
        raise InputError(f"the baseline {text[:60]!r} is on no axis: {known or 'the sweep has none'}")

    def has(self, metric: Metric) -> bool:
        return set(metric.value.meta.root_names()) <= set(self.trials.columns)

    def values(self, key: str) -> list[Level]:
        """An axis's levels; or the scenario's one value, for a key that is not an axis."""
        if key in self.levels:
            return self.levels[key]
        return _levels([reduce(getitem, key.split("."), self.tables)])

    def where(self, wanted: Mapping[str, Level]) -> "Study":
        """The trials with these levels. There may be none."""
        part = copy.copy(self)
        for key, level in wanted.items():
            chosen = [known for known in part.values(key) if known == level]
            if not chosen or key in self.levels:
                part.trials = part.trials.filter(pl.col(key).is_in(chosen) if chosen else pl.lit(False))
                part.levels = part.levels | {key: chosen}
        part.axes = [key for key in self.axes if len(part.levels[key]) > 1]
        return part

    def split(self, keys: Sequence[str]) -> Iterator[tuple[tuple[Level, ...], "Study"]]:
        """Each combination of the levels of those axes, and its trials."""
        for levels in product(*map(self.values, keys)):
            yield levels, self.where(dict(zip(keys, levels, strict=True)))

    def mean(self, metric: Metric) -> Estimate | None:
        """None if no trial has that figure."""
        return _pooled(self.trials, metric) if self.has(metric) else None

    def by(self, metric: Metric, key: str) -> dict[Level, Estimate | None]:
        return {level: self.where({key: level}).mean(metric) for level in self.values(key)}

    def _pairs(self, metric: Metric, key: str, level: Level, base: Level) -> pl.DataFrame:
        """By repeat: the sums and the count of the pairs of trials that differ on this axis alone."""
        plan, trial = self.sweep.plan, pl.col("trial")
        twin = (trial - plan.place(trial, key) * plan.strides[key]).alias("twin")  # as if on the first level
        ours, theirs = (
            self.where({key: side}).trials.select(twin, "repeat", metric.value.cast(pl.Float64).alias(name))
            for name, side in (("ours", level), ("theirs", base))
        )
        pairs = ours.join(theirs, on="twin").drop_nulls()
        return pairs.group_by("repeat").agg(pl.sum("ours"), pl.sum("theirs"), pl.len()).sort("repeat")

    def difference(self, metric: Metric, key: str, level: Level, base: Level) -> Difference | None:
        """`level` minus `base`, over the pairs in which both have that figure."""
        if (pairs := self._pairs(metric, key, level, base)).is_empty():
            return None
        values = linearised((pairs["ours"] - pairs["theirs"]).to_numpy(), pairs["len"].to_numpy())
        return Difference(mean_interval(values), p_value(values))

    def saving(self, metric: Metric, key: str, level: Level, base: Level) -> Estimate | None:
        """The share of what `base` spent that `level` did without."""
        pairs = self._pairs(metric, key, level, base)
        saving = saving_interval(pairs["ours"].to_numpy(), pairs["theirs"].to_numpy())
        return saving and saving._replace(high=saving.high and min(saving.high, 1.0))


def _pooled(trials: pl.DataFrame, metric: Metric) -> Estimate | None:
    figures = trials.select(metric.value.cast(pl.Float64)).to_series().to_numpy()
    known = ~np.isnan(figures)
    if not (figures := figures[known]).size:
        return None
    repeats = np.unique(trials["repeat"].to_numpy()[known], return_inverse=True)[1]
    sums, counts = np.array([np.bincount(repeats, figures), np.bincount(repeats)], np.float64)
    alike = np.ptp(figures) == 0
    if metric.kind == "share" and (alike or counts.max() == 1):  # where Student's t would claim too much
        seeds = trials["seed"].filter(known).n_unique()
        return share_interval(round(figures.mean() * seeds), seeds)
    mean, low, high = mean_interval(linearised(sums, counts))
    if low is None or high is None:
        return Estimate(mean, None, None)
    if alike:
        return Estimate(mean, mean, mean)
    low = max(low, 0.0) if figures.min() >= 0 else low
    return Estimate(mean, low, min(high, 1.0 if metric.kind == "share" else metric.at_most))
