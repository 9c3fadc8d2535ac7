"""Sets our figures beside the published ones."""

from collections.abc import Mapping
from typing import NamedTuple

from beliefgate.reports.chapters.search import FOUND, POLICY, QUALITY, STEPS_TO_FIND, SURPRISE
from beliefgate.reports.metrics import RADIO_BYTES, Metric
from beliefgate.reports.page import Cell, Table
from beliefgate.reports.study import Level, Study

_STANDS_FOR = {"product": "geom", "corner": "patrol"}


class Published(NamedTuple):
    quality: float
    found: float | None = None
    steps: float | None = None


def in_paper(level: Level) -> Level:
    """The name under which the paper gives this policy's or target's figures."""
    return _STANDS_FOR.get(level, level)


def beside(metric: Metric, study: Study, published: float | None) -> list[Cell]:
    """Ours, and then the paper's."""
    return [metric.cell(study.mean(metric)), "–" if published is None else metric.show(published)]


def methods_table(study: Study, published: Mapping[str, Published], caption: str) -> Table:
    rows = []
    for policy in study.values(POLICY):
        part, row = study.where({POLICY: policy}), [policy]
        theirs = published.get(in_paper(policy), (None,) * 3)
        for metric, figure in zip((QUALITY, FOUND, STEPS_TO_FIND), theirs, strict=True):
            row += beside(metric, part, figure)
        rows.append([*row, *(metric.cell(part.mean(metric)) for metric in (SURPRISE, RADIO_BYTES))])
    head = ["Policy", "Q̄", "paper", "Found", "paper", "Steps to find", "paper", "Surprise", "Radio bytes"]
    return Table(head, rows, caption)
