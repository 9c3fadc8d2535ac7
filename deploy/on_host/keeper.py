"""The keeper is the agent's parent. It belongs to no ssh session, so the agent outlasts a cut link.

It records how the agent ended, and ends it if no launcher has been heard from for the length of its lease.
"""

import contextlib
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from deploy.on_host.berth import Berth
from deploy.on_host.wishes import BEAT_SECONDS

_MAX_LOG_BYTES = 16 << 20


def keep(berth: Berth, lease_seconds: float, lock: int, arguments: list[str]) -> None:
    """`lock` is the descriptor of the berth's `alive.lock`, held."""
    command = [sys.executable, "-I", "-u", "-m", "beliefgate", "agent", f"--id={berth.agent}"]
    agent = subprocess.Popen(
        [*command, f"--key={berth.key}", f"--journal={berth.journal}", *arguments],
        stdout=sys.stderr,
        cwd=berth.folder / "code",
        env=os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").absolute())},
        pass_fds=[lock],  # so that it can be found and stopped even if its keeper is killed
        start_new_session=True,
    )
    berth.write("pid", agent.pid)
    while agent.poll() is None and berth.pid() is None:  # Linux shows its command line a moment later
        time.sleep(0.001)
    with contextlib.suppress(BrokenPipeError):  # the attendant's session is over
        os.write(1, b"started\n")
    heard, heard_at = None, time.monotonic()
    signals = [signal.SIGTERM, signal.SIGCONT, signal.SIGKILL]  # one a beat, once the lease has run out
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    while agent.poll() is None:
        if (latest := berth.read("heard")) != heard:
            heard, heard_at = latest, time.monotonic()
        if time.monotonic() - heard_at > lease_seconds and signals:
            os.killpg(agent.pid, signals.pop(0))
        if berth.log.stat().st_size > _MAX_LOG_BYTES:
            os.truncate(berth.log, 0)
        signal.sigtimedwait([signal.SIGCHLD], min(BEAT_SECONDS, lease_seconds))
    with contextlib.suppress(ProcessLookupError):
        os.killpg(agent.pid, signal.SIGKILL)  # whatever the user's code started
    if signal.SIGTERM not in signals:
        berth.forget_run()
    berth.write("ended", agent.returncode)
