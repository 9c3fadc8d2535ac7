"""Draws with Matplotlib, without pyplot: a report needs no display, and leaves a caller's own figures alone."""

import io
import math
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import Formatter, NullLocator, PercentFormatter

from beliefgate.intervals import Estimate
from beliefgate.reports.metrics import Metric
from beliefgate.reports.page import Picture
from beliefgate.reports.study import Level, Study, shown
from beliefgate.tables import byte_size

STYLE: dict[Any, Any] = {
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "grid.color": "#e4e8ee",
    "legend.frameon": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "beliefgate",  # so that one sweep always gives one page
    "text.parse_math": False,  # a user's $ stays a $
}
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#56b4e9", "#d55e00", "#7b3294", "#cc79a7", "#555555", "#8c6d31")
_MARKERS = "osD^vPX<>"
_MAX_TICKS = 12
MAX_SERIES = 20


def panels(count: int, columns: int = 3, height: float = 2.9) -> list[Axes]:
    """The plots of a new picture. Any of them gives the picture to `finish`."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((10.8 if columns > 1 else 7.0, height * rows + 0.4), layout="constrained")
    return [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def finish(plots: Sequence[Axes], caption: str, legend_title: str | None = None) -> Picture:
    """Puts one legend under the plots, with each label once."""
    figure = plots[0].figure
    assert isinstance(figure, Figure)
    entries = {
        name: mark for plot in plots for mark, name in zip(*plot.get_legend_handles_labels(), strict=True)
    }
    if entries:
        columns = max(1, min(len(entries), int(figure.get_figwidth() * 12 / (max(map(len, entries)) + 7))))
        figure.legend(
            entries.values(), entries, loc="outside lower center", ncols=columns, title=legend_title
        )
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return Picture(file.getvalue(), caption)


def short(level: Level) -> str:
    """A label that fits in a plot, and that Matplotlib does not take for a hidden one."""
    text = f"{level:.4g}" if isinstance(level, float) else shown(level) or '""'
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    text = text if len(text) <= 36 else f"{text[:14]}…{text[-21:]}"
    return f" {text}" if text.startswith("_") else text


def look(series: int) -> dict[str, Any]:
    """The colour and marker of that series."""
    marker = _MARKERS[(series + series // len(_COLOURS)) % len(_MARKERS)]
    return {"color": _COLOURS[series % len(_COLOURS)], "marker": marker, "markersize": 4.5}


def spread(estimates: Iterable[Estimate | None]) -> tuple[Any, Any]:
    """The means, and their errors below and above, with NaN for what is missing."""
    mean, low, high = np.array([each or (None,) * 3 for each in estimates], np.float64).reshape(-1, 3).T
    return mean, np.maximum(0, np.nan_to_num([mean - low, high - mean]))


class _ByteTicks(Formatter):
    """To three figures, or in full where those would not tell the ticks apart."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return byte_size(x) if x >= 0 else ""

    def format_ticks(self, values: list[float]) -> list[str]:
        texts = super().format_ticks(values)
        if len(set(texts) - {""}) == sum(map(bool, texts)):
            return texts
        return [text and f"{value:,.12g}B" for text, value in zip(texts, values, strict=True)]


def scale_for(plot: Axes, metric: Metric, means: Iterable[float], side: str = "y") -> None:
    """Bytes go on a logarithmic scale, with a place for 0 if some team sent nothing."""
    axis, set_scale = getattr(plot, f"{side}axis"), getattr(plot, f"set_{side}scale")
    if metric.kind == "share":
        axis.set_major_formatter(PercentFormatter(1))
    elif metric.kind == "bytes":
        known = [mean for mean in means if not math.isnan(mean)]
        positive = [mean for mean in known if mean > 0]
        if positive and max(known) > 8 * min(known):
            floor = 10 ** math.floor(math.log10(min(positive)))
            set_scale("symlog", linthresh=floor)
            getattr(plot, f"set_{side}lim")(0.7 * floor if min(known) > 0 else -0.3 * floor, 2.5 * max(known))
        axis.set_major_formatter(_ByteTicks())


def lay_along(plot: Axes, key: str, levels: Sequence[Level]) -> dict[Level, float]:
    """Makes an axis of the sweep the plot's x axis, and returns each level's place on it."""
    numeric = not isinstance(levels[0], str)
    places = {level: level if numeric else place for place, level in enumerate(levels)}
    if numeric and 0 < 8 * min(levels) < max(levels):
        plot.set_xscale("log")
        plot.xaxis.set_minor_locator(NullLocator())
    scaled = plot.xaxis.get_transform().transform(np.array(list(places.values()), np.float64)).ravel()
    ticks: list[Level] = []
    last = -math.inf
    for where, level in sorted(zip(scaled, places, strict=True)):
        if where - last >= np.ptp(scaled) / (1.5 * _MAX_TICKS):  # or the labels would overlap
            ticks.append(level)
            last = where
    plot.set_xticks(
        [places[level] for level in ticks], ["\n".join(textwrap.wrap(short(t), 18)) for t in ticks]
    )
    if not numeric:
        plot.set_xlim(-0.5, len(levels) - 0.5)
        if max(map(len, levels)) * len(ticks) > 40:
            for text in plot.get_xticklabels():
                text.set(rotation=35, horizontalalignment="right", rotation_mode="anchor")
    plot.set_xlabel(key)
    return places


def curves(plot: Axes, study: Study, metric: Metric, key: str, series: Mapping[str, Study]) -> None:
    """A metric along one axis, with a line for each series. Labels get points side by side, and no line."""
    places, means = lay_along(plot, key, study.values(key)), []
    numeric, order = not isinstance(next(iter(places)), str), sorted(places, key=places.__getitem__)
    for index, (name, part) in enumerate(series.items()):
        estimates = part.by(metric, key)
        mean, errors = spread(estimates.get(level) for level in order)
        shift = 0 if numeric else 0.7 * ((index + 0.5) / len(series) - 0.5)
        across = [places[level] + shift for level in order]
        style = "-" if numeric else "none"
        plot.errorbar(across, mean, errors, label=name, linestyle=style, linewidth=1.2, **look(index))
        means += list(mean)
    scale_for(plot, metric, means)
    plot.set_title(metric.title)


def series_of(study: Study, key: str | None) -> dict[str, Study]:
    """The trials for each level of an axis, by the name for a legend."""
    if key is None:
        return {"": study}
    levels = study.values(key)[:MAX_SERIES]
    names = list(map(short, levels))
    if len(set(names)) < len(names):
        names = [f"{place}: {name}" for place, name in enumerate(names, 1)]
    return {name: study.where({key: level}) for name, level in zip(names, levels, strict=True)}
