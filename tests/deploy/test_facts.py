import dataclasses

import pytest

from deploy.facts import Facts
from deploy.services import unit_text
from deploy.ssh import HostError

PI = Facts(
    system="Linux",
    machine="aarch64",
    bits="64",
    glibc="glibc 2.36",
    python="3 11",
    memory_kib="MemTotal: 427000 kB",
    disk_kib="9000000",
    writable="yes",
    foreign="",
    user="pi",
    launcher="",
    path="/home/pi/b",
    libraries="",
    product="",
)


@pytest.mark.parametrize(
    ("difference", "lack"),
    [
        ({"bits": "32"}, "a 64-bit OS on ARM or x86 (it has 32 bits on aarch64)"),
        ({"python": "3 9"}, "Python 3.11 or newer (it has 3.9)"),
        ({"glibc": ""}, "glibc 2.28 or newer (it has none)"),
        ({"memory_kib": "MemTotal: 204800 kB"}, "400 MiB of memory (it has 200)"),
        ({"disk_kib": "102400"}, "700 MiB of free disk (it has 100)"),
        ({"foreign": "thesis.tex"}, "a folder of its own (this one holds thesis.tex)"),
    ],
)
def test_each_lack_is_named(difference, lack):
    assert PI.lacks() == []
    assert dataclasses.replace(PI, **difference).lacks() == [lack]


def test_no_unit_runs_as_root():
    with pytest.raises(HostError, match="must not run as root"):
        unit_text(0, dataclasses.replace(PI, user="root"), [])
