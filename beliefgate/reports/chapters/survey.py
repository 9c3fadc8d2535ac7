"""The figures of a survey: its labelled map, what the coin trades, and what more agents bring."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from agent.simulation.field import make_field
from agent.survey.settings import SurveySettings
from beliefgate.reports import plots
from beliefgate.reports.metrics import RADIO_BYTES, Metric, share_metric, step_metric
from beliefgate.reports.page import Caution, Cell, Section, Table
from beliefgate.reports.study import Study
from beliefgate.sweeps.fingerprints import changed_files
from beliefgate.sweeps.folder import read_manifest
from beliefgate.sweeps.plan import label

FINISH = step_metric("Finish step", "finish_step", "The step at which every live agent holds every label.")
PRIORITY = step_metric(
    "Priority step", "priority_step", "The step by which every interesting cell has been kept."
)
COST = Metric(
    "Cost", pl.col("cost"), meaning="The team's Manhattan distance, plus survey.look_cost for each look."
)
LOOKS = Metric(
    "Looks per agent", pl.col("looks_per_agent"), meaning="An idle agent takes none.", tested=False
)
FINISHED = share_metric(
    "Finished", pl.col("finish_step").is_not_null(), "The share that did not run out of steps."
)
WRONG = share_metric(
    "Any wrong label",
    pl.col("mislabelled") > 0,
    "The share of trials in which some agent mislabelled a cell outside the tolerance.",
)
METRICS = (FINISH, PRIORITY, COST, LOOKS, FINISHED, WRONG, RADIO_BYTES)

_STRATEGY_AXES = ("survey", "survey.strategy", "survey.bandit_share")
_AGENTS, _BOUND = "agents", "survey.bound"
_POOLED = " Any other axes are pooled."


class _Strategy(NamedTuple):
    survey: SurveySettings
    variant: str  # the other keys in which the tables of a `survey` axis differ
    study: Study

    @property
    def name(self) -> str:
        coin = "sweep" if self.survey.strategy == "sweep" else f"α = {self.survey.bandit_share:g}"
        return coin + self.variant


def _strategies(study: Study) -> list[_Strategy]:
    """For each variant, the trials of each bias of the coin, in order, and then those of the sweep."""
    parts = [
        (study.sweep.scenario_of(part.trials["trial"][0]).survey, part)
        for _, part in study.split([key for key in _STRATEGY_AXES if key in study.axes])
        if not part.trials.is_empty()
    ]
    varied = [
        key
        for key in SurveySettings.model_fields
        if f"survey.{key}" not in (*_STRATEGY_AXES, *study.axes)
        and len({getattr(survey, key) for survey, _ in parts}) > 1
    ]
    found = {}
    for survey, part in parts:
        values = survey.model_dump(mode="json")
        variant = "".join(f", {key} = {label(values[key])}" for key in varied)
        share = np.inf if survey.strategy == "sweep" else survey.bandit_share
        found[variant, share] = _Strategy(survey, variant, part)
    return [found[place] for place in sorted(found)]


def _log_scale(plot: Axes, side: str) -> None:
    """With plain numbers, since a report does not typeset mathematics."""
    plot.set(**{f"{side}scale": "log"})
    axis = getattr(plot, f"{side}axis")
    axis.set_major_locator(LogLocator(subs=(1, 3)))
    axis.set_major_formatter("{x:,.7g}")
    axis.set_minor_formatter(NullFormatter())


def _usual_team(study: Study) -> Study:
    """The trials with the scenario's own number of agents, or else with the nearest that has any."""
    return study.where(
        {_AGENTS: min(study.trials[_AGENTS], key=lambda size: abs(size - study.scenario.agents))}
    )


def _labelled_map(study: Study) -> Section:
    """Drawn from a trial's row and its seed, so it costs no run."""
    row = _usual_team(study).trials.sort("unlabelled", "trial").row(0, named=True)
    scenario, title = study.sweep.scenario_of(row["trial"]), "A labelled map"
    file = scenario.survey.field
    if file and str(file) in changed_files(read_manifest(study.sweep.folder).files):
        return Section(title, [Caution(f"No map is drawn: {file} has gone or changed since the sweep.")])
    brief = scenario.brief()
    (plot,) = drawn = plots.panels(1, height=4.6)
    if "mislabelled" in row:
        image = plot.imshow(make_field(brief).reshape(brief.shape), cmap="Blues", vmin=0, vmax=1)
        plot.figure.colorbar(image, label="true mean")
    size = min(14, 170 / max(brief.shape))
    for name, marker, colour in (("kept", "o", "#e69f00"), ("unlabelled", "X", "#cc79a7")):
        if row[name]:
            rows, cols = np.transpose(row[f"{name}_cells"])
            plot.plot(cols, rows, marker, color=colour, markersize=size, markeredgewidth=0, label=name)
    for axis in (plot.xaxis, plot.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    plot.set(
        xlabel="column", ylabel="row", xlim=(-0.5, brief.shape[1] - 0.5), ylim=(brief.shape[0] - 0.5, -0.5)
    )
    plot.grid(False)
    caption = (
        f"Trial {row['trial']}, seed {brief.seed}: {row['kept']:,} cells kept, {row['rejected']:,} rejected "
        f"and {row['unlabelled']:,} left unlabelled. A cell with no mark was rejected."
    )
    return Section(title, [plots.finish(drawn, caption)])


def _priority_against_cost(study: Study) -> Section:
    study = _usual_team(study)
    bounds = study.values(_BOUND) if _BOUND in study.axes else [None]
    drawn, rows = plots.panels(len(bounds), height=3.6), []
    for plot, bound in zip(drawn, bounds, strict=True):
        strategies = _strategies(study.where({_BOUND: bound}) if bound else study)
        (cost, cost_error), (priority, priority_error) = (
            plots.spread(each.study.mean(metric) for each in strategies) for metric in (COST, PRIORITY)
        )
        for variant in dict.fromkeys(each.variant for each in strategies):
            coins = [each.variant == variant and each.survey.strategy == "bandit" for each in strategies]
            plot.plot(cost[coins], priority[coins], color="#9aa5b5", linewidth=1)
        for index, each in enumerate(strategies):
            errors = priority_error[:, index, None], cost_error[:, index, None]
            plot.errorbar(cost[index], priority[index], *errors, label=each.name, **plots.look(index))
            row: list[Cell] = [each.name, each.survey.bound]
            rows.append(row + [metric.cell(each.study.mean(metric)) for metric in (FINISH, PRIORITY, COST)])
        if bound:
            plot.set_title(f"survey.bound = {bound}")
        plot.set(xlabel=COST.title, ylabel=PRIORITY.title, ylim=(0, None))
        _log_scale(plot, "x")
    caption = (
        f"Means and 95% intervals with {study.values(_AGENTS)[0]} agents. Down and to the left is better."
    ) + _POOLED
    table = Table(["Strategy", "Bound", FINISH.title, PRIORITY.title, COST.title], rows)
    return Section("Priority against cost", [plots.finish(drawn, caption), table])


def _team_size(study: Study) -> Section:
    own = study.scenario.survey
    nearest = min(
        _strategies(study),
        key=lambda each: (
            each.survey.strategy != own.strategy,
            abs(each.survey.bandit_share - own.bandit_share),
        ),
    )
    study = nearest.study
    series = plots.series_of(study, _BOUND if _BOUND in study.axes else None)
    sizes = sorted(study.values(_AGENTS))
    drawn = plots.panels(2, height=3.4)
    for plot, metric in zip(drawn, (LOOKS, FINISH), strict=True):
        plots.curves(plot, study, metric, _AGENTS, series)
        for part in series.values():
            if smallest := part.where({_AGENTS: sizes[0]}).mean(metric):
                ideal = [smallest.value * sizes[0] / size for size in sizes]
                plot.plot(sizes, ideal, "--", color="#555555", linewidth=1, label="1/d")
        _log_scale(plot, "y")
    caption = (
        f"With {nearest.name}. Each dashed line is the smallest team's figure, divided evenly among d agents."
    )
    return Section("Team size", [plots.finish(drawn, caption + _POOLED)])


def sections(study: Study) -> Iterator[Section]:
    yield _labelled_map(study)
    if len(_strategies(study)) > 1 and study.has(PRIORITY):
        yield _priority_against_cost(study)
    if _AGENTS in study.axes:
        yield _team_size(study)
