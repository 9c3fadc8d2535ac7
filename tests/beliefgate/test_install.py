"""The product works away from its checkout, and beside files of the user's that share its packages' names."""

import json
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def shadow(folder):
    for name in ("agent", "broker", "deploy", "netem"):
        (folder / f"{name}.py").write_text("raise SystemExit('the wrong module was imported')")


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs(tmp_path, source):
    """The new environment borrows this one's libraries, so that the test needs no network."""
    if source == "git" and not ((ROOT / ".git").exists() and shutil.which("git")):
        pytest.skip("this is not a git checkout")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    (packages,) = (tmp_path / "env").glob("lib/*/site-packages")
    libraries = [
        sysconfig.get_path("purelib"),
        *(folder for folder in sys.path if folder.endswith("site-packages")),
    ]
    (packages / "borrowed.pth").write_text("\n".join(libraries))
    what = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, ROOT], check=True)
        (what,) = tmp_path.glob("*.whl")
    python = tmp_path / "env/bin/python"
    subprocess.run(
        [python, *PIP[1:], "install", *OFFLINE, "--no-compile", "--ignore-installed", what], check=True
    )
    shadow(tmp_path)
    words = [tmp_path / "env/bin/beliefgate", "run", "default", "--set", "steps=200", "--json"]
    assert json.loads(subprocess.check_output(words, cwd=tmp_path))["socket_bytes"] > 0
    where = subprocess.check_output(
        [python, "-c", "import beliefgate, agent; print(agent.__file__)"], cwd=tmp_path
    )
    assert Path(where.decode().strip()).is_relative_to(packages)


def test_a_script_with_no_main_guard_runs_beside_the_users_own_agent_py(tmp_path):
    shadow(tmp_path)
    (tmp_path / "mine.py").write_text("import beliefgate\nprint(beliefgate.run({'steps': 20}).steps)")
    assert subprocess.check_output([sys.executable, "mine.py"], cwd=tmp_path, text=True) == "20\n"
