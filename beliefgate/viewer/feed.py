"""What the page is told about a run. A replay is one message; a live run is that and then what is new.

A message is zlib over: the length of a JSON text in four bytes, that text, and then the levels of its frames.
"""

import json
import zlib
from collections import Counter, defaultdict
from operator import itemgetter
from pathlib import PurePath
from typing import Any

import numpy as np

from agent.arrays import Array
from agent.core import AWAY
from agent.search.policies import POLICIES
from agent.sketch import LEVELS_PER_BIT, coarsen
from beliefgate.dotted import flatten
from beliefgate.film import Frame
from beliefgate.record import Record

Counts = Counter[tuple[str, str, int]]
"""By what happened, its kind or cause, and the step: bytes if it is "sent", or else how many."""

_MAX_TRAIL_POINTS = 1_000_000  # of the whole team; a longer run shows every few steps of its paths


def _thousandths(values: Array) -> list[Any]:
    """-1 stands for NaN, which JSON lacks."""
    rounded: list[Any] = np.where(np.isnan(values), -1, np.round(values * 1000)).astype(np.int32).tolist()
    return rounded


def _is_gated(scenario: dict[str, Any]) -> bool:
    """As far as its dotted keys tell. A user's own policy is not loaded, so its gate shows when it first decides."""
    if scenario["mission"] != "search" or not scenario["search.gated"]:
        return False
    policy = POLICIES.get(scenario["search.policy"])
    return bool(scenario["search.gate"] or (policy and policy.gate))


def _tally_contacts(events: list[Any], counts: Counts) -> list[tuple[int, float]]:
    """Counts gates and merges. Returns the steps at which gates decided, each with the mean ratio heard."""
    ratios, learned = defaultdict(list), set()
    for agent, (kind, step, *details) in events:
        if kind == "learned":  # from several peers in one step is one merge
            learned.add((agent, step))
        elif kind == "contact":
            _, ratio, is_open, merged = details
            counts["merged", "maps", step] += bool(merged)
            if ratio is not None:
                counts["gate", "open" if is_open else "shut", step] += 1
                ratios[step].append(ratio)
    counts.update(("merged", "news", step) for _, step in learned)
    return [(step, round(sum(heard) / len(heard), 4)) for step, heard in ratios.items()]


class Feed:
    """Remembers what one page has been sent. The run may grow meanwhile, in another thread."""

    def __init__(self, record: Record, title: str) -> None:
        self._record, self._title = record, title
        steps = record.summary.get("steps", record.scenario["steps"])
        self._stride = -(-len(record.events) * steps // _MAX_TRAIL_POINTS) or 1
        self._began = False
        self._settled_step = self._packets = self._incidents = 0
        self._events = [0] * len(record.events)
        self._frames: list[Frame] = []

    def message(self, step: int, settled_step: int) -> bytes:
        """The news up to `step`. Paths after `settled_step` may yet be filled in, so they are sent again."""
        record = self._record
        incidents = record.incidents[self._incidents :]
        self._incidents += len(incidents)
        first_frame, frames = self._new_frames()
        counts = self._new_counts()
        ratios = _tally_contacts(self._new_events(), counts)
        news = {
            "setting": None if self._began else self._setting(),
            "step": step,
            "summary": record.summary,
            "trail": self._trail(step),
            "counts": [(*key, counts[key]) for key in sorted(counts, key=itemgetter(2)) if counts[key]],
            "ratios": ratios,
            "incidents": incidents,
            "firstFrame": first_frame,
            "frames": [(frame.step, _thousandths(frame.doubt)) for frame in frames],
        }
        self._began, self._settled_step = True, max(self._settled_step, min(settled_step, step))
        text = json.dumps(news, separators=(",", ":")).encode()
        return zlib.compress(
            b"".join([len(text).to_bytes(4), text, *(frame.levels.tobytes() for frame in frames)])
        )

    def _setting(self) -> dict[str, Any]:
        record, free = self._record, self._record.files.get("free")
        # A replay is made to be mailed, so it names files without their folders.
        scenario = {
            key: PurePath(value).name if isinstance(value, str) and PurePath(value).is_absolute() else value
            for key, value in flatten(record.scenario).items()
        }
        walls = [] if free is None else np.flatnonzero(coarsen(~free, record.block, np.logical_or)).tolist()
        return {
            "title": self._title,
            "scenario": scenario,
            "isGated": _is_gated(scenario),
            "shape": record.shape,
            "block": record.block,
            "levelsPerBit": LEVELS_PER_BIT,
            "walls": walls,
        }

    def _trail(self, step: int) -> dict[str, Any]:
        trail = self._record.trail
        steps = np.arange(self._settled_step + 1, step + 1)
        steps = steps[(steps % self._stride == 0) | (steps == 1) | (steps == step)]
        nobody = np.full((len(self._events), steps.size), AWAY)
        return {
            "since": self._settled_step,
            "steps": steps.tolist(),
            "cells": (trail["cell"][:, steps] if "cell" in trail else nobody).tolist(),
            "scores": _thousandths(trail["score"][:, steps]) if "score" in trail else nobody.tolist(),
            "target": (self._record.true_path(steps) if "target" in trail else nobody[0]).tolist(),
        }

    def _new_counts(self) -> Counts:
        rows = self._record.packets[self._packets :]
        self._packets += len(rows)
        counts: Counts = Counter()
        for time_us, what, _, label, count, size_bytes in rows:
            counts[what, label, self._record.step_at(time_us)] += size_bytes if what == "sent" else count
        return counts

    def _new_events(self) -> list[Any]:
        news = []
        for agent, events in enumerate(self._record.events):
            unsent = events[self._events[agent] :]
            self._events[agent] += len(unsent)
            news += [(agent, event) for event in unsent]
        return news

    def _new_frames(self) -> tuple[int, list[Frame]]:
        sent, self._frames = self._frames, self._record.frames[:]
        first = sum(old is new for old, new in zip(sent, self._frames, strict=False))
        return first, self._frames[first:]
