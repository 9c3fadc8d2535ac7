import subprocess
import sys
from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"


def run_python(folder, *words):
    done = subprocess.run([sys.executable, *words], cwd=folder, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_own_protocol(tmp_path):
    printed = run_python(tmp_path, EXAMPLES / "own_protocol.py")
    assert printed.startswith("every word gets through in the end {'ack': ")
    assert "'loss': " in printed


def test_a_users_tests(tmp_path):
    (tmp_path / "test_mine.py").write_bytes((EXAMPLES / "test_partition.py").read_bytes())
    assert "2 passed" in run_python(tmp_path, "-m", "pytest", "-q")
