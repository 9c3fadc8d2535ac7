"""Tables I and II and Figs. 2 to 7 of the search paper, with the published figures beside ours."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl
from matplotlib.axes import Axes

from beliefgate.reports import plots
from beliefgate.reports.chapters.search import (
    FOUND,
    GAP,
    POLICY,
    QUALITY,
    SIZE,
    STEPS_TO_FIND,
    TARGET,
    saving_tables,
)
from beliefgate.reports.metrics import Metric
from beliefgate.reports.page import Cell, Part, Section, Table
from beliefgate.reports.search_paper.departures import reading
from beliefgate.reports.search_paper.published import Published, beside, in_paper, methods_table
from beliefgate.reports.search_paper.sensor import sensor_figures
from beliefgate.reports.study import Study

TABLE_I = {
    "arith": Published(0.189, 0.830, 431),
    "geom": Published(0.256, 0.792, 389),
    "vw-kl": Published(0.218, 0.862, 430),
    "eg-kl": Published(0.225, 0.868, 434),
    "eg-tdp": Published(0.300, 0.882, 317),
    "td-kl": Published(0.021),
    "td-kl-a": Published(0.033),
}
_TABLE_II = {  # quality, and the share found
    "eg-tdp": {
        "stationary": (0.954, 1),
        "patrol": (0.226, 0.81),
        "evasive": (0.016, 0.8),
        "random": (0.003, 0.93),
    },
    "eg-kl": {
        "stationary": (0.579, 0.96),
        "patrol": (0.224, 0.82),
        "evasive": (0.095, 0.8),
        "random": (0.003, 0.89),
    },
    "geom": {
        "stationary": (0.926, 0.76),
        "patrol": (0.077, 0.74),
        "evasive": (0.018, 0.75),
        "random": (0.003, 0.91),
    },
    "vw-kl": {
        "stationary": (0.563, 0.96),
        "patrol": (0.213, 0.8),
        "evasive": (0.094, 0.79),
        "random": (0.003, 0.9),
    },
}
_QUOTED = {  # the points of its curves that the text gives
    SIZE: {
        "arith": {100: 0.001},
        "geom": {100: 0.206},
        "vw-kl": {100: 0.003},
        "eg-kl": {10: 0.398, 100: 0.003},
        "eg-tdp": {10: 0.371, 100: 0.218},
    },
    GAP: {
        "arith": {5: 0.179, 200: 0.200},
        "geom": {5: 0.247, 200: 0.266},
        "eg-kl": {5: 0.229, 200: 0.221},
        "eg-tdp": {5: 0.301, 200: 0.293},
    },
}
_PAPER_MARK: dict[str, Any] = {"marker": "D", "markersize": 7, "markerfacecolor": "none", "linestyle": "none"}

_MERGES = Metric("(a) Merges in a trial", pl.col("merges"), "{:.1f}".format)
_CONTACTS = Metric("Contacts", pl.col("contacts"), "{:.1f}".format)
_OPENED = Metric("(b) First exploitation step, if any", pl.col("gate_opened_step"))
_NEVER = Metric("Never exploits", pl.col("gate_opened_step").is_null(), "{:.0%}".format, "share")
_OPEN_SHARE = Metric(
    "(c) Share of steps in exploitation", pl.col("gate_open_share"), "{:.0%}".format, at_most=1
)


def _mark_published(plot: Axes, points: Mapping[int, float], colour: str) -> None:
    plot.plot(list(points), list(points.values()), color=colour, zorder=5, **_PAPER_MARK)


def _finish(drawn: list[Axes], caption: str) -> Part:
    drawn[-1].plot([], [], color="black", label="published", **_PAPER_MARK)
    return plots.finish(drawn, caption)


def _overall(study: Study) -> Section:
    drawn, policies = plots.panels(3, height=3.3), study.values(POLICY)
    for column, (figure, metric) in enumerate(((4, QUALITY), (6, FOUND), (6, STEPS_TO_FIND))):
        plot = drawn[column]
        places = plots.lay_along(plot, "", policies)
        mean, errors = plots.spread(study.by(metric, POLICY).values())
        colours = [plots.look(index)["color"] for index in range(len(policies))]
        plot.bar(list(places.values()), mean, 0.7, yerr=errors, color=colours, alpha=0.75)
        theirs = {place: TABLE_I.get(in_paper(policy)) for place, policy in enumerate(policies)}
        _mark_published(
            plot, {place: value for place, row in theirs.items() if row and (value := row[column])}, "k"
        )
        plots.scale_for(plot, metric, mean)
        plot.set_title(f"Fig. {figure}: {metric.title.lower()}")
    table = methods_table(study, TABLE_I, "Table I, and the two ablations under it.")
    return Section(
        "Table I, Figs. 4 and 6", [table, _finish(drawn, "Figs. 4 and 6: every trial, by policy.")]
    )


def _by_target(study: Study) -> Section:
    targets, rows = study.values(TARGET), []
    for policy in study.values(POLICY):
        row: list[Cell] = [policy]
        for target in targets:
            part = study.where({POLICY: policy, TARGET: target})
            theirs = _TABLE_II.get(in_paper(policy), {}).get(in_paper(target))
            row.append((QUALITY.text(part.mean(QUALITY)), FOUND.text(part.mean(FOUND))))
            row.append((f"{theirs[0]:.3f}", f"{theirs[1]:.0%}") if theirs else "–")
        rows.append(row)
    head = ["Policy", *(text for target in targets for text in (target, "paper"))]
    return Section("Table II", [Table(head, rows, "Table II: Q̄, and under it the share found, by target.")])


def _curves(study: Study) -> Section:
    drawn, rows = plots.panels(2, height=3.8), []
    for plot, (key, quoted) in zip(drawn, _QUOTED.items(), strict=True):
        plots.curves(plot, study, QUALITY, key, plots.series_of(study, POLICY))
        plot.set_title("Fig. 5: quality by grid side" if key == SIZE else "Section VI-D: quality by mean gap")
        for index, policy in enumerate(study.values(POLICY)):
            points = {
                at: value for at, value in quoted.get(in_paper(policy), {}).items() if at in study.values(key)
            }
            _mark_published(plot, points, plots.look(index)["color"])
            for at, value in points.items():
                rows.append(
                    [policy, f"{key} = {at}", *beside(QUALITY, study.where({POLICY: policy, key: at}), value)]
                )
    picture = _finish(drawn, "Fig. 5. The published points are those that the paper's text quotes.")
    return Section("Fig. 5", [picture, Table(["Policy", "Where", "Q̄", "paper"], rows)])


def _coordination(study: Study) -> Section:
    series, drawn = plots.series_of(study, POLICY), plots.panels(3, height=3.3)
    for plot, metric in zip(drawn, (_MERGES, _OPENED, _OPEN_SHARE), strict=True):
        plots.curves(plot, study, metric, SIZE, series)
    if 100 in study.values(SIZE):
        _mark_published(drawn[0], {100: 3.6}, "k")
    caption = (
        "Fig. 7. The published point is eg-tdp's. Policies without a gate merge at every contact, so their lines lie "
        "on each other in (a); they exchange no entropy, so they are not in (b) and (c)."
    )
    metrics, rows = (_CONTACTS, _MERGES, _OPENED, _NEVER, _OPEN_SHARE), []
    for size in study.values(SIZE):
        part = study.where({POLICY: "eg-tdp", SIZE: size})
        rows.append([str(size), *(metric.text(part.mean(metric)) for metric in metrics)])
    head = ["Grid side", "Contacts", "Merges", "First exploits", "Never exploits", "Steps exploiting"]
    published = (
        "For eg-tdp. At 100×100 the paper has about 3.6 merges in 156 contacts, and calls that a 97% saving."
    )
    parts: list[Part] = [_finish(drawn, caption), Table(head, rows, published)]
    if {"eg-kl", "vw-kl-r"} <= set(study.values(POLICY)):
        twins = "eg-kl against vw-kl-r, which differ in the gate alone."
        parts += saving_tables(study, POLICY, "eg-kl", "vw-kl-r", twins)
    return Section("Fig. 7", parts)


def sections(study: Study) -> Iterator[Section]:
    for section in (reading, _overall, _by_target, _curves, _coordination, sensor_figures):
        yield section(study)
