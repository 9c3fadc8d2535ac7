"""The page, in Chromium."""

import json
import re
import shutil
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect, sync_playwright

import beliefgate
from beliefgate.cli import make_app

KEPT = Path(__file__).parent.parent / "records" / "format-1"
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PATIENCE_MS = 60_000
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="no chromium on PATH")
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, so it must end with this module: async tests may follow."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    """A page that must end with no complaint, and have fetched nothing but itself."""
    complaints, fetched = [], []
    with browser.new_page() as page:
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("dialog", lambda dialog: (complaints.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: fetched.append(request.url))
        yield page
        assert complaints == []
        assert [url for url in fetched if not url.startswith(("data:", "blob:", page.url))] == []


def open_replay(page, folder, out):
    make_app()(["view", str(folder), "--out", str(out / "mailed.html")], standalone_mode=False)
    page.goto((out / "mailed.html").as_uri())
    expect(page.locator("#step")).to_have_text("1")


def scrub(page, step):
    page.locator("#scrubber").fill(str(step))


def colours_at(page, agent, places):
    """Of an agent's map. A place is (across, down), in shares of its square's side."""
    read = """(canvas, places) => {
        const side = Math.min(canvas.width, canvas.height);
        const at = (length, share) => (length - side) / 2 + share * side;
        const pixel = ([x, y]) => canvas.getContext("2d").getImageData(at(canvas.width, x), at(canvas.height, y), 1, 1);
        return places.map((place) => [...pixel(place).data].slice(0, 3));
    }"""
    return page.locator(f"#agent-{agent} canvas").evaluate(read, places)


def test_scrubbing_shows_the_ledger_of_that_step(page, tmp_path):
    scenario = {
        "steps": 300,
        "world": {"size": 30, "last_seen": [5, 24], "starts": [[0, 0], [29, 29], [29, 0]]},
        "link": {"mean_gap": 8, "window_seconds": 3.0, "netem": "loss 20% rate 100kbit"},
        "faults": [{"at": 100, "do": "kill", "agents": [1]}, {"at": 200, "do": "restart", "agents": [1]}],
    }
    result = beliefgate.run(scenario, in_process=True, out=tmp_path / "run")
    open_replay(page, tmp_path / "run", tmp_path)
    likely, unlikely = colours_at(page, 0, [[0.7, 0.3], [0.3, 0.7]])
    assert sum(likely) > sum(unlikely) + 200
    busy = max(row[0] for row in result.history.packets if row[3] == "map" and row[0] < 150e6) // 10**6 + 1
    with beliefgate.Session(scenario, in_process=True) as session:
        for step in sorted({20, 99, 100, busy - 1, busy, 200}):
            session.advance_to(step)
            ledger = session.ledger()
            scrub(page, step)
            assert page.inner_text("#bytes") == f"{ledger['radio_bytes']:,}"
            for kind, size in ledger["radio_bytes_by_kind"].items():
                assert f"{kind} {size:,}" in page.inner_text("#bytes-key")
            assert f"windows {ledger['contacts']}\n" in page.inner_text("#timeline-key")
            assert f"dropped (loss) {ledger['dropped'].get('loss', 0)}" in page.inner_text("#timeline-key")
            assert page.inner_text("#agent-1 .state") == ("dead" if 100 <= step < 200 else "")

    page.select_option("#speed", "5")
    page.click("#play")
    expect(page.locator("#step")).not_to_have_text("200")
    page.get_by_role("button", name="Pause").click()
    assert 200 < (paused := int(page.inner_text("#step"))) < 300
    page.keyboard.press("ArrowLeft")  # with the focus still on the button
    assert int(page.inner_text("#step")) == paused - 1
    page.select_option("#speed", "1000")
    page.get_by_role("button", name="Play").click()
    expect(page.locator("#step")).to_have_text("300")
    assert page.inner_text("#bytes") == f"{result.radio_bytes:,}"
    assert f"merges {round(result.merges * 3)}\n" in page.inner_text("#timeline-key")
    assert page.get_by_role("button", name="Kill", exact=True).count() == 0


def test_a_gates_threshold_shows_before_any_contact(page, tmp_path):
    for policy, is_gated in (("eg-tdp", True), ("arith", False)):
        keys = {"steps": 2, "world.size": 8, "search.policy": policy}
        assert beliefgate.run(keys, in_process=True, out=tmp_path / policy).contacts == 0
        open_replay(page, tmp_path / policy, tmp_path)
        assert ("threshold 0.6" in page.inner_text("#doubt-key")) == is_gated


def test_text_in_a_record_stays_text(page, tmp_path):
    trap = "</script><img src=x onerror=alert(1)>$script"
    folder = shutil.copytree(KEPT, tmp_path / "<img src=x onerror=alert(1)>")
    head = json.loads((folder / "run.json").read_text())
    head["scenario"]["search"]["policy"] = trap
    head["scenario"]["world"]["prior"] = "/home/someone/private/prior.csv"
    (folder / "run.json").write_text(json.dumps(head))
    (folder / "packets.json").write_text(json.dumps([[0, "sent", 0, trap, 1, 9]]))
    (folder / "events.json").write_text(
        json.dumps({"agents": [[]] * 3, "faults": [{"at": 1, "do": "x", "what": trap}]})
    )
    open_replay(page, folder, tmp_path)
    assert page.inner_text("#title") == folder.name
    assert all(trap in page.text_content(part) for part in ("#facts", "#bytes-key", "#faults", "#scenario"))
    assert 'world.prior = "prior.csv"' in page.text_content("#scenario")
    assert page.locator("img").count() == 0


def test_the_kept_record_and_a_survey_replay(page, tmp_path):
    open_replay(page, KEPT, tmp_path)
    scrub(page, 60)
    summary = json.loads((KEPT / "run.json").read_text())["summary"]
    assert page.inner_text("#bytes") == f"{summary['radio_bytes']:,}"

    result = beliefgate.run("survey", in_process=True, out=tmp_path / "survey")
    open_replay(page, tmp_path / "survey", tmp_path)
    assert page.inner_text("#agent-0 .figures") == "0.0% labelled"
    page.get_by_role("button", name="all labelled").click()
    assert page.inner_text("#agent-0 .figures") == "100.0% labelled"
    cells = [[row, col] for row in range(10) for col in range(10)]
    colours = colours_at(page, 0, [[(col + 0.2) / 10, (row + 0.2) / 10] for row, col in cells])
    bright = [cell for cell, (red, _, _) in zip(cells, colours, strict=True) if red > 200]
    assert bright == result.kept_cells


def test_a_team_of_thirty_fits_the_width_with_the_charts_in_sight(page, tmp_path):
    beliefgate.run({"agents": 30, "steps": 40, "world": {"size": 20}}, in_process=True, out=tmp_path / "run")
    open_replay(page, tmp_path / "run", tmp_path)
    page.locator("#agent-29").scroll_into_view_if_needed()
    for part in ("#agent-29", "#scrubber", "#traffic"):
        expect(page.locator(part)).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_buttons_of_a_live_run_reach_its_processes(page, start_cli, eventually, tmp_path):
    keys = [
        "world.size=20",
        "steps=100000",
        "step_seconds=0.05",
        "link.mean_gap=4",
        "link.netem=delay 1ms loss 5%",
    ]
    run = start_cli(
        "run", "--realtime", "--view", "--json", "--out", "run", *(f"--set={key}" for key in keys)
    )

    def processes():
        return set(psutil.Process(run.pid).children(recursive=True))

    page.goto(next(found[0] for line in run.stderr if (found := re.search(r"http://\S+", line))))
    expect(page.locator("#bytes")).not_to_have_text("0")
    before, card = processes(), page.locator("#agent-1")
    card.get_by_role("button", name="Kill").click()
    expect(card.locator(".state")).to_have_text("dead")
    assert len(eventually(lambda: before - processes())) == 1

    card.get_by_role("button", name="Restart").click()
    expect(card.locator(".state")).to_have_text("")
    page.fill("#side", "7")
    page.click("#partition")
    expect(page.locator("#notice")).to_contain_text("the agents are 0 to 2")
    page.fill("#side", "0, 2")
    page.click("#partition")
    expect(page.locator("#agent-2 .state")).to_have_text("cut off")
    page.click("#heal")
    expect(page.locator("#agent-2 .state")).to_have_text("")
    assert len(eventually(lambda: processes() - before)) == 1
    assert page.input_value("#loss") == "5"
    page.locator("#loss").fill("60")
    expect(page.locator("#faults")).to_contain_text("netem delay 1ms loss 60%")

    run.terminate()
    summary = json.loads(run.communicate(timeout=60)[0])
    expect(page.locator("#notice")).to_contain_text("The run is over")
    assert page.inner_text("#bytes") == f"{summary['radio_bytes']:,}"
    faults = json.loads((tmp_path / "run" / "events.json").read_text())["faults"]
    assert [fault["do"] for fault in faults if fault["do"] != "silence"] == [
        "kill",
        "restart",
        "partition",
        "heal",
        "netem",
    ]
