"""Runs the whole `paper` sweep into a new folder, and checks it.

    python benchmarks/paper_sweep.py DIR [--set KEY=VALUE]...

It prints the wall time and the peak memory, beside what the same trials cost in a bare loop. Then it runs fifty
rows again as real processes. Given a folder whose sweep has finished, it does only that.
"""

import random
import sys
import time
from pathlib import Path

import psutil

import beliefgate

REPLAYED_ROWS, BARE_TRIALS = 50, 500


def timed_sweep(folder, options):
    """Seconds; and for the command and then each worker, its CPU seconds and peak resident MiB."""
    command = [sys.executable, "-m", "beliefgate", "sweep", "paper", "--out", folder, *options]
    began, usage = time.perf_counter(), {}
    with psutil.Popen(command) as sweep:
        while sweep.poll() is None:
            try:
                for process in [sweep, *sweep.children()]:
                    peak = max(usage.get(process.pid, (0, 0))[1], process.memory_info().rss / 2**20)
                    usage[process.pid] = sum(process.cpu_times()[:2]), peak
            except psutil.Error:
                pass
            time.sleep(0.25)
    assert sweep.returncode == 0
    return time.perf_counter() - began, list(usage.values())


def sample(sweep, count):
    return random.Random(0).sample(range(sweep.plan.trials), min(count, sweep.plan.trials))


def bare_seconds(sweep):
    """The CPU time of a trial with no sweep around it."""
    scenarios = [sweep.scenario_of(trial) for trial in sample(sweep, BARE_TRIALS)]
    for _ in range(2):  # the first loads the kernels
        began = time.process_time()
        for scenario in scenarios:
            beliefgate.run(scenario, in_process=True)
    return (time.process_time() - began) / len(scenarios)


def replay(sweep):
    trials, same = sample(sweep, REPLAYED_ROWS), 0
    for trial in trials:
        row, again = sweep.trials.row(trial, named=True), beliefgate.run(sweep.scenario_of(trial))
        same += (row["digest"], row["radio_bytes"]) == (again.digest, again.radio_bytes)
    print(f"{same} of {len(trials)} rows, run again as real processes, match in digest and radio bytes")
    return same == len(trials)


def main(folder, *options):
    if not Path(folder, "trials.parquet").exists():
        resumed = Path(folder, "sweep.json").exists()
        seconds, (command, *workers) = timed_sweep(folder, options)
        sweep = beliefgate.load_sweep(folder)
        print(
            f"{sweep.plan.trials:,} trials in {seconds / 60:.1f} min" + " (resumed: not a timing)" * resumed
        )
        for name, (cpu, peak) in [("the command", command), *(("a worker", usage) for usage in workers)]:
            print(f"{name}: {cpu:,.0f} CPU s, at most {peak:.0f} MiB")
        each = sum(cpu for cpu, _ in [command, *workers]) / sweep.plan.trials
        print(f"CPU time of a trial: {each * 1e3:.1f} ms; in a bare loop, {bare_seconds(sweep) * 1e3:.1f} ms")
    return replay(beliefgate.load_sweep(folder))


if __name__ == "__main__":
    sys.exit(__doc__ if len(sys.argv) < 2 else not main(*sys.argv[1:]))
