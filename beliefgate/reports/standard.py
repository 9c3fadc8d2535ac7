"""The sections that every report has, whatever its mission."""

from collections.abc import Iterator

from beliefgate.dotted import flatten
from beliefgate.intervals import holm
from beliefgate.reports import plots
from beliefgate.reports.means import main_axes, means_table
from beliefgate.reports.metrics import Metric
from beliefgate.reports.page import Caution, Cell, Part, Section, Table
from beliefgate.reports.study import Study, shown
from beliefgate.sweeps.plan import label

_MAX_ROWS = 200
_MAX_FOLDED_ROWS = 300
_GAP = "link.mean_gap"


def opening(study: Study) -> Iterator[Part]:
    sweep, repeats = study.sweep, study.trials["repeat"].n_unique()
    yield (
        f"{study.trials.height:,} trials of a {study.scenario.mission}: {repeats:,} of each setting. Bars, and the "
        "small figures in tables, are 95% intervals over those repeats."
    )
    if missing := sweep.plan.trials - sweep.trials.height:
        yield Caution(
            f"The sweep is unfinished: {missing:,} of {sweep.plan.trials:,} trials have yet to run."
        )
    if failed := sweep.trials.height - study.trials.height:
        yield Caution(f"Failed trials, which are left out of every figure and listed at the end: {failed:,}.")
    if study.compared and (count := len(study.levels[study.compared])) > plots.MAX_SERIES:
        yield Caution(
            f"Lines are drawn for the first {plots.MAX_SERIES} of {count} values of {study.compared}."
        )


def against_bytes(study: Study) -> Section:
    merit, costs = study.metrics[0], [metric for metric in study.metrics if metric.kind == "bytes"]
    along = _GAP if _GAP in study.axes and study.compared != _GAP else None
    drawn = plots.panels(len(costs), height=4)
    for plot, cost in zip(drawn, costs, strict=True):
        spent = []
        for index, (name, part) in enumerate(plots.series_of(study, study.compared).items()):
            points = [part.where({along: gap}) for gap in sorted(study.levels[along])] if along else [part]
            (x, x_errors), (y, y_errors) = (plots.spread(p.mean(m) for p in points) for m in (cost, merit))
            plot.errorbar(x, y, y_errors, x_errors, label=name, elinewidth=0.7, **plots.look(index))
            spent += list(x)
        plots.scale_for(plot, cost, spent, "x")
        plot.set(xlabel=cost.title, ylabel=merit.title)
    caption = "Other axes are pooled."
    if along:
        caption = f"Each line has a point for each value of {along}. {caption}"
    return Section(f"{merit.title} against bytes", [plots.finish(drawn, caption, study.compared)])


def means(study: Study) -> Section:
    keys = main_axes(study)
    tables = [means_table(study, keys[:1], _MAX_ROWS)]
    if len(keys) > 1:
        tables.append(means_table(study, keys, _MAX_ROWS))
    meanings = [[metric.title, metric.meaning] for metric in study.metrics]
    return Section("Means", [*tables, Table(["Figure", "Meaning"], meanings, prose=True)])


def _tested(study: Study, key: str, metric: Metric, levels: list[object]) -> list[Cell]:
    found = [study.difference(metric, key, level, study.baseline) for level in levels]
    corrected = iter(holm([each.p for each in found if each and each.p is not None]))
    cells: list[Cell] = []
    for each in found:
        text, interval = metric.cell(each and each.estimate, signed=True)
        if each and each.p is not None:
            p = next(corrected)
            verdict = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
            text, interval = f"{text} *" if p < 0.05 else text, f"{interval}\n{verdict}".lstrip()
        cells.append((text, interval))
    return cells


def tests(study: Study) -> Iterator[Section]:
    if (key := study.compared) is None:
        return
    levels = [level for level in study.levels[key] if level != study.baseline][:_MAX_ROWS]
    metrics = [metric for metric in study.metrics if metric.tested]
    columns = [_tested(study, key, metric, levels) for metric in metrics]
    caption = (
        "Each row minus the baseline, over pairs of trials that differ in nothing else. Paired t-tests, with Holm's "
        "correction down each column; * marks p < 0.05. The intervals are not corrected."
    )
    rows = list(zip(map(shown, levels), *columns, strict=True))
    table = Table([key, *(metric.title for metric in metrics)], rows, caption)
    yield Section(f"Tests against {key} = {shown(study.baseline)}", [table])


def by_axis(study: Study, key: str) -> Section:
    other = None if key == study.compared else study.compared
    series, drawn = plots.series_of(study, other), plots.panels(len(study.metrics))
    for plot, metric in zip(drawn, study.metrics, strict=True):
        plots.curves(plot, study, metric, key, series)
    parts: list[Part] = [plots.finish(drawn, f"Means by {key}. Other axes are pooled.", other)]
    if other and (rows := len(study.levels[other]) * len(study.levels[key])) <= _MAX_FOLDED_ROWS:
        parts.append(means_table(study, [key, other], rows, folded="The same as a table"))
    return Section(f"By {key}", parts)


def setup(study: Study) -> Iterator[Section]:
    plan = study.sweep.plan
    if failures := list(study.sweep.failures.items())[:_MAX_ROWS]:
        rows = [[str(trial), plan.describe(trial), str(plan.seed(trial)), why] for trial, why in failures]
        yield Section("Failed trials", [Table(["Trial", "Setting", "Seed", "Cause"], rows, prose=True)])
    axes = [[key, ", ".join(map(label, values))] for key, values in plan.axes.items()]
    given = flatten(study.scenario.given())
    chosen: list[list[str]] = []
    defaults: list[list[str]] = []
    for key, value in flatten(study.tables).items():
        if key not in plan.axes and not key.startswith("sweep.axes."):
            (chosen if key in given else defaults).append([key, label(value)])
    tables = (
        Table(["Axis", "Values"], axes, prose=True),
        Table(["Key", "Value"], chosen, prose=True),
        Table(["Key", "Value"], defaults, prose=True, folded="Keys at their defaults"),
    )
    yield Section("Scenario", [table for table in tables if table.rows])
