"""The figures of a survey."""

from typing import Any

import numpy as np

from agent.arrays import Array
from agent.brief import Brief
from agent.core import AWAY, NO_LOOK
from agent.simulation.field import make_field
from beliefgate.history import History

_NOT_YET = np.iinfo(np.int64).max

LINES = (  # of `beliefgate run`: a key and its meaning
    ("kept_cells", "interesting cells (row, col)"),
    ("kept", "cells kept"),
    ("rejected", "cells rejected"),
    ("unlabelled", "cells left unlabelled"),
    ("mislabelled", "cells mislabelled"),
    ("priority_step", "every interesting cell kept at step"),
    ("finish_step", "whole team holds every label at step"),
    ("looks_per_agent", "looks for each agent"),
    ("distance", "distance travelled"),
    ("cost", "cost (distance and looks)"),
)


def first_labels(history: History, size: int) -> tuple[Array, Array]:
    """For each cell, the first step at which any agent kept it, and at which any rejected it."""
    first = np.full((2, size), _NOT_YET)
    labels = [event[1:] for events in history.events for event in events if event[0] == "label"]
    steps, cells, keeps = np.array(labels, np.int64).reshape(-1, 3).T
    np.minimum.at(first, (1 - keeps, cells), steps)
    return first[0], first[1]


def _finish_step(history: History) -> int | None:
    """The agents that count are those that no fault has left dead or paused."""
    live = set(range(len(history.events)))
    for incident in history.incidents:
        named = set(incident.get("agents", [incident.get("agent")]))
        if incident["do"] in ("kill", "pause", "death"):
            live -= named
        elif incident["do"] in ("restart", "resume"):
            live |= named
    if not live or any((view := history.views[agent]) is None or not view.all() for agent in live):
        return None
    return max(
        (event[1] for agent in live for event in history.events[agent] if event[0] == "label"), default=None
    )


def _distance(cells: Array, cols: int) -> int:
    paths = (np.array(np.divmod(path[path != AWAY], cols)) for path in cells)
    return sum(int(np.abs(np.diff(path)).sum()) for path in paths)


def _against_truth(brief: Brief, kept_at: Array, rejected_at: Array) -> dict[str, Any]:
    field, survey = make_field(brief), brief.survey
    above, below = field >= survey.threshold + survey.tolerance, field <= survey.threshold - survey.tolerance
    priority_step = int(kept_at[above].max(initial=0))
    return {
        "priority_step": None if priority_step == _NOT_YET else priority_step,
        "mislabelled": int((above & (rejected_at != _NOT_YET) | below & (kept_at != _NOT_YET)).sum()),
    }


def summarise(brief: Brief, history: History, steps: int) -> dict[str, Any]:
    rows, cols = brief.shape
    kept_at, rejected_at = first_labels(history, rows * cols)
    kept, labelled = kept_at < rejected_at, np.minimum(kept_at, rejected_at) != _NOT_YET
    looks = int((history.trail["look"][:, 1 : steps + 1] != NO_LOOK).sum())
    distance = _distance(history.trail["cell"][:, 1 : steps + 1], cols)
    return {
        "finish_step": _finish_step(history),
        **(_against_truth(brief, kept_at, rejected_at) if "mean" in history.trail else {}),
        "cost": distance + brief.survey.look_cost * looks,
        "distance": distance,
        "looks_per_agent": looks / brief.agents,
        "kept": int(kept.sum()),
        "rejected": int((labelled & ~kept).sum()),
        "unlabelled": int((~labelled).sum()),
        "kept_cells": np.argwhere(kept.reshape(rows, cols)).tolist(),
        "unlabelled_cells": np.argwhere(~labelled.reshape(rows, cols)).tolist(),
    }
