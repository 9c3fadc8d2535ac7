"""What packet loss costs the default search, in windows of unlimited and of finite capacity.

Run with `python benchmarks/loss_table.py`. The figures depend on the seeds alone, and not on the machine.
"""

from statistics import mean

import beliefgate

SEEDS = range(1, 11)
WINDOWS = {"unlimited": {}, "finite": {"link.radio": "sik", "link.mean_gap": 100}}


def main() -> None:
    print("| windows | loss | maps whole | radio kB | of that, repair | contacts | gate disagreements |")
    print("| --- " * 7 + "|")
    for name, link in WINDOWS.items():
        for loss in range(0, 51, 10):
            values = link | {"link.netem": f"loss {loss}%"}
            runs = [beliefgate.run(None, values | {"seed": seed}, in_process=True).summary for seed in SEEDS]
            whole = mean(run["maps_whole_share"] for run in runs if run["maps_whole_share"] is not None)
            radio, repair, contacts, disputes = (
                mean(run[key] for run in runs)
                for key in ("radio_bytes", "repair_bytes", "contacts", "gate_disagreements")
            )
            print(
                f"| {name} | {loss}% | {whole:.1%} | {radio / 1000:,.0f} | {repair / 1000:,.0f} "
                f"| {contacts:.1f} | {disputes:.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
