"""Runs the whole `paper` sweep into a new folder, and checks it.

    python benchmarks/paper_sweep.py DIR [--set KEY=VALUE]...

It prints the wall time and the peak memory, beside what the same trials cost in a bare loop. Then it runs fifty
rows again as real processes. Given a folder whose sweep has finished, it does only that.
"""

import sys
import time
from pathlib import Path

import psutil
from measuring import COMMAND, MIB
from steps import sample, trial_seconds

import beliefgate

REPLAYED_ROWS, BARE_TRIALS = 50, 500


def timed_sweep(folder: str, options: tuple[str, ...]) -> tuple[float, list[tuple[float, float]]]:
    """Seconds; and for the command and then each worker, its CPU seconds and peak resident MiB."""
    command = [*COMMAND, "sweep", "paper", "--out", folder, *options]
    began, usage = time.perf_counter(), {}
    with psutil.Popen(command) as sweep:
        while sweep.poll() is None:
            try:
                for process in [sweep, *sweep.children()]:
                    peak = max(usage.get(process.pid, (0, 0))[1], process.memory_info().rss / MIB)
                    usage[process.pid] = sum(process.cpu_times()[:2]), peak
            except psutil.Error:
                pass
            time.sleep(0.25)
    assert sweep.returncode == 0
    return time.perf_counter() - began, list(usage.values())


def replay(sweep: beliefgate.Sweep) -> bool:
    trials, same = sample(sweep.plan, REPLAYED_ROWS), 0
    for trial in trials:
        row, again = sweep.trials.row(trial, named=True), beliefgate.run(sweep.scenario_of(trial))
        same += (row["digest"], row["radio_bytes"]) == (again.digest, again.radio_bytes)
    print(f"{same} of {len(trials)} rows, run again as real processes, match in digest and radio bytes")
    return same == len(trials)


def main(folder: str, *options: str) -> bool:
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
        bare = trial_seconds(sweep.plan, BARE_TRIALS)
        print(f"CPU time of a trial: {each * 1e3:.1f} ms; in a bare loop, {bare * 1e3:.1f} ms")
    return replay(beliefgate.load_sweep(folder))


if __name__ == "__main__":
    sys.exit(__doc__ if len(sys.argv) < 2 else not main(*sys.argv[1:]))
