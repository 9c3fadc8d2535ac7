"""The wheels that a host needs: this very copy of the product, and its libraries for the host's processor."""

import base64
import contextlib
import functools
import hashlib
import importlib.util
import io
import os
import re
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from broker.version import VERSION
from deploy.ssh import HostError, last_line
from netem.inputs import InputError

PRODUCT_WHEEL = f"beliefgate-{VERSION}-py3-none-any.whl"
_PACKAGES = ("agent", "beliefgate", "broker", "deploy", "netem")
_ROOT = Path(__file__).parent.parent
_OLDEST_GLIBC = 17


class Target(NamedTuple):
    """What decides which wheels run on a host."""

    machine: str
    python: tuple[int, ...]
    glibc: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.machine}, Python {self.python[0]}.{self.python[1]}, glibc 2.{self.glibc[1]}"


def _required_by(name: str) -> list[str]:
    return [line for line in metadata.requires(name) or () if "extra" not in line.partition(";")[2]]


def requirements() -> list[str]:
    if not (required := _required_by("beliefgate")):
        raise InputError("this copy of beliefgate does not say what it requires: install it with pip")
    return required


def _versions_here() -> list[str]:
    """`name==version` for the libraries that this copy runs on, and for theirs."""
    versions, waiting = {}, requirements()
    while waiting:
        name = re.split(r"[^\w.-]", waiting.pop())[0].lower().replace("_", "-")
        if name not in versions:
            with contextlib.suppress(metadata.PackageNotFoundError):  # one for another system
                versions[name] = metadata.version(name)
                waiting += _required_by(name)
    return sorted(f"{name}=={version}" for name, version in versions.items())


@functools.cache
def _product_files() -> dict[str, bytes]:
    paths = sorted(path for package in _PACKAGES for path in (_ROOT / package).rglob("[!.]*"))
    return {
        path.relative_to(_ROOT).as_posix(): path.read_bytes()
        for path in paths
        if path.is_file() and path.parent.name != "__pycache__"
    }


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


@functools.cache
def product_stamp() -> str:
    """The version, and a digest that tells an edited copy from the released one."""
    return f"{VERSION} {_digest(_product_files())}"


def product_wheel() -> bytes:
    """Made from the packages that are running now, so it needs neither a checkout nor a package index."""
    info = f"beliefgate-{VERSION}.dist-info"
    fields = ["Metadata-Version: 2.1", "Name: beliefgate", f"Version: {VERSION}"]
    texts = {
        "METADATA": [*fields, *(f"Requires-Dist: {line}" for line in requirements())],
        "WHEEL": [
            "Wheel-Version: 1.0",
            "Generator: beliefgate",
            "Root-Is-Purelib: true",
            "Tag: py3-none-any",
        ],
        "entry_points.txt": ["[console_scripts]", "beliefgate = beliefgate.cli:main"],
    }
    files = _product_files() | {
        f"{info}/{name}": "\n".join([*text, ""]).encode() for name, text in texts.items()
    }
    record, wheel = [], io.BytesIO()
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
            digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
            record.append(f"{name},sha256={digest},{len(content)}\n")
        archive.writestr(f"{info}/RECORD", "".join([*record, f"{info}/RECORD,,\n"]))
    return wheel.getvalue()


def libraries_stamp(target: Target, extras: Sequence[str]) -> str:
    return _digest((tuple(target), _versions_here(), sorted(extras)))


def _download(target: Target, wanted: list[str], folder: str) -> str | None:
    """Returns pip's complaint, if it has one."""
    tags = [f"manylinux_2_{minor}" for minor in range(target.glibc[1], _OLDEST_GLIBC - 1, -1)]
    tags.append("manylinux2014")
    options = [f"--platform={tag}_{target.machine}" for tag in tags]
    options += ["--only-binary=:all:", "--python-version={}.{}".format(*target.python), "--implementation=cp"]
    pip = [sys.executable, "-P", "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    done = subprocess.run([*pip, *options, "--dest", folder, *wanted], capture_output=True, text=True)
    if done.returncode == 0:
        return None
    return last_line(done.stderr) or f"status {done.returncode}"


def fetch_libraries(target: Target, extras: Sequence[str] = ()) -> Path:
    """A folder of wheels, pip's own among them. It is kept, so that a later install needs no internet here either.

    They are the versions in use here, unless those do not exist for the host.
    """
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "beliefgate" / "wheels"
    folder = cache / f"{target.machine}-{libraries_stamp(target, extras)}"
    if folder.is_dir():
        return folder
    if importlib.util.find_spec("pip") is None:
        raise InputError("fetching wheels needs pip in this environment: run `python -m ensurepip`")
    cache.mkdir(parents=True, exist_ok=True)
    for wanted in (_versions_here(), requirements()):
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            draft = Path(scratch) / "wheels"
            if (complaint := _download(target, [*wanted, *extras, "pip"], str(draft))) is None:
                if not folder.is_dir():
                    draft.rename(folder)
                return folder
    raise HostError(f"cannot fetch wheels for {target}: {complaint}")
