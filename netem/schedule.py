"""When windows open and how long they last.

A schedule is an iterator of windows in order of opening. It draws from streams of its own, so traffic and
faults never change it. Windows may overlap; the topology joins those that do.
"""

from collections.abc import Iterator
from itertools import combinations, count, repeat
from math import log

from netem.settings import LinkSettings
from netem.streams import stream
from netem.timing import NEVER, SECOND_US
from netem.trace import team_contacts

TeamWindow = tuple[int, int]  # open_us, close_us
PairWindow = tuple[int, int, int, int]  # open_us, close_us, the lower id, the higher id


def _poisson_slots(mean_gap: float, seed: int) -> Iterator[int]:
    """The whole numbers from 0 whose unit interval holds at least one arrival of a Poisson process."""
    slot = -1
    for draw in stream(seed, "windows"):
        slot += 1 + int(-mean_gap * log(draw))
        yield slot


def _lengths_us(settings: LinkSettings, seed: int, step_us: int) -> Iterator[int]:
    seconds = settings.resolved_radio().window_seconds
    mean_us = round(seconds * SECOND_US) if seconds else step_us
    if settings.window_length == "fixed":
        return repeat(mean_us)
    return (1 + int(-mean_us * log(draw)) for draw in stream(seed, "window lengths"))


def team_windows(settings: LinkSettings, seed: int, step_us: int) -> Iterator[TeamWindow]:
    """Windows in which everyone hears everyone."""
    if settings.mean_gap == 0:
        yield 0, NEVER
        return
    if settings.schedule == "periodic":
        steps: Iterator[int] = (int(turn * max(settings.mean_gap, 1)) for turn in count(1))
    else:
        steps = _poisson_slots(settings.mean_gap, seed)
    for step, length_us in zip(steps, _lengths_us(settings, seed, step_us), strict=True):
        open_us = step * step_us
        yield open_us, open_us + length_us


def pair_windows(settings: LinkSettings, nodes: int, seed: int, step_us: int) -> Iterator[PairWindow]:
    """Windows of single pairs, from a trace or from a Poisson process for each pair."""
    lengths_us = _lengths_us(settings, seed, step_us)
    if settings.trace is not None:
        for open_us, close_us, low, high in team_contacts(settings.trace, nodes):
            yield open_us, close_us if close_us > open_us else open_us + next(lengths_us), low, high
    elif pairs := list(combinations(range(nodes), 2)):
        # Slots are independent, so one process dealt out over (step, pair) is a process for every pair.
        for slot, length_us in zip(_poisson_slots(settings.mean_gap, seed), lengths_us, strict=True):
            step, pair = divmod(slot, len(pairs))
            low, high = pairs[pair]
            yield step * step_us, step * step_us + length_us, low, high
