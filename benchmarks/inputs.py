"""Input files of any size, written to the working directory. Each comes with the scenario keys that use it."""

import math
import shutil
from pathlib import Path
from typing import Any

import numpy as np

Values = dict[str, Any]

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"
SEED = 7919
ROOM_SIDE = 16
EVERY_IMPAIRMENT = "loss gemodel 1% 20% delay 5ms 2ms duplicate 1% corrupt 1% reorder 5%"


def shape(cells: int) -> list[int]:
    """About that many cells, on a grid that is not square and has odd sides."""
    rows = round(math.sqrt(cells * 0.7)) | 1
    return [rows, round(cells / rows) | 1]


def heat(rows: int, cols: int) -> np.ndarray:
    """Rough hills between flats of zero."""
    row, col = np.indices((rows, cols))
    hills = np.sin(row / rows * 11) * np.cos(col / cols * 7) + np.random.default_rng(SEED).normal(
        0, 0.1, row.shape
    )
    return hills.clip(0)


def prior(cells: int) -> Values:
    np.savetxt(path := f"prior-{cells}.csv", heat(*shape(cells)), "%.5f", ",")
    return {"world.prior": path}


def floor(rows: int, cols: int) -> str:
    """A MovingAI map of rooms, with a door in each wall."""
    cells = np.full((rows, cols), ".")
    for view in (cells, cells.T):
        along = np.arange(view.shape[1])
        for wall in range(ROOM_SIDE - 1, len(view) - 1, ROOM_SIDE):
            past_door = along % ROOM_SIDE - 2 - (wall + along // ROOM_SIDE * 5) % 9
            view[wall, (past_door < 0) | (past_door >= 3)] = "@"
    return f"type octile\nheight {rows}\nwidth {cols}\nmap\n" + "\n".join(map("".join, cells))


def walls(cells: int) -> Values:
    Path(path := f"floor-{cells}.map").write_text(floor(*shape(cells)))
    return {"world.obstacles": path}


def track(steps: int) -> Values:
    """A slow figure of eight, within 31×31 cells."""
    turn = np.arange(steps) / 97
    cells = 15 + 15 * np.column_stack([np.sin(turn), np.sin(2 * turn)])
    np.savetxt(path := f"track-{steps}.csv", cells, "%d", ",", header="row,col", comments="")
    return {"world.track": path, "steps": steps}


def trace(lines: int) -> Values:
    """Contacts among 40 nodes at a steady rate, and a mission that lasts as long as they do."""
    random, steps = np.random.default_rng(SEED), max(lines // 20, 20)
    events = []
    for start in random.uniform(0, steps, lines // 2):
        one, other = random.choice(40, 2, replace=False)
        events += [(start, one, other, "up"), (start + random.exponential(3), one, other, "down")]
    text = "".join("{:.1f} CONN p{} p{} {}\n".format(*event) for event in sorted(events))
    Path(path := f"trace-{lines}.txt").write_text(text)
    return {"link.trace": path, "steps": steps}


def example(key: str, name: str) -> Values:
    """A user's own code: `name` is module:object, in examples/."""
    shutil.copy(EXAMPLES / f"{name.partition(':')[0]}.py", ".")
    return {key: name}


def faults(count: int, steps: int) -> Values:
    """Faults and their cures, evenly spread over the mission."""
    verbs = ["kill", "restart", "partition", "heal", "pause", "resume"]
    return {
        "faults": [
            {"at": 2 + number * (steps - 2) // count, "do": verb}
            | ({} if verb == "heal" else {"agents": [1]})
            for number, verb in zip(range(count), verbs * count, strict=False)
        ]
    }
