"""A small sweep whose policy is the user's own, so that a test can watch, hold or break its trials."""

import json

import pytest

import beliefgate

PLUGIN = '''
import os, pathlib, time
import beliefgate

def fuse(beliefs, visits):
    """Called twice in each trial. What it does beside fusing depends on the files around it."""
    side = beliefs.shape[1]
    with open("calls", "a") as calls:
        calls.write(f"{os.getpid()}\\n")
    while side == 9 and pathlib.Path("hold").exists():
        pathlib.Path(f"held-{os.getpid()}").touch()
        time.sleep(0.02)
    if side == 9 and pathlib.Path("raise").exists():
        raise ZeroDivisionError("on purpose")
    if side == 9 and pathlib.Path("crash").exists():
        os._exit(7)
    print("chatter")
    return beliefs.sum(axis=0)

policy = beliefgate.Policy(fusion=fuse)
'''
SCENARIO = """
steps = 1
agents = 2
link.mean_gap = 0
search.policy = "mine:policy"
[sweep]
trials = 2
axes = { "world.size" = [6, 7, 8, 9], "world.target" = ["stationary", "random"] }
"""


class Bench:
    TRIALS = 16
    SWEEP = ("sweep", "small.toml", "--out", "out", "--json")

    def __init__(self, folder):
        self.folder = folder
        (folder / "mine.py").write_text(PLUGIN)
        (folder / "small.toml").write_text(SCENARIO)

    def held(self):
        """The ids of the processes that are waiting in a trial."""
        return [int(path.name.removeprefix("held-")) for path in self.folder.glob("held-*")]

    def trials_begun(self):
        return -(-len((self.folder / "calls").read_text().split()) // 2)

    def journalled(self):
        journal = self.folder / "out" / "journal.jsonl"
        return [json.loads(line)["trial"] for line in journal.read_text().splitlines()]


@pytest.fixture
def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Bench(tmp_path)


@pytest.fixture(scope="session")
def clean_rows(tmp_path_factory):
    """Of that sweep on one worker, undisturbed."""
    folder = Bench(tmp_path_factory.mktemp("clean")).folder
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return beliefgate.sweep("small.toml", out="out", workers=1).trials
