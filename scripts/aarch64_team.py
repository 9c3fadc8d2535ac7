"""Runs a team with one aarch64 agent, under qemu-user and Debian's arm64 Python, and two native ones.

Run with `python scripts/aarch64_team.py` on Debian 12 or newer, after `apt-get install qemu-user-static`. It needs
no root and installs nothing: packages and wheels are unpacked in a scratch folder, which `--folder` keeps.
"""

import argparse
import contextlib
import dataclasses
import os
import platform
import signal
import subprocess
import tempfile
import time
import zipfile
from pathlib import Path
from typing import Any

import beliefgate
from beliefgate.chaos import invariants
from beliefgate.process_team import Venue
from broker.keys import Key, Keyring, key_text
from deploy.child import ending
from deploy.local import LocalCrew
from deploy.wheels import PRODUCT_WHEEL, Target, fetch_libraries, product_wheel

EMULATED = 0
PATIENCE_SECONDS = 1800.0
SCENARIO = {"steps": 300, "world.size": 20, "link.mean_gap": 10, "link.netem": "loss 10%"}


def unpack_python(folder: Path) -> Path:
    """Debian's arm64 Python and its libraries, through an apt state of its own. Returns the interpreter."""
    root, state = folder / "root", folder / "apt"
    if not root.exists():
        for part in ("lists/partial", "archives/partial"):
            (state / part).mkdir(parents=True, exist_ok=True)
        (state / "status").touch()
        options = {
            "APT::Architecture": "arm64",
            "APT::Architectures": "arm64",
            "Dir::State": state,
            "Dir::State::status": state / "status",
            "Dir::Cache": state,
        }
        apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in options.items())]
        subprocess.run([*apt, "update"], check=True)
        wanted = ["--download-only", "--no-install-recommends", "python3", "libstdc++6"]
        subprocess.run([*apt, "install", *wanted], check=True)
        for package in (state / "archives").glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
        if not (root / "lib").exists():
            (root / "lib").symlink_to("usr/lib")
    return (root / "usr/bin/python3").resolve()


def target_of(python: list[str]) -> Target:
    asking = (
        "import os, sys; print(os.uname().machine, *sys.version_info[:2], os.confstr('CS_GNU_LIBC_VERSION'))"
    )
    machine, major, minor, _, glibc = subprocess.check_output([*python, "-c", asking], text=True).split()
    return Target(machine, (int(major), int(minor)), tuple(map(int, glibc.split("."))))


def emulated_command(folder: Path) -> list[str]:
    """The command that is `python` on aarch64, with the wheels that `deploy install` would copy."""
    python = unpack_python(folder)
    command = ["qemu-aarch64-static", "-cpu", "cortex-a72", "-L", str(folder / "root"), str(python), "-P"]
    target = target_of(command)
    wheels = sorted(fetch_libraries(target).iterdir())
    print(f"{len(wheels)} wheels resolve for {target}:")
    print(*(f"  {wheel.name}" for wheel in wheels), sep="\n", flush=True)
    (folder / PRODUCT_WHEEL).write_bytes(product_wheel())
    libraries = [] if (folder / "site").exists() else wheels
    for wheel in [*libraries, folder / PRODUCT_WHEEL]:
        zipfile.ZipFile(wheel).extractall(folder / "site")
    return command


@dataclasses.dataclass
class MixedCrew:
    native: LocalCrew
    python: list[str]
    folder: Path
    emulated: subprocess.Popen[bytes] | None = None

    def start_agent(self, agent: int, orders: dict[str, Any]) -> None:
        if agent != EMULATED:
            self.native.start_agent(agent, orders)
            return
        key = self.folder / "agent.key"
        key.touch(mode=0o600)
        key.write_text(key_text(Key(**orders["key"])))
        arguments = ["agent", f"--id={agent}", f"--broker={orders['broker']}", f"--key={key}"]
        places = {"PYTHONPATH": "site", "NUMBA_CACHE_DIR": "cache", "XDG_STATE_HOME": "state"}
        environment = os.environ | {name: str(self.folder / place) for name, place in places.items()}
        self.emulated = subprocess.Popen([*self.python, "-m", "beliefgate", *arguments], env=environment)

    def signal_agent(self, agent: int, number: signal.Signals) -> None:
        raise beliefgate.InputError("a mixed team takes no faults")

    def deaths(self) -> list[tuple[int, str]]:
        status = self.emulated.poll() if self.emulated else None
        return self.native.deaths() + ([] if status is None else [(EMULATED, ending(status))])

    def stop_agents(self) -> None:
        if self.emulated:
            self.emulated.kill()
            self.emulated.wait()


def check_invariants(session: beliefgate.Session) -> None:
    """Those of `beliefgate chaos`. Each raises if it does not hold."""
    invariants.check_beliefs(session)
    invariants.check_merges(session)
    invariants.check_ledger(session, ended=True)
    invariants.check_paths(session)
    merged = any(event[0] == "contact" and event[5] for event in session.history.events[EMULATED])
    invariants.require(merged, "merges", "the aarch64 agent never merged")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keep the arm64 system and its compiled kernels here")
    kept = parser.parse_args().folder
    with contextlib.ExitStack() as stack:
        folder = Path(kept or stack.enter_context(tempfile.TemporaryDirectory())).absolute()
        folder.mkdir(parents=True, exist_ok=True)
        python, local = emulated_command(folder), stack.enter_context(LocalCrew())
        venue = Venue(
            keyring=Keyring(curve=True),
            local=local,
            crew=MixedCrew(local, python, folder),
            join_seconds=PATIENCE_SECONDS,
            patience_seconds=PATIENCE_SECONDS,
        )
        began_at = time.monotonic()
        with beliefgate.Session(SCENARIO, audit=True, venue=venue) as session:
            mixed = session.finish()
            check_invariants(session)
    print(f"The team finished {mixed.steps} steps in {time.monotonic() - began_at:.0f} s.")
    native = beliefgate.run(SCENARIO, in_process=True)
    for name, result in (("with aarch64", mixed), (f"all {platform.machine()}", native)):
        print(f"{name}:", *(f"{key} {result[key]}" for key in ("quality", "merges", "radio_bytes", "digest")))
    gap = max(abs(one - other).max() for one, other in zip(mixed.beliefs, native.beliefs, strict=True))
    print(f"The same paths: {(mixed.paths == native.paths).all()}. Beliefs differ by at most {gap:.1e}.")
    print("All invariants hold.")


if __name__ == "__main__":
    main()
