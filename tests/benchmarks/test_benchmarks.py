"""The benchmarks still run, and count what they say. No test here judges a time."""

import os
import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"
# Both hold 80 MiB until the sampler has seen them do so, so no load can hide the peak.
HOLD_IN_TWO = """
import os, time
child = os.fork()
held = os.urandom(80 << 20)
while not os.path.exists("seen"):
    time.sleep(0.01)
child and os.wait()
"""
WATCH = """
import sys, measuring
sample = measuring.tree_mib
def tree_mib(pid):
    if (mib := sample(pid)) > 160:
        open("seen", "w").close()
    return mib
measuring.tree_mib = tree_mib
print(measuring.command_cost("-c", sys.argv[1], program=["timeout", "60", sys.executable]).peak_mib)
"""


def python(folder, *words):
    environment = os.environ | {"PYTHONPATH": str(BENCHMARKS)}
    return subprocess.run(
        [sys.executable, *words], cwd=folder, env=environment, capture_output=True, text=True, timeout=300
    )


def test_chosen_parts_are_ranked_in_markdown_and_leave_no_file(tmp_path):
    done = python(tmp_path, BENCHMARKS / "speed.py", "track", "large-prior")
    assert done.returncode == 0, done.stderr
    rows = [line.strip("| ").split(" | ") for line in done.stdout.splitlines() if line.startswith("|")]
    assert [row[1] for row in rows] == ["Part", "---", "large-prior", "Part", "---", "track"]
    assert len(rows[5]) == len(rows[3])
    assert all(float(number) > 0 for cost in rows[5][4:] for number in cost.split(" / "))
    assert not list(tmp_path.iterdir())


def test_an_unknown_part_is_refused_by_name(tmp_path):
    done = python(tmp_path, BENCHMARKS / "speed.py", "trak")
    assert done.returncode == 2
    assert "'trak'" in done.stderr
    assert "track" in done.stderr


def test_every_script_imports_and_every_features_scenario_loads(tmp_path):
    code = f"""
import {", ".join(path.stem for path in BENCHMARKS.glob("*.py"))}
import glob, beliefgate
jobs.command_cost = lambda *words: None  # no need for the records and sweeps that some jobs read
for feature in features.FEATURES.values():
    feature.job(**{{size: features.SMALL[size] for size in feature.usual}})
print(len([beliefgate.load_scenario(path) for path in glob.glob("*.toml")]))
"""
    done = python(tmp_path, "-c", code)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) > 30


def test_memory_is_that_of_the_whole_tree(tmp_path):
    assert 160 < float(python(tmp_path, "-c", WATCH, HOLD_IN_TWO).stdout) < 220
