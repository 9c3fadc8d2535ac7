"""The first of these asks the package index, as an install does."""

import re

import pytest

from deploy import wheels
from deploy.ssh import HostError

BOOKWORM_PI = wheels.Target("aarch64", (3, 11), (2, 36))


def test_every_runtime_library_has_an_aarch64_wheel():
    names = [wheel.name for wheel in wheels.fetch_libraries(BOOKWORM_PI).iterdir()]
    required = {re.split(r"[^\w-]", line)[0].replace("-", "_") for line in wheels.requirements()}
    assert {"numba", "pyzmq", "uvloop"} <= required <= {name.partition("-")[0] for name in names}
    assert [name for name in names if not name.endswith(("aarch64.whl", "none-any.whl"))] == []


def test_a_library_with_no_wheel_is_named_and_nothing_is_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    with pytest.raises(
        HostError, match=r"cannot fetch wheels for aarch64, Python 3.11.*No matching distribution"
    ):
        wheels.fetch_libraries(BOOKWORM_PI)
    assert list((tmp_path / "beliefgate/wheels").iterdir()) == []
