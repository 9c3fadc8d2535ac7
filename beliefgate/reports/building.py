"""Puts a report together and writes it."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from beliefgate.extras import require
from beliefgate.reports import chapters
from beliefgate.reports.page import Section, render
from beliefgate.sweeps.folder import Sweep, load_sweep
from beliefgate.writing import write_page

if TYPE_CHECKING:
    from beliefgate.reports.study import Study


def _sections(study: "Study") -> Iterator[Section]:
    from beliefgate.reports import standard

    yield standard.against_bytes(study)
    yield standard.means(study)
    yield from standard.tests(study)
    for name in dict.fromkeys(filter(None, (study.scenario.sweep.report, study.scenario.mission))):
        yield from chapters.find(name).sections(study)
    yield from (standard.by_axis(study, key) for key in study.axes)
    yield from standard.setup(study)


def _page(sweep: Sweep, baseline: str | None) -> str:
    matplotlib = require("matplotlib", "sweep")
    from beliefgate.reports import plots, standard
    from beliefgate.reports.study import Study

    chapters.check(sweep.scenario)
    study, title = Study(sweep, baseline), f"Sweep: {sweep.folder.resolve().name}"
    with matplotlib.rc_context(plots.STYLE), warnings.catch_warnings():
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        return render(title, list(standard.opening(study)), list(_sections(study)))


def report(
    sweep: Sweep | str | os.PathLike[str],
    out: str | os.PathLike[str] | None = None,
    *,
    baseline: str | None = None,
) -> Path:
    """Writes one self-contained HTML page about a sweep, by default `report.html` in its folder, and returns its path.

    `baseline` is a value on an axis, such as "silent" or "link.mean_gap=25". That axis's other values are tested
    against it. By default it is the first policy, or else the first value of the first axis.
    """
    loaded = sweep if isinstance(sweep, Sweep) else load_sweep(sweep)
    return write_page(
        loaded.folder if out is None else Path(out), "report.html", lambda: _page(loaded, baseline)
    )
