import contextlib
import json
from pathlib import Path

import pytest

import beliefgate
from beliefgate import InputError
from beliefgate.sweeps.journal import Journal
from beliefgate.sweeps.plan import make_plan


def claim(values=None, folder="out"):
    plan = make_plan("small.toml", values)
    return contextlib.closing(Journal(Path(folder), plan, plan.check()))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"seed": 2}, "seed is 1 there and 2 here"),
        ({"sweep.trials": 3}, "sweep.trials is 2 there and 3 here"),
        ({"world.size": 6}, r"world.size is \[6, 7, 8, 9\] there and \[6\] here"),
        ({"sweep.axes.steps": [1]}, "sweep.axes.steps is unset there"),
        (
            {"sweep.axes": {"world.target": ["stationary", "random"], "world.size": [6, 7, 8, 9]}},
            "order of the axes",
        ),
    ],
)
def test_another_sweep_is_refused_and_the_folder_left_alone(bench, values, cause):
    with claim() as journal:
        journal.add(b'{"trial":3}\n')
    before = {path: path.read_bytes() for path in (bench.folder / "out").iterdir()}
    with pytest.raises(InputError, match=f"holds another sweep .*{cause}"):
        claim(values)
    assert before == {path: path.read_bytes() for path in (bench.folder / "out").iterdir()}
    with claim({"search.threshold": 0.6}) as journal:  # a default, spelled out
        assert journal.to_do().count(1) == bench.TRIALS - 1


@pytest.mark.parametrize("name", ["mine.py", "track.csv"])
def test_a_changed_input_makes_it_another_sweep(bench, name):
    (bench.folder / "track.csv").write_text("row,col\n1,1\n")
    with claim({"world.track": "track.csv"}), (bench.folder / name).open("a") as file:
        file.write("2,2\n")
    with pytest.raises(InputError, match=f"{name} has changed"):
        claim({"world.track": "track.csv"})


def test_a_journal_cut_at_any_byte_keeps_its_whole_rows(bench):
    lines = [json.dumps({"trial": trial, "quality": 0.5}).encode() + b"\n" for trial in (4, 2)]
    with claim():
        pass
    for length in range(len(content := b"".join(lines)) + 1):
        (bench.folder / "out" / "journal.jsonl").write_bytes(content[:length])
        with claim() as journal:
            journal.add(b'{"trial":9}\n')
            done = {trial for trial, left in enumerate(journal.to_do()) if not left}
        assert done == {9, *(4, 2)[: content[:length].count(b"}")]}


def test_what_is_not_a_sweep_is_named(bench):
    (out := bench.folder / "out").mkdir()
    with pytest.raises(InputError, match="holds no sweep"):
        beliefgate.load_sweep(out)
    (out / "run.json").write_text("{}")
    with pytest.raises(InputError, match="beliefgate view"):
        beliefgate.load_sweep(out)
    with pytest.raises(InputError, match=r"holds a run\.json"):
        claim()
    with pytest.raises(InputError, match=r"cannot keep a sweep in mine\.py"):
        claim(folder="mine.py")
    for content, cause in (('{"format": 2}', "format 2"), ("[", "damaged"), ('{"format": 1}', "damaged")):
        (out / "sweep.json").write_text(content)
        with pytest.raises(InputError, match=cause):
            beliefgate.load_sweep(out)


def test_a_folder_takes_a_new_chapter(bench):
    for chapter in ("paper", "paper-methods"):
        with claim({"sweep.report": chapter}):
            assert beliefgate.load_sweep("out").scenario.sweep.report == chapter


@pytest.mark.parametrize(
    ("mission", "chapter"), [("search", "survey"), ("survey", "paper"), ("survey", "paper-survey")]
)
def test_a_chapter_must_fit_the_mission(tmp_path, mission, chapter):
    with pytest.raises(InputError, match=f"no chapter for a {mission}"):
        beliefgate.sweep({"mission": mission, "sweep.report": chapter}, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
