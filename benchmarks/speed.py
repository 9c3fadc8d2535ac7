"""Times every feature from the command line and from Python, and ranks the gaps. docs/speed.md explains the tables.

Markdown goes to standard output, and each measurement to standard error as it is made.
"""

import contextlib
import os
import platform
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Mapping
from typing import NamedTuple

from features import FEATURES, SMALL
from measuring import Cost, call_cost, chosen_parts, command_cost, fork, print_table, processor, rounded
from targets import TARGETS

import beliefgate

LEAST_MIB = 10  # a call that adds less memory counts as adding this much, since a ratio of less is noise
TARGET_HEADER = ["Figure", "Measured", "Target", "Beside it"]
GROWTH_HEADER = [
    "Usual size",
    "Growth of CPU, memory (need)",
    "Python, small",
    "Python, usual",
    "Python, 10×",
]
GROWTH_HEADER += ["Command, small", "Command, 10×"]


class Row(NamedTuple):
    gap: float
    cells: list[object]


class Growth(NamedTuple):
    """From the usual size to ten times one of its dimensions."""

    size: str
    need: int
    cpu: float
    memory: float

    @property
    def gap(self) -> float:
        return max(self.cpu, self.memory) / self.need

    def __str__(self) -> str:
        return f"{self.size} {self.cpu:.1f}, {self.memory:.1f} ({self.need})"


def sizes_text(sizes: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {size}" for size, count in sizes.items())


def measure_feature(name: str) -> list[Row]:
    feature = FEATURES[name]
    small = {size: SMALL[size] for size in feature.usual}
    larger = {size: {**feature.usual, size: feature.usual[size] * 10} for size in feature.needs}

    def by_command(sizes: Mapping[str, int]) -> Cost | str:
        if (words := feature.job(**sizes).words) is None:
            return ""
        cost = command_cost(*words)
        print(f"{name}, command, {sizes_text(sizes)}: {cost}", file=sys.stderr)
        return cost

    def by_call(sizes: Mapping[str, int]) -> tuple[Cost, float]:
        cost, before_mib = call_cost(feature.job(**sizes).call, feature.job(**small).call)
        print(f"{name}, Python, {sizes_text(sizes)}: {cost}", file=sys.stderr)
        return cost, max(cost.peak_mib - before_mib, LEAST_MIB)

    small_command = by_command(small)  # first, as it compiles any kernel that is not cached
    (small_call, _), (usual, usual_mib) = by_call(small), by_call(feature.usual)
    calls = {size: by_call(sizes) for size, sizes in larger.items()}
    growths = [
        Growth(size, feature.needs[size], cost.cpu_seconds / usual.cpu_seconds, mib / usual_mib)
        for size, (cost, mib) in calls.items()
    ]
    growths.sort(key=lambda growth: -growth.gap)
    worst = growths[0]
    costs = small_call, usual, calls[worst.size][0], small_command, by_command(larger[worst.size])
    return [Row(worst.gap, [name, sizes_text(feature.usual), "; ".join(map(str, growths)), *costs])]


def _target_rows(name: str) -> list[Row]:
    rows = []
    for figure in TARGETS[name]():
        measured = f"{rounded(figure.measured)} {figure.unit}"
        target = f"{'≥' if figure.at_least else '≤'} {figure.target:g}"
        print(f"{name}, {figure.name}: {measured}", file=sys.stderr)
        rows.append(Row(figure.gap, [name, figure.name, measured, target, figure.beside]))
    return rows


def measure_target(name: str) -> list[Row]:
    with fork() as copy:
        return copy.submit(_target_rows, name).result()


def rank(title: str, header: list[str], measure: Callable[[str], list[Row]], names: list[str]) -> list[str]:
    """Prints the parts' rows, the widest gap first. Returns the parts that failed, which cost the others nothing."""
    rows, failed = [], []
    for name in names:
        try:
            rows += measure(name)
        except Exception:
            traceback.print_exc()
            failed.append(name)
    if rows:
        rows.sort(key=lambda row: -row.gap)
        print(f"### {title}\n")
        print_table(["Gap", "Part", *header], ([f"{row.gap:.2f}", *row.cells] for row in rows))
        print()
    return failed


def main() -> None:
    parts, began = chosen_parts(__doc__, [*TARGETS, *FEATURES]), time.monotonic()
    targets, features = ([name for name in parts if name in table] for table in (TARGETS, FEATURES))
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        command_cost("run", "--in-process")  # compiling in this process would swell every fork
        beliefgate.run({"steps": 2}, in_process=True)  # so that no fork has to start numba
        failed = rank("Against the targets", TARGET_HEADER, measure_target, targets)
        failed += rank("Against the growth that the job needs", GROWTH_HEADER, measure_feature, features)
    minutes, cores = (time.monotonic() - began) / 60, len(os.sched_getaffinity(0))
    print(
        f"Measured in {minutes:.1f} minutes on {cores} × {processor()}, Linux, Python {platform.python_version()}."
    )
    if failed:
        sys.exit(f"these parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
