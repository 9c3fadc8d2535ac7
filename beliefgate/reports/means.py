"""Tables of a sweep's means, for its report and for a terminal."""

import math
from collections.abc import Sequence
from itertools import islice

from beliefgate.reports.page import Cell, Table
from beliefgate.reports.study import Study, shown

_FEW_ROWS = 30
_MAX_LABEL_CHARACTERS = 40


def main_axes(study: Study) -> list[str]:
    """Every axis if their combinations are few, and otherwise the compared one alone."""
    axes = sorted(study.axes, key=lambda key: key != study.compared)
    return axes if math.prod(len(study.levels[key]) for key in axes) <= _FEW_ROWS else axes[:1]


def _pooling(study: Study, keys: Sequence[str]) -> str:
    others = [key for key in study.axes if key not in keys]
    return f"Each row pools every value of {', '.join(others)}." if others else ""


def means_table(study: Study, keys: Sequence[str], most_rows: int, folded: str = "") -> Table:
    """A row for each combination of those axes, or one for all the trials if there are none."""
    rows: list[list[Cell]] = []
    for levels, part in islice(study.split(keys), most_rows):
        figures = [metric.cell(part.mean(metric)) for metric in study.metrics]
        rows.append([*map(shown, levels or ["all"]), f"{part.trials.height:,}", *figures])
    head = [*(keys or [""]), "Trials", *(metric.title for metric in study.metrics)]
    return Table(head, rows, _pooling(study, keys), folded=folded)


def means_text(study: Study) -> str:
    keys = main_axes(study)
    labels = keys or [""]
    rows = [[*labels, *(metric.title for metric in study.metrics)]]
    for levels, part in islice(study.split(keys), _FEW_ROWS):
        names = [shown(level)[:_MAX_LABEL_CHARACTERS] or '""' for level in levels or ["all"]]
        rows.append([*names, *(metric.text(part.mean(metric)) for metric in study.metrics)])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    sides = ["<"] * len(labels) + [">"] * len(study.metrics)
    lines = [
        "  ".join(f"{text:{side}{width}}" for text, side, width in zip(row, sides, widths, strict=True))
        for row in rows
    ]
    if keys and (count := len(study.levels[keys[0]])) > _FEW_ROWS:
        lines.append(f"These are the first {_FEW_ROWS} of {count:,} values of {keys[0]}.")
    return "\n".join(filter(None, [*lines, _pooling(study, keys)]))
