"""Kernels are compiled once: for each version of their source, wherever it lies."""

import os
import subprocess
import sys

KERNELS = """
import sys
import numpy as np
from agent.jit import kernel

@kernel
def double(number):
    return 2 * number

@kernel
def total(numbers):
    return double(numbers[0]) + double(1) + double(numbers.size)

print(total(np.array([2**30], np.int32)), len(double.signatures), len(total.stats.cache_hits))
print(int("numba.np.linalg" in sys.modules))
"""


def test_a_copy_elsewhere_uses_the_cache_and_a_callee_is_compiled_once(tmp_path):
    def run(folder):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "kernels.py").write_text(KERNELS)
        words = [sys.executable, "-c", "import kernels"]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return list(map(int, subprocess.check_output(words, cwd=tmp_path / folder, env=environment).split()))

    assert run("here") == [2**31 + 4, 1, 0, 1]
    assert run("there") == [2**31 + 4, 0, 1, 0]
