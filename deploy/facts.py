"""What a host has, and what it lacks to run an agent."""

import re
from dataclasses import dataclass

from deploy.ssh import HostError, Remote
from deploy.wheels import Target, product_stamp

_MACHINES = ("aarch64", "x86_64")
_LEAST_PYTHON, _LEAST_GLIBC = (3, 11), (2, 28)
_LEAST_MEMORY_MIB = 400  # compiling the kernels takes the most
_INSTALL_DISK_MIB, _RUN_DISK_MIB = 700, 50

_PROBE = """
set +e; exec 2>/dev/null
near=$folder; while [ ! -e "$near" ]; do near=$(dirname "$near"); done
echo "system=$(uname -s)"
echo "machine=$(uname -m)"
echo "bits=$(getconf LONG_BIT)"
echo "glibc=$(getconf GNU_LIBC_VERSION)"
echo "python=$("$1" -I -c 'import sys, venv; print(*sys.version_info[:2])')"
echo "memory_kib=$(grep MemTotal /proc/meminfo)"
echo "disk_kib=$(df -Pk "$near" | { read -r _; read -r _ _ _ free _; echo "$free"; })"
echo "writable=$([ -d "$near" ] && [ -w "$near" ] && echo yes)"
echo "foreign=$([ ! -e "$folder/install.lock" ] && ls -A "$folder" | head -n 1)"
echo "user=$(id -un)"
echo "launcher=${SSH_CONNECTION%% *}"
echo "path=$(cd "$folder" && pwd)"
echo "libraries=$(cat "$folder/libraries.stamp")"
echo "product=$(cat "$folder/product.stamp")"
"""


def _numbers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", text)))


@dataclass(frozen=True)
class Facts:
    """As the host printed them. One that it could not find out is empty."""

    system: str
    machine: str
    bits: str  # of the programs: a Pi often runs a 32-bit OS on a 64-bit kernel
    glibc: str
    python: str
    memory_kib: str
    disk_kib: str
    writable: str
    foreign: str  # a file in a folder that no install has made
    user: str
    launcher: str  # the address that ssh came from
    path: str
    libraries: str
    product: str

    @property
    def target(self) -> Target:
        return Target(self.machine, _numbers(self.python), _numbers(self.glibc)[:2])

    @property
    def memory_mib(self) -> int:
        return sum(_numbers(self.memory_kib)) >> 10

    @property
    def disk_mib(self) -> int:
        return sum(_numbers(self.disk_kib)) >> 10

    def lacks(self) -> list[str]:
        _, python, glibc = self.target
        disk_mib = _RUN_DISK_MIB if self.libraries else _INSTALL_DISK_MIB
        needs = {
            f"Linux (it runs {self.system})": self.system == "Linux",
            f"a 64-bit OS on ARM or x86 (it has {self.bits} bits on {self.machine})": (
                self.bits == "64" and self.machine in _MACHINES
            ),
            f"glibc 2.{_LEAST_GLIBC[1]} or newer (it has {self.glibc or 'none'})": glibc >= _LEAST_GLIBC,
            f"Python 3.{_LEAST_PYTHON[1]} or newer (it has {self.python.replace(' ', '.') or 'none'})": (
                python >= _LEAST_PYTHON
            ),
            f"{_LEAST_MEMORY_MIB} MiB of memory (it has {self.memory_mib})": (
                self.memory_mib >= _LEAST_MEMORY_MIB
            ),
            f"{disk_mib} MiB of free disk (it has {self.disk_mib})": self.disk_mib >= disk_mib,
            f"a folder that {self.user} may write to": bool(self.writable),
            f"a folder of its own (this one holds {self.foreign})": not self.foreign,
        }
        return [need for need, met in needs.items() if not met]

    def installation(self) -> str:
        if not self.product:
            return "beliefgate is not installed"
        if self.product == product_stamp():
            return f"beliefgate {self.product.split()[0]} is installed"
        return f"it has beliefgate {self.product}, and this machine has {product_stamp()}"

    def __str__(self) -> str:
        return f"{self.target}, {self.memory_mib:,} MiB of memory, {self.disk_mib:,} MiB of disk free"


async def probe(remote: Remote) -> Facts:
    """The facts of a host that lacks nothing."""
    lines = (await remote.run(_PROBE, remote.host.python)).splitlines()
    printed = {name: value for name, _, value in (line.partition("=") for line in lines)}
    facts = Facts(**{name: printed.get(name, "") for name in Facts.__annotations__})
    if lacks := facts.lacks():
        raise HostError(f"lacks {'; '.join(lacks)}")
    return facts


async def probe_installed(remote: Remote) -> Facts:
    """The facts of a host that has this very version."""
    facts = await probe(remote)
    if facts.product != product_stamp():
        raise HostError(f"{facts.installation()}: run `beliefgate deploy install`")
    return facts
