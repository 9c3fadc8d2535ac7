"""What the benchmarks share: the wall time, CPU time and peak memory of a tree of processes, and tables. Linux only."""

import argparse
import contextlib
import itertools
import multiprocessing
import os
import platform
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

import psutil

MIB = 1 << 20
COMMAND = [sys.executable, "-m", "beliefgate"]
SAMPLE_GAP_SECONDS = 0.02
SAMPLER_SHARE = 0.05  # of a core, so that watching a hundred processes does not slow them


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    peak_mib: float = 0.0

    def __str__(self) -> str:
        return f"{rounded(self.wall_seconds)} / {rounded(self.cpu_seconds)} / {self.peak_mib:.0f}"


def rounded(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def _cpu_seconds() -> float:
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def timed(work: Callable[[], object]) -> Cost:
    """The CPU time is that of this process, and of the descendants that end meanwhile."""
    wall, cpu = time.perf_counter(), _cpu_seconds()
    work()
    return Cost(time.perf_counter() - wall, _cpu_seconds() - cpu)


def tree_mib(pid: int) -> float:
    """The tree's proportional set sizes added up, or the highest that one resident set has been, if that is more.

    The sum counts shared pages once, and the kernel's high-water mark catches a peak between two samples.
    """
    total_kib = highest_kib = 0
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(pid)
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(OSError):  # it has just ended
                text = "".join(
                    Path(f"/proc/{process.pid}/{name}").read_text() for name in ("smaps_rollup", "status")
                )
                kib = dict(re.findall(r"^(Pss|VmHWM):\s+(\d+)", text, re.MULTILINE))
                total_kib += int(kib.get("Pss", 0))
                highest_kib = max(highest_kib, int(kib.get("VmHWM", 0)))
    return max(total_kib, highest_kib) / 1024


def watched(pid: int, finish: Callable[[], Cost]) -> Cost:
    """Adds the peak memory of a tree, sampled until `finish` returns."""
    peak_mib = 0.0
    with ThreadPoolExecutor(1) as waiter:
        finished = waiter.submit(finish)
        while not finished.done():
            began = time.thread_time()
            peak_mib = max(peak_mib, tree_mib(pid))
            wait([finished], max(SAMPLE_GAP_SECONDS, (time.thread_time() - began) / SAMPLER_SHARE))
    return finished.result()._replace(peak_mib=max(peak_mib, tree_mib(pid)))


def command_cost(*words: object, program: Sequence[str] = COMMAND) -> Cost:
    """Runs a command from start to exit."""
    line = [*program, *map(str, words)]
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        with subprocess.Popen(line, stdout=output, stderr=output) as process:

            def finish() -> Cost:
                _, status, usage = os.wait4(process.pid, 0)
                process.returncode = os.waitstatus_to_exitcode(status)
                return Cost(time.perf_counter() - began, usage.ru_utime + usage.ru_stime)

            cost = watched(process.pid, finish)
        if process.returncode:
            output.seek(0)
            raise RuntimeError(f"{' '.join(line)} ended with status {process.returncode}:\n{output.read()}")
    return cost


def fork() -> ProcessPoolExecutor:
    """One copy of this process. What it loads and allocates does not weigh on the next measurement.

    What it prints goes to standard error, and so stays out of the tables.
    """
    sys.stdout.flush()
    return ProcessPoolExecutor(1, multiprocessing.get_context("fork"), os.dup2, (2, 1))


def call_cost(work: Callable[[], object], warm_up: Callable[[], object]) -> tuple[Cost, float]:
    """Calls `work` in a fork of this process, after `warm_up`. Also returns the MiB held between the two."""
    with fork() as copy:
        pid = copy.submit(os.getpid).result()
        copy.submit(timed, warm_up).result()
        before_mib = tree_mib(pid)
        return watched(pid, copy.submit(timed, work).result), before_mib


def processor() -> str:
    named = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return named[1] if named else platform.machine()


def chosen_parts(description: str | None, parts: Collection[str]) -> list[str]:
    """The parts that the command line names, or else all."""
    listing = f"the parts are {', '.join(parts)}"
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=listing)
    named = parser.parse_args().parts
    if unknown := [name for name in named if name not in parts]:
        parser.error(f"there is no part {unknown[0]!r}; {listing}")
    return named or list(parts)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in itertools.chain([header, ["---"] * len(header)], rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
