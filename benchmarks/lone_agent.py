"""What one agent costs its machine at 100×100, on the wall clock, beside a Python that only imports its libraries.

Run with `python benchmarks/lone_agent.py`, on Linux. It takes about three minutes. The agent runs from a copy of
the product that it cannot write to, and keeps a journal.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import psutil
from measuring import COMMAND, MIB

import beliefgate
from beliefgate.by_hand import Volunteers
from beliefgate.process_team import Venue
from broker.keys import keep_keys, key_path
from deploy.wheels import product_wheel

JOINS = 5
LONG_STEPS = 100_000
LIBRARIES = (
    "import msgpack, numba, numpy, pydantic, structlog, typer, uvloop, zmq; print(flush=True); input()"
)
# Permission bits do not bind root, so the copy is mounted read-only, where only the agent sees it.
MOUNT = 'mount --bind -o ro "$0" "$0"; cd "$0"; test ! -w agent; exec "$@"'
READ_ONLY = ["unshare", "--map-root-user", "--mount", "sh", "-ec", MOUNT]


@contextlib.contextmanager
def mission(
    folder: Path, steps: int, step_seconds: float
) -> Iterator[tuple[beliefgate.Session, psutil.Process, float]]:
    """Yields the session, the agent's process, and the seconds from its launch to the start of the mission."""
    launched: list[tuple[psutil.Popen, float]] = []

    def launch(ports: tuple[int, int]) -> None:
        command = [*READ_ONLY, folder / "install", *COMMAND, "agent", "--id=0"]
        command += [
            f"--broker=127.0.0.1:{ports[0]}",
            f"--key={key_path(folder, 0)}",
            f"--journal={folder}/journal",
        ]
        environment = os.environ | {"NUMBA_CACHE_DIR": str(folder / "cache"), "BELIEFGATE_LOG": "warning"}
        launched.append((psutil.Popen(command, env=environment), time.monotonic()))

    venue = Venue(
        keyring=keep_keys(folder, 1, curve=True), crew=Volunteers(), join_seconds=600, on_listening=launch
    )
    scenario = {"agents": 1, "steps": steps, "step_seconds": step_seconds}
    try:
        with beliefgate.Session(scenario, realtime=True, venue=venue) as session:
            agent, launched_at = launched[0]
            yield session, agent, time.monotonic() - launched_at
            assert session.finish().paths.min() >= 0, "the agent missed a step"
    finally:
        for agent, _ in launched:
            agent.kill()
            agent.wait()


def cpu_seconds(process: psutil.Process) -> float:
    return sum(process.cpu_times()[:2])


def baseline() -> tuple[float, float]:
    began_at = time.monotonic()
    with psutil.Popen(
        [sys.executable, "-c", LIBRARIES], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as python:
        python.stdout.readline()
        figures = time.monotonic() - began_at, python.memory_info().rss / MIB
        python.communicate(b"\n")
    return figures


def measure(folder: Path) -> None:
    zipfile.ZipFile(io.BytesIO(product_wheel())).extractall(folder / "install")
    subprocess.run([sys.executable, "-m", "compileall", "-q", folder / "install"], check=True)
    with mission(folder, 2, 0.1) as (_, agent, seconds):
        print(
            f"cold cache: joins in {seconds:.1f} s, {agent.memory_info().rss / MIB:.0f} MiB resident",
            flush=True,
        )
    joins, imports = [], []
    for _ in range(JOINS):
        imports.append(baseline())
        with mission(folder, 2, 0.1) as (_, agent, seconds):
            joins.append((seconds, cpu_seconds(agent)))
    seconds, cpu = map(median, zip(*joins, strict=True))
    print(f"warm cache: joins in {seconds:.2f} s, with {cpu:.2f} s of CPU (medians of {JOINS})")
    print(
        "importing its libraries alone: {:.2f} s, {:.0f} MiB".format(*map(median, zip(*imports, strict=True)))
    )
    with mission(folder, 40, 1.0) as (session, agent, _):
        began_at, before = time.monotonic(), cpu_seconds(agent)
        session.advance_to(39)
        share = (cpu_seconds(agent) - before) / (time.monotonic() - began_at)
        print(
            f"at a step a second: {share:.2%} of a core, {agent.memory_info().rss / MIB:.1f} MiB", flush=True
        )
    with mission(folder, LONG_STEPS + 2000, 0.001) as (session, agent, _):
        for step in (1000, LONG_STEPS // 2, LONG_STEPS + 1000):
            session.advance_to(step)
            print(f"after {step:,} steps: {agent.memory_info().rss / MIB:.1f} MiB", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch))
