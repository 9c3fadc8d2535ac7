"""What a run record costs, and the size of the default run's replay and the time that Chromium takes to open it.

Run with `python benchmarks/viewer.py`. With `--picture docs/run.png` it makes the README's picture instead.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

import numpy as np
from playwright.sync_api import Page, sync_playwright

import beliefgate

ROUNDS = 5
PICTURE_STEP = 270
PICTURE_SCENARIO = """
steps = 450
[world]
obstacles = "floor.map"
prior_offset = 0.1
[link]
netem = "loss 10%"
[[faults]]
at = 170
do = "kill"
agents = [2]
[[faults]]
at = 240
do = "restart"
agents = [2]
"""


def command(*arguments: object) -> None:
    subprocess.run(
        [sys.executable, "-m", "beliefgate", *map(str, arguments)], check=True, capture_output=True
    )


def seconds(work: Callable[..., object], *arguments: object) -> tuple[float, float]:
    """On the wall clock, and of CPU in this process and its children."""
    wall, cpu = perf_counter(), sum(os.times()[:4])
    work(*arguments)
    return perf_counter() - wall, sum(os.times()[:4]) - cpu


def compare(name: str, run: Callable[[Path | None], object], folder: Path) -> None:
    """Runs with and without a record take turns, so that both meet the same load."""
    run(None)
    pairs = [(seconds(run, None), seconds(run, Path(tempfile.mkdtemp(dir=folder)))) for _ in range(ROUNDS)]
    for clock, (plain, kept) in zip(("wall", "CPU"), np.median(pairs, axis=0).T, strict=True):
        print(f"{name:32} {clock:4} {plain:5.2f} s, with a record {kept:5.2f} s ({kept / plain - 1:+.0%})")


def show(page: Page, replay: Path, step: int = 1) -> None:
    page.goto(f"{replay.as_uri()}#step={step}")
    page.wait_for_selector("#bytes-key span")
    page.evaluate("new Promise(requestAnimationFrame)")


def measure(page: Page, folder: Path) -> None:
    compare("beliefgate run", lambda out: command("run", *["--out", out] * bool(out)), folder)
    compare(
        "beliefgate run --in-process",
        lambda out: command("run", "--in-process", *["--out", out] * bool(out)),
        folder,
    )
    compare("beliefgate.run(in_process=True)", lambda out: beliefgate.run(in_process=True, out=out), folder)
    for agents in (3, 30):
        record = folder / f"team-{agents}"
        beliefgate.run(None, {"agents": agents}, in_process=True, out=record)
        command("view", record)
        times = []
        for _ in range(5):
            page.goto("about:blank")
            times.append(seconds(show, page, record / "replay.html")[0])
        size_bytes = (record / "replay.html").stat().st_size
        print(f"replay of {agents} agents: {size_bytes / 1e6:.2f} MB, drawn in {max(times):.2f} s at worst")


def take_picture(page: Page, folder: Path, path: Path) -> None:
    """A floor of 4 by 4 rooms, with a door in each wall."""
    cells = [["."] * 63 for _ in range(63)]
    for wall in (15, 31, 47):
        for along in range(63):
            door = 2 + (wall + along // 16 * 5) % 9
            if not door <= along % 16 < door + 3:
                cells[wall][along] = cells[along][wall] = "@"
    (folder / "floor.map").write_text(
        "type octile\nheight 63\nwidth 63\nmap\n" + "\n".join(map("".join, cells))
    )
    (folder / "floor.toml").write_text(PICTURE_SCENARIO)
    command("run", folder / "floor.toml", "--out", folder / "floor")
    command("view", folder / "floor")
    show(page, folder / "floor" / "replay.html", PICTURE_STEP)
    page.screenshot(path=path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path)
    picture = parser.parse_args().picture
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1100, "height": 840})
        if picture:
            take_picture(page, Path(folder), picture)
        else:
            measure(page, Path(folder))


if __name__ == "__main__":
    main()
