"""An agent's place on its host."""

import contextlib
import fcntl
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from deploy.child import ending

_GRACE_SECONDS = 8.0  # for a platform to stop its motors


class Berth:
    """One agent's files, and through them its process. The keeper holds `alive.lock` while the agent lives."""

    def __init__(self, agent: str) -> None:
        self.agent, self.folder = agent, Path("agents", agent).absolute()
        self.log, self.key, self.journal = (self.folder / name for name in ("log", "run.key", "run-journal"))
        (self.folder / "code").mkdir(parents=True, exist_ok=True)

    def read(self, name: str) -> Any:
        try:
            return json.loads((self.folder / name).read_bytes())
        except (FileNotFoundError, ValueError):  # a power cut can leave it empty
            return None

    def write(self, name: str, value: object) -> None:
        draft = self.folder / f"{name}.{os.getpid()}"
        draft.write_text(json.dumps(value))
        draft.replace(self.folder / name)

    @contextlib.contextmanager
    def locked(self, name: str, how: int = fcntl.LOCK_EX) -> Iterator[int]:
        with (self.folder / f"{name}.lock").open("a") as file:
            fcntl.flock(file, how)
            yield file.fileno()

    def is_alive(self) -> bool:
        try:
            with self.locked("alive", fcntl.LOCK_SH | fcntl.LOCK_NB):
                return False
        except BlockingIOError:
            return True

    def pid(self) -> int | None:
        """Of the agent that a keeper started, if it lives. After a power cut the id on disk is someone else's."""
        pid = self.read("pid")
        try:
            return int(pid) if bytes(self.key) in Path(f"/proc/{pid}/cmdline").read_bytes() else None
        except OSError:
            return None

    def signal(self, number: int) -> None:
        if pid := self.pid():
            with contextlib.suppress(ProcessLookupError):
                os.killpg(pid, number)

    def await_end(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while self.is_alive() and time.monotonic() < until:
            time.sleep(0.02)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.await_end(_GRACE_SECONDS)

    def finish(self) -> None:
        """Ends the agent, politely at first, and removes what only its run needed."""
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)
        self.await_end(_GRACE_SECONDS)
        self.kill()
        self.forget_run()

    def forget_run(self) -> None:
        self.key.unlink(missing_ok=True)
        shutil.rmtree(self.journal, ignore_errors=True)

    def start(self, wish: dict[str, Any]) -> None:
        """Starts a keeper, which starts the agent."""
        self.key.unlink(missing_ok=True)
        self.key.touch(mode=0o600)
        self.key.write_text(wish["key"])
        self.write("ended", None)
        command = [sys.executable, "-I", "-m", "deploy.on_host", "keep", self.agent]
        with self.locked("alive") as lock, self.log.open("ab") as log:
            keeper = subprocess.Popen(
                [*command, str(wish["lease_seconds"]), str(lock), *wish["arguments"]],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=[lock],
                start_new_session=True,
            )
        assert keeper.stdout is not None
        with keeper.stdout:
            keeper.stdout.readline()  # the agent's process id is on disk

    def ending(self) -> str:
        """How the agent ended, if it is not alive."""
        status = self.read("ended")
        return "ended when its host went down" if status is None else ending(status)
