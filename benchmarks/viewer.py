"""Opens replays in Chromium. `python benchmarks/viewer.py --picture docs/run.png` makes the README's picture."""

import argparse
import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from inputs import floor
from measuring import command_cost
from playwright.sync_api import Page, sync_playwright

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


@contextlib.contextmanager
def browser_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1100, "height": 840})


def show(page: Page, replay: Path, step: int = 1) -> None:
    page.goto(f"{replay.as_uri()}#step={step}")
    page.wait_for_selector("#bytes-key span")
    page.evaluate("new Promise(requestAnimationFrame)")


def take_picture(folder: Path, path: Path) -> None:
    (folder / "floor.map").write_text(floor(63, 63))
    (folder / "floor.toml").write_text(PICTURE_SCENARIO)
    command_cost("run", folder / "floor.toml", "--out", folder / "floor")
    command_cost("view", folder / "floor")
    with browser_page() as page:
        show(page, folder / "floor" / "replay.html", PICTURE_STEP)
        page.screenshot(path=path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", type=Path, required=True)
    with tempfile.TemporaryDirectory() as scratch:
        take_picture(Path(scratch), parser.parse_args().picture)
