"""What runs on a host, in the install's folder, to start, watch and stop its agent. Standard library only.

A *keeper* is the agent's parent. It belongs to no ssh session, so the agent outlasts a cut link. It records how
the agent ended, and ends it if no launcher has been heard from for the length of its lease.

An *attendant* lasts as long as one ssh session. It reads the launcher's wishes and writes news, a JSON line each.
A wish is the whole state that the launcher wants, with a serial number. So it can be sent again after a break,
and one that a broken session delivers late is ignored.
"""

import contextlib
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

RUNNING, PAUSED, KILLED, FINISHED = "running", "paused", "killed", "finished"
LAUNCHER_GONE = "gone"  # a line in place of a wish
BEAT_SECONDS = 5.0
_FORSAKEN_SECONDS = 60.0
_GRACE_SECONDS = 8.0  # for a platform to stop its motors
_MAX_LOG_BYTES = 16 << 20
_LOG_BATCH_BYTES = 1 << 16


def _tell(*news: object) -> None:
    with contextlib.suppress(BrokenPipeError):  # the session is over
        os.write(1, json.dumps(news).encode() + b"\n")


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
        self.await_end(1)  # one that was told that the mission is over is leaving by itself
        self.signal(signal.SIGTERM)
        self.signal(signal.SIGCONT)
        self.await_end(_GRACE_SECONDS)
        self.kill()
        self.forget_run()

    def forget_run(self) -> None:
        self.key.unlink(missing_ok=True)
        shutil.rmtree(self.journal, ignore_errors=True)

    def start(self, wish: dict[str, Any]) -> None:
        self.key.unlink(missing_ok=True)
        self.key.touch(mode=0o600)
        self.key.write_text(wish["key"])
        self.write("ended", None)
        command = [
            sys.executable,
            "-I",
            "-m",
            "deploy.on_host",
            "keep",
            self.agent,
            str(wish["lease_seconds"]),
        ]
        with self.locked("alive") as lock, self.log.open("ab") as log:
            keeper = subprocess.Popen(
                [*command, str(lock), *wish["arguments"]],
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
        if (status := self.read("ended")) is None:
            return "ended when its host went down"
        return (
            f"was killed by {signal.Signals(-status).name}" if status < 0 else f"exited with status {status}"
        )


def keep(berth: Berth, lease_seconds: str, lock: str, *arguments: str) -> None:
    command = [sys.executable, "-I", "-u", "-m", "beliefgate", "agent", f"--id={berth.agent}"]
    agent = subprocess.Popen(
        [*command, f"--key={berth.key}", f"--journal={berth.journal}", *arguments],
        stdout=sys.stderr,
        cwd=berth.folder / "code",
        env=os.environ | {"NUMBA_CACHE_DIR": str(Path("cache").absolute())},
        pass_fds=[int(lock)],  # so that it can be found and stopped even if its keeper is killed
        start_new_session=True,
    )
    berth.write("pid", agent.pid)
    _tell("started")
    heard, heard_at, signals = None, time.monotonic(), [signal.SIGTERM, signal.SIGCONT, signal.SIGKILL]
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
    while agent.poll() is None:
        if heard != (heard := berth.read("heard")):
            heard_at = time.monotonic()
        if time.monotonic() - heard_at > float(lease_seconds) and signals:
            os.killpg(agent.pid, signals.pop(0))
        if berth.log.stat().st_size > _MAX_LOG_BYTES:
            os.truncate(berth.log, 0)
        signal.sigtimedwait([signal.SIGCHLD], min(BEAT_SECONDS, float(lease_seconds)))
    with contextlib.suppress(ProcessLookupError):
        os.killpg(agent.pid, signal.SIGKILL)  # whatever the user's code started
    if signal.SIGTERM not in signals:
        berth.forget_run()
    berth.write("ended", agent.returncode)


class Attendant:
    def __init__(self, berth: Berth, log_offset: str) -> None:
        self._berth, self._log_offset = berth, int(log_offset)
        self._wish: dict[str, Any] | None = None
        self._mourned = 0  # the latest life whose end has been told

    def _grant(self, wish: dict[str, Any]) -> None:
        berth, state = self._berth, wish["state"]
        granted = berth.read("granted") or {"run": None}
        if granted["run"] != wish["run"]:
            if state == FINISHED:
                return
            if berth.is_alive():
                _tell("ended", wish["life"], "is already running there: run `beliefgate deploy stop`")
                return
            berth.forget_run()
            berth.log.write_bytes(b"")
            granted = {"life": 0, "serial": 0}
        self._wish = wish
        berth.write("heard", time.monotonic())
        if wish["serial"] <= granted["serial"]:
            return
        berth.write("granted", {name: wish[name] for name in ("run", "life", "serial")})
        if state == FINISHED:
            berth.finish()
            return
        if state == KILLED or wish["life"] != granted["life"]:
            berth.kill()
        if state != KILLED and wish["life"] != granted["life"]:
            berth.start(wish)
        if state == PAUSED or wish["life"] == granted["life"]:
            berth.signal(signal.SIGSTOP if state == PAUSED else signal.SIGCONT)

    def _report(self, wish: dict[str, Any]) -> None:
        berth = self._berth
        alive = berth.is_alive()
        with berth.log.open("rb") as log:
            if log.seek(0, os.SEEK_END) < self._log_offset:
                self._log_offset = 0
            log.seek(self._log_offset)
            while (line := log.readline(_LOG_BATCH_BYTES)).endswith(b"\n") or len(line) == _LOG_BATCH_BYTES:
                self._log_offset = log.tell()
                _tell("log", self._log_offset, line.decode(errors="replace").rstrip())
        if not alive and wish["life"] != self._mourned:
            self._mourned = wish["life"]
            _tell("ended", wish["life"], berth.ending())

    def _take(self, line: bytes) -> None:
        if line.strip() != LAUNCHER_GONE.encode():
            wish = json.loads(line)
        elif self._wish is not None:
            wish = self._wish | {"state": FINISHED, "serial": self._wish["serial"] + 1}
        else:
            return
        with self._berth.locked("change"):
            self._grant(wish)
        if self._wish is not None:
            self._report(self._wish)
        _tell("granted", wish["serial"])

    def attend(self) -> None:
        unread, heard_at, beat_at = b"", time.monotonic(), time.monotonic()
        while time.monotonic() - heard_at < _FORSAKEN_SECONDS:
            if select.select([0], [], [], 0.2)[0]:
                if not (data := os.read(0, 1 << 16)):
                    return
                *lines, unread = (unread + data).split(b"\n")
                for line in lines:
                    self._take(line)
                heard_at = time.monotonic()
            if self._wish is not None:
                self._report(self._wish)
            if time.monotonic() - beat_at > BEAT_SECONDS:
                beat_at = time.monotonic()
                _tell("beat")


def status(berth: Berth) -> None:
    if pid := berth.pid():
        fields = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
        state = PAUSED if "stopped" in fields["State"] else RUNNING
        print(f"{state}, process {pid}, {int(fields.get('VmRSS', '0').split()[0]) >> 10} MiB resident")
    elif berth.is_alive():
        print("running under systemd")
    else:
        print(f"not running; it last {berth.ending()}" if berth.read("granted") else "not running")


def stop(berth: Berth) -> None:
    with berth.locked("change"):
        was_alive = berth.is_alive()
        berth.finish()
    if berth.is_alive():
        sys.exit("it is still running")
    print("stopped" if was_alive else "not running")


def attend(berth: Berth, log_offset: str) -> None:
    Attendant(berth, log_offset).attend()


if __name__ == "__main__":
    _, verb, agent, *rest = sys.argv
    verbs: dict[str, Any] = {"attend": attend, "keep": keep, "status": status, "stop": stop}
    verbs[verb](Berth(agent), *rest)
