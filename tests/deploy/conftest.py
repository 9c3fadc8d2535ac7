"""The test bed: a launcher and three hosts on a bridge, each in namespaces of its own, the hosts with a real sshd.

Nothing in it can reach the machine's network. A host has its own /home, users and process ids, and all that runs
in it ends when this process does, however that is.
"""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import beliefgate
from agent.search.belief import resum
from agent.warm_up import warm_up
from deploy.wheels import fetch_libraries
from scripts.aarch64_team import target_of

HOSTS = 3
LAUNCHER = "10.77.0.1"
UID = 54321
TOOLS = ("unshare", "nsenter", "ip", "ssh", "ssh-keygen", "/usr/sbin/sshd", "/usr/bin/python3", "tcpdump")

UNSEEDED_KERNELS = "agent.search.fusion-*"  # left for `install` to compile

# No systemd runs in a host. `sudo` and `systemctl` let `deploy enable` be seen at work.
MOCKS = {
    "sudo": 'shift; exec "$@"',
    "systemctl": '[ "$1" != is-active ] || exec echo inactive; echo "$*" >>/home/pi/systemctl.log',
}
BOOT = f"""
cd "$0"
mount -t tmpfs -o mode=755 home /home; cp authorized_keys /home; install -d -o {UID} -g {UID} /home/pi
mount --bind passwd /etc/passwd; mount --bind bin /usr/local/bin
mount --bind units /etc/systemd/system
mount -t tmpfs run /run; mkdir /run/sshd
/usr/sbin/sshd -f "$0/sshd_config" -E "$0/sshd.log"
"""


def keygen(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


class Machine:
    """Namespaces that last until the standard input of their first process ends."""

    def __init__(self, stack, namespaces, boot, folder):
        script = f"ip link set lo up\n{boot}\necho up; read -r _"
        command = ["unshare", "--net", *namespaces, "bash", "-ec", script, folder]
        self.first = stack.enter_context(
            subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        )
        assert self.first.stdout.readline() == b"up\n"
        self.net = Path(f"/proc/{self.first.pid}/ns/net").readlink()
        self.enter = ["nsenter", f"--net=/proc/{self.first.pid}/ns/net"]
        self.residents = self.processes()

    def ip(self, *lines):
        subprocess.run([*self.enter, "ip", "-batch", "-"], input="\n".join(lines), text=True, check=True)

    def processes(self):
        found = {}
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (process / "ns/net").readlink() == self.net:
                    found[int(process.name)] = (process / "cmdline").read_text().replace("\0", " ")
        return found

    def visitors(self):
        return {pid: command for pid, command in self.processes().items() if pid not in self.residents}


class Bed:
    address, unseeded_kernels = LAUNCHER, UNSEEDED_KERNELS

    def __init__(self, stack, root):
        self.root, self.children = root, []
        self.launcher = Machine(stack, [], "", root)
        self.launcher.ip("link add lan type bridge", f"addr add {LAUNCHER}/24 dev lan", "link set lan up")
        stack.callback(self.end_children)
        login = keygen(root / "id")
        (root / "ssh_config").write_text(
            "".join(f"Host pi{n}\n  HostName 10.77.0.{10 + n}\n" for n in range(HOSTS))
            + f"Host *\n  User pi\n  IdentityFile {root}/id\n  IdentitiesOnly yes\n  IdentityAgent none\n"
            + f"  UserKnownHostsFile {root}/known_hosts\n  GlobalKnownHostsFile /dev/null\n"
            + "  KexAlgorithms curve25519-sha256\n"  # the default takes ten times as long
        )
        self.hosts = [self._add_host(stack, n, login) for n in range(HOSTS)]
        self.write_inventory("hosts.toml", [f"pi{n}" for n in range(HOSTS)])
        self.write_inventory("first.toml", ["pi0"])

    def _add_host(self, stack, n, login):
        folder = self.root / f"pi{n}"
        for part in ("bin", "units"):
            (folder / part).mkdir(parents=True)
        os.chown(folder / "units", UID, UID)
        (folder / "authorized_keys").write_text(login)
        users = (
            "root:*:0:0::/:/bin/sh",
            "sshd:*:54320:65534::/run/sshd:/bin/false",
            f"pi:*:{UID}:{UID}::/home/pi:/bin/sh",
        )
        (folder / "passwd").write_text("\n".join([*users, ""]))
        for name, script in MOCKS.items():
            (folder / "bin" / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / "bin" / name).chmod(0o755)
        with (self.root / "known_hosts").open("a") as known:
            known.write(f"10.77.0.{10 + n} {keygen(folder / 'host_key')}")
        (folder / "sshd_config").write_text(
            f"HostKey {folder}/host_key\nAuthorizedKeysFile /home/authorized_keys\nPidFile none\n"
            "PasswordAuthentication no\nKbdInteractiveAuthentication no\n"
        )
        host = Machine(stack, ["--mount", "--pid", "--kill-child", "--mount-proc"], BOOT, folder)
        self.launcher.ip(
            f"link add to{n} type veth peer name eth0 netns {host.first.pid}", f"link set to{n} master lan up"
        )
        host.ip(f"addr add 10.77.0.{10 + n}/24 dev eth0", "link set eth0 up")
        return host

    def write_inventory(self, name, hosts):
        (self.root / name).write_text(f'hosts = {json.dumps(hosts)}\nssh_config = "ssh_config"')

    def home(self, n):
        """It is in memory, and goes with its host."""
        return Path(f"/proc/{self.hosts[n].first.pid}/root/home/pi")

    def folder(self, n):
        return self.home(n) / ".local/share/beliefgate"

    @contextlib.contextmanager
    def cut(self, n):
        """Packets vanish, and neither end is told."""
        self.launcher.ip(f"link set to{n} nomaster")
        try:
            yield
        finally:
            self.launcher.ip(f"link set to{n} master lan")

    def spawn(self, *command, machine=None):
        """Its standard error goes to the file `log`, to be read while it runs."""
        log = self.root / f"{len(self.children)}.log"
        with log.open("w") as errors:
            child = subprocess.Popen(
                [*(machine or self.launcher).enter, *map(str, command)],
                cwd=self.root,
                env=os.environ | {"XDG_STATE_HOME": str(self.root / "state")},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        child.log = log
        self.children.append(child)
        return child

    def start(self, *arguments, python=sys.executable, machine=None):
        return self.spawn(python, "-m", "beliefgate", *arguments, machine=machine)

    def finish(self, child, status=0):
        """Returns its standard output and standard error."""
        output = child.communicate(timeout=600)[0]
        assert child.returncode == status, output + child.log.read_text()
        return output, child.log.read_text()

    def deploy(self, verb, *arguments, inventory="hosts.toml", status=0, **options):
        return self.finish(self.start("deploy", verb, inventory, *arguments, **options), status)

    def leftovers(self):
        """Processes, keys and journals that a run has left anywhere."""
        processes = [
            command for machine in (self.launcher, *self.hosts) for command in machine.visitors().values()
        ]
        return processes + [path for n in range(HOSTS) for path in self.folder(n).glob("agents/*/run*")]

    def end_children(self):
        for child in self.children:
            child.kill()
            child.wait()
            child.stdout.close()


def obstacle():
    if missing := [tool for tool in TOOLS if shutil.which(tool) is None]:
        return f"the test bed needs {', '.join(missing)}; .ci/run installs them"
    trial = "ip link add name one type veth peer name two && mount -t tmpfs run /run"
    done = subprocess.run(["unshare", "--net", "--mount", "sh", "-c", trial], capture_output=True, text=True)
    return (
        done.returncode and f"the test bed needs root, with network namespaces allowed: {done.stderr.strip()}"
    )


def seed_kernels(folder):
    """Gives a host most of this machine's compiled kernels, since compiling is most of an install's time."""
    warm_up(beliefgate.load_scenario(None).brief())
    here = Path(resum.stats.cache_path).parent
    unwanted = shutil.ignore_patterns("wheels", "*.tmp.*", UNSEEDED_KERNELS)
    shutil.copytree(here, folder / "cache/beliefgate", ignore=unwanted)
    (folder / "install.lock").touch()


@pytest.fixture(scope="session")
def installed_bed(tmp_path_factory):
    """The first host gets a whole install. The others are copies of it, one of them with an older product."""
    if reason := obstacle():
        pytest.skip(reason)
    fetch_libraries(target_of(["/usr/bin/python3"]))  # out here, since the launcher has no internet
    root = tmp_path_factory.mktemp("bed")
    with contextlib.ExitStack() as stack:
        bed = Bed(stack, root)
        bed.first_check = bed.deploy("check")[0]
        seed_kernels(bed.folder(0))
        subprocess.run(["chown", "-R", f"{UID}:{UID}", f"{bed.home(0)}/"], check=True)
        bed.first_install = bed.deploy("install", inventory="first.toml")[0]
        for n in range(1, HOSTS):
            subprocess.run(["cp", "-a", bed.home(0) / ".local", bed.home(n)], check=True)
        (bed.folder(1) / "product.stamp").write_text("0.0.9 abc\n")
        next(bed.folder(1).glob("venv/lib/*/site-packages/broker/version.py")).write_text('VERSION = "0.0.9"')
        bed.refusal = bed.deploy("run", status=1)[1]
        # This launcher is the copy that was just installed from a wheel, with no checkout behind it.
        bed.second_install = bed.deploy("install", python=bed.folder(0) / "venv/bin/python")[0]
        yield bed


@pytest.fixture
def bed(installed_bed, eventually):
    """After each test, nothing may be left running."""
    yield installed_bed
    try:
        with contextlib.suppress(AssertionError):
            eventually(lambda: not installed_bed.leftovers(), 20)
        assert installed_bed.leftovers() == []
    finally:
        installed_bed.end_children()
