"""A journal that was cut short anywhere, by a kill or a full disk, gives back all that was whole."""

import contextlib
import resource
import shutil

import numpy as np
import pytest

from agent.journal import Journal, JournalError, _record
from agent.member import build_members, play
from beliefgate import RunError, Session, load_scenario
from beliefgate.process_team import Venue
from broker.hub import Hub

SMALL = {"steps": 40, "agents": 2, "world.size": 4, "search.policy": "arith", "link.mean_gap": 0}
SCENARIO = load_scenario(SMALL)


def rebuilt(folder):
    (member,) = build_members(SCENARIO.brief(), [0])
    Journal(folder, "m", member.core, durable=False).close()
    return member.core


class Mission:
    """Two agents that merge at every step. The first keeps a journal."""

    def __init__(self, folder):
        self.members = build_members(SCENARIO.brief(), [0, 1])
        self.core = self.members[0].core
        self.members[0].journal = self.journal = Journal(folder, "m", self.core, durable=True)
        self._hub = Hub(SCENARIO.link, 2, 1, SCENARIO.step_us)

    def play_to(self, step):
        play(self._hub, self.members, step * SCENARIO.step_us - 1)


@pytest.fixture
def mission(tmp_path):
    mission = Mission(tmp_path)
    yield mission
    mission.journal.close()


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("step", [1, 2, 7])
def test_a_kill_at_any_byte_loses_at_most_the_step_in_progress(mission, tmp_path, tmp_path_factory, step):
    mission.play_to(step - 1)
    files, old_belief = contents(tmp_path), mission.core.view()
    mission.play_to(step)
    changed = [(name, new) for name, new in contents(tmp_path).items() if new != files[name]]
    assert len(changed) == 2
    seen, folder = [], tmp_path_factory.mktemp("torn")
    for name, new in sorted(changed, reverse=True):  # the steps are written first
        old = files[name]
        for written in range(len(old) if name.endswith("steps") else 0, len(new) + 1):
            files[name] = new[:written] + old[written:]
            for each, content in files.items():
                (folder / each).unlink(missing_ok=True)
                (folder / each).write_bytes(content)
            core = rebuilt(folder)
            assert np.array_equal(core.log.cells[: core.step + 1], mission.core.log.cells[: core.step + 1])
            seen.append((core.step, core.view()))
    steps = [taken for taken, _ in seen]
    assert steps == sorted(steps) and set(steps) == {step - 1, step}
    looked = seen[steps.index(step)][1]  # the step's look is in, and its merge not yet
    for taken, belief in seen[:-1]:
        assert np.allclose(belief, old_belief if taken < step else looked, rtol=1e-12)
    assert np.allclose(seen[-1][1], mission.core.view(), rtol=1e-12)


def test_a_journal_goes_on_after_a_torn_record(mission, tmp_path):
    mission.play_to(5)
    with (tmp_path / "m-agent-0.steps").open("ab") as file:
        file.write(_record("a step")[:-2])
    (member,) = build_members(SCENARIO.brief(), [0])
    with contextlib.closing(Journal(tmp_path, "m", member.core, durable=False)) as journal:
        member.body.take_steps(6, 9)
        journal.write()
    assert rebuilt(tmp_path).step == 9


@contextlib.contextmanager
def disk_full_at(size):
    """The kernel refuses to write a file past this size, part of the way through a write if need be."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_is_a_clear_error_and_leaves_earlier_steps_readable(mission, tmp_path, tmp_path_factory):
    mission.play_to(10)
    belief = mission.core.view()
    room = (tmp_path / "m-agent-0.steps").stat().st_size + 5
    with (
        pytest.raises(JournalError, match=f"^cannot keep the journal in {tmp_path}: File too"),
        disk_full_at(room),
    ):
        mission.play_to(11)
    core = rebuilt(shutil.copytree(tmp_path, tmp_path_factory.mktemp("copy") / "journal"))
    assert core.step == 10 and np.allclose(core.view(), belief)
    mission.journal.write()  # there is room again
    assert rebuilt(tmp_path).step == 11


def test_a_full_disk_under_a_snapshot_leaves_the_one_before(tmp_path):
    mission = Mission(tmp_path)
    mission.play_to(1)
    with pytest.raises(JournalError), disk_full_at(150):
        mission.play_to(2)
    mission.journal.close()
    assert rebuilt(tmp_path).step == 2
    assert rebuilt(tmp_path).snapshot()["merged_step"] == 1


def test_a_full_disk_fails_a_run_with_one_line_that_names_the_agent(nursery):
    with Session(SMALL, venue=Venue(local=nursery)) as session:
        session.advance_to(5)
        resource.prlimit(nursery.pids["agent 1"], resource.RLIMIT_FSIZE, (0, 0))
        with pytest.raises(
            RunError, match=r"^agent 1 failed: cannot keep the journal in \S+: File too large$"
        ):
            session.finish()


def test_a_journal_that_cannot_be_trusted_is_refused_and_kept(mission, tmp_path):
    mission.play_to(5)
    for path in tmp_path.glob("*.state?"):
        path.write_bytes(path.read_bytes()[::-1])
    with pytest.raises(JournalError, match="damaged"):
        rebuilt(tmp_path)
    (tmp_path / "m-agent-0.steps").write_bytes(_record({"format": 2}) + b"new things")
    before = contents(tmp_path)
    with pytest.raises(JournalError, match="format 2, from a newer"):
        rebuilt(tmp_path)
    assert contents(tmp_path) == before


def test_steps_that_are_damaged_before_the_latest_snapshot_are_refused_and_kept(mission, tmp_path):
    mission.play_to(10)
    data = bytearray((path := tmp_path / "m-agent-0.steps").read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)
    before = contents(tmp_path)
    with pytest.raises(JournalError, match=r"steps is damaged after step \d$"):
        rebuilt(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("motion", ["still", "unknown"])
def test_evidence_writes_only_its_news_and_gets_every_look_back(tmp_path, motion):
    values = {"steps": 1000, "search.policy": "evidence", "search.motion": motion, "link.mean_gap": 5}
    scenario = load_scenario(SMALL | values | {"link.netem": "loss 30%"})
    members, (reborn,) = build_members(scenario.brief(), [0, 1]), build_members(scenario.brief(), [0])
    core, hub, sizes = members[0].core, Hub(scenario.link, 2, 1, scenario.step_us), []
    with contextlib.closing(Journal(tmp_path, "m", core, durable=False)) as members[0].journal:
        for step in (500, 1000):
            play(hub, members, step * scenario.step_us - 1)
            sizes.append({name.split(".")[1]: len(data) for name, data in contents(tmp_path).items()})
    assert max(sizes[1]["state0"], sizes[1]["state1"]) < 100
    assert sizes[1]["steps"] < 2.5 * sizes[0]["steps"]
    Journal(tmp_path, "m", reborn.core, durable=False).close()
    assert core.books[1].latest > 900
    assert [list(book.read(1, 1000)) for book in reborn.core.books] == [
        list(book.read(1, 1000)) for book in core.books
    ]
    assert np.abs(reborn.core.view() - core.view()).max() < 1e-12


def test_full_comm_writes_looks_and_no_map_and_gets_its_belief_back(tmp_path):
    scenario = load_scenario(SMALL | {"search.policy": "full-comm", "world.size": 100})
    members, (reborn,) = build_members(scenario.brief(), [0, 1]), build_members(scenario.brief(), [0])
    with contextlib.closing(Journal(tmp_path, "m", members[0].core, durable=False)) as members[0].journal:
        play(Hub(scenario.link, 2, 1, scenario.step_us), members, scenario.steps * scenario.step_us - 1)
    assert sum(map(len, contents(tmp_path).values())) < 100 * 100
    Journal(tmp_path, "m", reborn.core, durable=False).close()
    assert np.allclose(reborn.core.view(), members[1].core.view(), rtol=1e-12, atol=0)
