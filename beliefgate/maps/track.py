"""A target's own path: CSV with the header `row,col` and one line a step."""

from pathlib import Path

import numpy as np

from agent.arrays import Array
from beliefgate.maps.obstacles import Open
from beliefgate.maps.tables import MAX_TITLE_LINES, fields_of, parse_numbers, read_lines, separator_of
from netem.inputs import InputError


def load_track(path: Path, shape: tuple[int, int]) -> tuple[Array, list[int]]:
    """A row and a column for each step, all on the grid, and the line that each came from."""
    lines = read_lines(path)
    for place, text in enumerate(lines.texts[:MAX_TITLE_LINES]):
        separator = separator_of(text)
        names = ["col" if name == "column" else name for name in fields_of(text.lower(), separator)]
        if "row" in names and "col" in names:
            lines = lines.after(place + 1)
            break
    else:
        raise InputError("it has no header with the columns row and col")
    if names.count("row") + names.count("col") > 2:
        raise InputError("its header has row or col twice")
    places = parse_numbers(lines, separator, (names.index("row"), names.index("col")))
    for wrong, cause in (
        (places != places.round(), "is not a pair of whole numbers"),
        ((places < 0) | (places >= shape), f"is outside the {shape[0]}×{shape[1]} grid, which counts from 0"),
    ):
        if wrong.any():
            step = wrong.any(axis=1).argmax()
            raise InputError(
                f"[{places[step, 0]:g}, {places[step, 1]:g}] on line {lines.numbers[step]} {cause}"
            )
    return places.astype(np.int32), lines.numbers


def check_clear(places: Array, numbers: list[int], free: Open) -> None:
    """The rectangle that each move spans must be open. For one cell's move that is the agents' own rule."""
    walls = np.pad((~free).cumsum(0).cumsum(1), ((1, 0), (1, 0)))
    before = np.concatenate([places[:1], places[:-1]])
    (top, left), (bottom, right) = np.minimum(before, places).T, np.maximum(before, places).T + 1
    blocked = walls[bottom, right] - walls[top, right] - walls[bottom, left] + walls[top, left] > 0
    if blocked.any():
        step = blocked.argmax()
        cause = f"is cut off from {before[step].tolist()} by" if free[tuple(places[step])] else "is in"
        raise InputError(f"{places[step].tolist()} on line {numbers[step]} {cause} a wall")
