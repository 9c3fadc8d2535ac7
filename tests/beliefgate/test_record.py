import contextlib
import json
import shutil
import time
from pathlib import Path

import numpy as np
import pytest

import beliefgate
from agent.sketch import sketch
from beliefgate.record import open_record
from beliefgate.running import Interrupted, conduct
from beliefgate.viewer.page import replay, write_replay

KEPT = Path(__file__).parent / "records" / "format-1"
ROUGH = {
    "steps": 120,
    "world": {"size": 16, "target": "random"},
    "link": {"mean_gap": 6, "window_seconds": 3.0, "netem": "loss 20% delay 300ms"},
    "faults": [{"at": 30, "do": "kill", "agents": [1]}, {"at": 50, "do": "restart", "agents": [1]}],
}


@pytest.mark.parametrize(("policy", "in_process"), [("eg-tdp", False), ("arith", True), ("evidence", True)])
def test_a_record_changes_nothing_and_holds_the_run(tmp_path, policy, in_process):
    plain = beliefgate.run(ROUGH, {"search.policy": policy}, in_process=True)
    kept = beliefgate.run(ROUGH, {"search.policy": policy}, in_process=in_process, out=tmp_path)
    assert (kept.digest, kept.radio_bytes, kept.quality) == (plain.digest, plain.radio_bytes, plain.quality)
    with open_record(tmp_path) as record:
        assert np.array_equal(record.trail["cell"], plain.history.trail["cell"])
        assert np.array_equal(record.views, plain.history.views)
        assert sum(row[5] for row in record.packets) == plain.radio_bytes
        assert sum(row[4] for row in record.packets if row[1] == "opened") == plain.contacts
        assert [incident["do"] for incident in record.incidents] == ["kill", "restart"]


@pytest.mark.parametrize("values", [{}, {"search.policy": "evidence"}, {"world.size": [3, 500]}])
def test_a_frame_shows_the_beliefs_of_its_step(tmp_path, values):
    scenario = beliefgate.load_scenario(ROUGH, values)
    beliefgate.run(scenario, in_process=True, out=tmp_path)
    with open_record(tmp_path) as record, beliefgate.Session(scenario, in_process=True) as session:
        steps = [frame.step for frame in record.frames]
        assert steps == sorted(set(steps)) and (steps[0], steps[-1]) == (1, 120)
        for frame in record.frames[:-1]:
            session.advance_to(frame.step)
            belief = session.agent(2).belief
            assert np.allclose(frame.levels[2], sketch(belief, record.block)[0], rtol=0, atol=1)
            ratio = -(belief * np.log(belief)).sum() / np.log(belief.size)
            assert frame.doubt[2] == pytest.approx(ratio, abs=1e-4)


def test_an_interrupted_run_leaves_a_record_of_its_first_part(tmp_path):
    def interrupt_late(session):
        def watch(_):
            if session.step == 50:
                time.sleep(0.6)  # so that the paths are due to be fetched
            if session.step >= 80:
                raise KeyboardInterrupt

        session.watchers.append(watch)
        return contextlib.nullcontext()

    with pytest.raises(Interrupted):
        conduct(ROUGH, in_process=True, out=tmp_path / "run", attachments=[interrupt_late])
    with open_record(tmp_path / "run") as record:
        assert record.summary["interrupted"] and 50 < record.summary["steps"] <= 80
        assert 40 < record.frames[-1].step <= record.summary["steps"]
        assert (record.trail["cell"][0, 1:] >= 0).all()
        assert "<html" in replay(record, "part")


def test_the_kept_record_of_format_1_still_reads():
    with open_record(KEPT) as record:
        assert (record.shape, record.summary["steps"], len(record.views)) == ((12, 12), 60, 3)
        assert sum(row[5] for row in record.packets) == record.summary["radio_bytes"] > 0
        assert [view.sum() for view in record.views] == pytest.approx([1, 1, 1])


def _later_format(text):
    return json.dumps(json.loads(text) | {"format": 2}).encode()


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("run.json", None, "not a run record"),
        ("run.json", _later_format, "has format 2, and beliefgate .* reads 1"),
        ("run.json", lambda text: text[:100], "damaged"),
        ("run.json", lambda text: b"[]", "damaged"),
        ("run.json", lambda text: text.replace(b'"steps": 60', b'"steps": 999999999'), "another run"),
        ("arrays.npz", None, "cannot read .*arrays.npz"),
        ("arrays.npz", lambda data: data[:5000], "damaged"),
        ("arrays.npz", lambda data: b"\x80\x04N.", "damaged"),
        ("events.json", lambda text: b"{}", "lacks 'agents'"),
        ("packets.json", lambda text: b"[[1]]", "damaged"),
    ],
)
def test_a_damaged_record_is_refused(tmp_path, name, change, cause):
    path = shutil.copytree(KEPT, tmp_path / "run") / name
    if change:
        path.write_bytes(change(path.read_bytes()))
    else:
        path.unlink()
    with pytest.raises(beliefgate.InputError, match=cause), open_record(path.parent) as record:
        replay(record, "run")


def test_a_replay_replaces_only_a_page(tmp_path):
    assert write_replay(KEPT, tmp_path) == write_replay(KEPT, tmp_path) == tmp_path / "replay.html"
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(beliefgate.InputError, match="not a page of beliefgate's"):
        write_replay(KEPT, tmp_path / "index.html")
    assert (tmp_path / "index.html").read_text() == "mine"


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(beliefgate.InputError, match="not empty"):
        beliefgate.run(ROUGH, in_process=True, out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_two_runs_cannot_share_a_folder(tmp_path):
    def start_another(_):
        with pytest.raises(beliefgate.InputError, match="another sweep or run is using"):
            beliefgate.run(ROUGH, {"seed": 2}, in_process=True, out=tmp_path)
        return contextlib.nullcontext()

    conduct(ROUGH, in_process=True, out=tmp_path, attachments=[start_another])
    with open_record(tmp_path) as record:
        assert record.summary["seed"] == 1
