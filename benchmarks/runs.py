"""Whole runs from command to exit, a team of 100 processes, and the time of one step, each beside a baseline."""

import statistics
import subprocess
import sys
import time

import numpy as np
import psutil

import beliefgate

COMMAND = [sys.executable, "-m", "beliefgate"]
HUNDRED = ["run", "--set", "agents=100", "--set", "world.size=30", "--set", "steps=500"]


def median_seconds(command):
    times = []
    for _ in range(6):
        began = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.perf_counter() - began)
    return statistics.median(times[1:])  # the first warms the cache


def hundred(policy):
    """Seconds, and the greatest proportional set size of any agent or the broker, in MiB."""
    began, peak = time.perf_counter(), 0
    with psutil.Popen(
        [*COMMAND, *HUNDRED, "--set", f"search.policy={policy}"], stdout=subprocess.DEVNULL
    ) as run:
        while run.poll() is None:
            try:
                forked = [child for nursery in run.children() for child in nursery.children()]
                if len(forked) == 101:
                    peak = max(peak, *(child.memory_full_info().pss for child in forked[1::10]))
            except psutil.Error:
                pass
            time.sleep(0.1)
    assert run.returncode == 0
    return time.perf_counter() - began, peak / 2**20


def step_microseconds(side, steps=200_000):
    values = {
        "agents": 1,
        "steps": steps + 1,
        "world.size": side,
        "search.policy": "silent",
        "world.target": "random",
    }
    with beliefgate.Session(values, in_process=True, journal=False) as session:
        session.advance_to(1)
        began = time.perf_counter()
        session.advance_to(steps + 1)
        session.team.members[0].catch_up(session.team.now_us)
        return (time.perf_counter() - began) / steps * 1e6


def numpy_step_microseconds(side, steps=50):
    """An update and an entropy over the whole grid, with no planning at all."""
    belief, began = np.full(side * side, 1 / side**2), time.perf_counter()
    for cell in range(steps):
        belief[cell] *= 0.2 / 0.9
        belief /= belief.sum()
        belief @ np.log(belief)
    return (time.perf_counter() - began) / steps * 1e6


if __name__ == "__main__":
    for name, command in {
        "python -c 'import numba'": [sys.executable, "-c", "import numba"],
        "beliefgate --help": [*COMMAND, "--help"],
        "beliefgate run": [*COMMAND, "run"],
        "beliefgate run --in-process": [*COMMAND, "run", "--in-process"],
    }.items():
        print(f"{name:34} {median_seconds(command):5.2f} s")
    for policy in ("eg-tdp", "arith"):
        print(
            f"{f'100 processes, {policy}':34}", "{:5.2f} s, {:.1f} MiB each at most".format(*hundred(policy))
        )
    for side in (100, 1000):
        ours, plain = step_microseconds(side), numpy_step_microseconds(side)
        print(f"{f'one step at {side}×{side}':34} {ours:5.2f} µs; plain NumPy, {plain:,.0f} µs")
