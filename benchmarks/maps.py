"""Searches on real maps, in-process, with `silent` as the baseline.

Run with `python benchmarks/maps.py --prior sarenv-1.npy --obstacles room-64-64-8.map`; docs/maps.md says where
those two come from.
"""

import argparse
from statistics import mean, median
from time import process_time

from inputs import Values

import beliefgate

POLICIES = ("silent", "eg-tdp", "evidence")


def measure(name: str, values: Values, policy: str, seeds: int) -> None:
    values = values | {"search.policy": policy}
    beliefgate.run(None, values | {"steps": 40}, in_process=True)  # loads the kernels and the file
    times, summaries = [], []
    for seed in range(1, seeds + 1):
        start = process_time()
        summaries.append(beliefgate.run(None, values | {"seed": seed}, in_process=True).summary)
        times.append(process_time() - start)
    found = [summary["found_step"] for summary in summaries if summary["found_step"]]
    print(
        f"{name:6} {policy:9} found in {len(found)} of {seeds} (median step {median(found) if found else '-'}), "
        f"quality {mean(summary['quality'] for summary in summaries):.2f}, "
        f"{mean(times):.2f} s of CPU a run, {max(times):.2f} s at worst",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prior", help="searched by 5 agents on one seed")
    parser.add_argument("--obstacles", help="searched by 3 agents on 50 seeds")
    parser.add_argument("--policies", nargs="+", default=POLICIES)
    options = parser.parse_args()
    if not options.prior and not options.obstacles:
        parser.error("give --prior, --obstacles or both")
    for policy in options.policies:
        if options.prior:
            measure("prior", {"world.prior": options.prior, "agents": 5}, policy, 1)
        if options.obstacles:
            measure("walls", {"world.obstacles": options.obstacles}, policy, 50)


if __name__ == "__main__":
    main()
