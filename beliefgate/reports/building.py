"""Puts a report together and writes it."""

import os
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from beliefgate.extras import require
from beliefgate.reports import chapters
from beliefgate.reports.page import Section, render
from beliefgate.sweeps.folder import JOURNAL, MANIFEST, TABLE, Sweep, load_sweep, write_whole
from netem.inputs import InputError

if TYPE_CHECKING:
    from beliefgate.reports.study import Study


def _sections(study: "Study") -> Iterator[Section]:
    from beliefgate.reports import standard

    yield standard.against_bytes(study)
    yield standard.means(study)
    yield from standard.tests(study)
    for name in dict.fromkeys(filter(None, (study.scenario.sweep.report, study.scenario.mission))):
        yield from getattr(chapters.find(name), "sections", lambda study: ())(study)
    yield from (standard.by_axis(study, key) for key in study.axes)
    yield from standard.setup(study)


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
    sweep = sweep if isinstance(sweep, Sweep) else load_sweep(sweep)
    matplotlib = require("matplotlib", "sweep")
    from beliefgate.reports import plots, standard
    from beliefgate.reports.study import Study

    path = sweep.folder if out is None else Path(out)
    path = path / "report.html" if path.is_dir() else path
    if path.name in (JOURNAL, MANIFEST, TABLE):
        raise InputError(f"a report may not take the place of a sweep's {path.name}")
    if sweep.scenario.sweep.report is not None:
        chapters.check(sweep.scenario.sweep.report, sweep.scenario.mission)
    study = Study(sweep, baseline)
    with matplotlib.rc_context(plots.STYLE), warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", "Glyph .* missing"
        )  # the browser draws the text, with its own fonts
        title = f"Sweep: {sweep.folder.resolve().name}"
        page = render(title, list(standard.opening(study)), list(_sections(study)))
    try:
        write_whole(path, lambda file: file.write(page.encode(errors="replace")))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return path
