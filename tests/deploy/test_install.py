"""The inventory's options, on a host that is a folder here: `ssh` is a stand-in that runs its command in place."""

import json
import os
import subprocess
import sys

import pytest

from beliefgate.fleet import load_inventory
from deploy import install, wheels
from deploy.ssh import on_all

SEES_SYSTEM = "import site, sys; print(bool({*site.getsitepackages([sys.base_prefix])} & {*sys.path}))"


@pytest.fixture
def inventory(tmp_path, monkeypatch):
    (ssh := tmp_path / "bin/ssh").parent.mkdir()
    ssh.write_text(f'#!/bin/sh\nfor last; do :; done; cd "{tmp_path}"; eval "$last"\n')
    ssh.chmod(0o755)
    monkeypatch.setenv("PATH", f"{ssh.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    def write(more):
        text = f'hosts = ["here"]\nfolder = "host"\npython = {json.dumps(sys.executable)}\n{more}'
        (tmp_path / "hosts.toml").write_text(text)
        return tmp_path / "hosts.toml"

    return write


@pytest.fixture
def empty_product(monkeypatch):
    """It has no libraries and no kernels, which take the time. The test bed installs the real one."""
    monkeypatch.setattr(wheels, "_product_files", lambda: {"beliefgate/__main__.py": b""})
    monkeypatch.setattr(wheels, "requirements", list)
    monkeypatch.setattr(install, "product_stamp", lambda: "0 empty")


@pytest.mark.usefixtures("empty_product")
def test_requirements_and_system_packages_come_and_go_with_the_inventory(inventory, tmp_path):
    """It asks the package index, as an install does."""

    def host_after(more):
        on_all(load_inventory(inventory(more)), install.Installer(b"", lambda *_: None).install)
        asking = f"import importlib.util as u; print(bool(u.find_spec('gpiozero'))); {SEES_SYSTEM}"
        return subprocess.check_output([tmp_path / "host/venv/bin/python", "-Ic", asking], text=True).split()

    assert host_after('requirements = ["gpiozero"]\nsystem_packages = true') == ["True", "True"]
    assert list(tmp_path.glob("host/venv/lib/*/site-packages/colorzero")), "what it requires in turn"
    assert host_after("") == ["False", "False"]


def test_the_launcher_needs_a_prior_for_the_inventorys_robots_but_not_their_code(inventory, cli):
    hosts = inventory('platform = "only_on_the_pi:Rover"')
    aimless = cli("deploy", "run", hosts)
    assert (aimless.returncode, "world.last_seen" in aimless.stderr) == (2, True)
    aimed = cli("deploy", "run", hosts, "--set=world.last_seen=[5, 5]")
    assert (aimed.returncode, "beliefgate is not installed" in aimed.stderr) == (1, True)
