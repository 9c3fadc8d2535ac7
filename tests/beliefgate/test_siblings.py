"""A user's script beside a module of their own that has the name of one of the product's packages."""

import subprocess
import sys

import pytest


@pytest.fixture
def script(tmp_path):
    def run(text):
        (tmp_path / "agent.py").write_text("class Rover: pass")
        (tmp_path / "mine.py").write_text(text)
        return subprocess.run([sys.executable, "mine.py"], cwd=tmp_path, capture_output=True, text=True)

    return run


@pytest.mark.parametrize(
    "text",
    [
        "import agent, beliefgate",
        "import beliefgate; from agent import Rover",
        "import beliefgate, agent; agent.Rover()",
    ],
)
def test_importing_both_names_the_file_to_rename(script, tmp_path, text):
    last_line = script(text).stderr.splitlines()[-1]
    assert last_line.endswith(f"the module name 'agent', which {tmp_path / 'agent.py'} has too: rename that")


def test_the_products_own_imports_go_on_working(script):
    text = "import beliefgate, agent; from agent import plugins; print(plugins.load('agent:Rover').__name__)"
    assert script(text + "; print(hasattr(agent, '__wrapped__'))").stdout == "Rover\nFalse\n"
