"""The line to one agent's attendant: an ssh session that is dialled again when it breaks."""

import contextlib
import json
import queue
import subprocess
import threading
import time
from typing import Any

from deploy.on_host.wishes import LAUNCHER_GONE, PAUSED, RUNNING
from deploy.ssh import SSH_FAILED, Remote, Report

ON_HOST = 'cd "$folder"; exec venv/bin/python -I -m deploy.on_host "$@"'
_REDIAL_SECONDS = 1.0


class Line(threading.Thread):
    """Keeps one host told of the latest wish, and passes on its news."""

    def __init__(
        self,
        remote: Remote,
        wish: dict[str, Any],
        report: Report,
        deaths: "queue.SimpleQueue[tuple[int, str]]",
    ) -> None:
        super().__init__(daemon=True)
        self.remote, self.wish, self._report, self._deaths = remote, wish, report, deaths
        self._changed = threading.Condition()
        self._granted = self._mourned = self._log_offset = 0
        self._last_words = ""
        self._connected = True
        self._session: tuple[subprocess.Popen[bytes], subprocess.Popen[bytes]] | None = None
        self._closed = threading.Event()

    def ask(self, **changes: object) -> None:
        with self._changed:
            self.wish = self.wish | changes | {"serial": self.wish["serial"] + 1}
            self._send()

    def await_grant(self, until: float) -> bool:
        with self._changed:
            serial: int = self.wish["serial"]
            return self._changed.wait_for(lambda: self._granted >= serial, until - time.monotonic())

    def _send(self) -> None:
        if self._session is not None and (pipe := self._session[0].stdin) is not None:
            with contextlib.suppress(BrokenPipeError):
                pipe.write(json.dumps(self.wish).encode() + b"\n")

    def _dial(self) -> subprocess.Popen[bytes]:
        """Wishes pass through a shell that adds a last word if this process dies, even by SIGKILL.

        Both have sessions of their own, so that Ctrl-C leaves them to clean up.
        """
        pipe = subprocess.PIPE
        relay = ["sh", "-c", f"cat && echo {LAUNCHER_GONE}"]
        herald = subprocess.Popen(relay, bufsize=0, stdin=pipe, stdout=pipe, start_new_session=True)
        command = self.remote.command(ON_HOST, "attend", self.remote.agent, self._log_offset, alive_seconds=2)
        with herald.stdout or contextlib.nullcontext():
            ssh = subprocess.Popen(
                command, stdin=herald.stdout, stdout=pipe, stderr=subprocess.STDOUT, start_new_session=True
            )
        self._session = herald, ssh
        self._send()
        return ssh

    def run(self) -> None:
        while True:
            with self._changed:
                if self._closed.is_set():
                    return
                ssh, said = self._dial(), ""
            with ssh:
                for line in ssh.stdout or ():
                    try:
                        self._take(json.loads(line))
                    except ValueError:
                        said = line.decode(errors="replace").strip() or said
            with self._changed:
                assert self._session is not None
                herald, self._session = self._session[0], None
            herald.kill()  # before its input ends, which would be its cue
            herald.wait()
            if herald.stdin:
                herald.stdin.close()
            if self._closed.is_set():
                return
            if ssh.returncode not in (0, SSH_FAILED):
                self._mourn(self.wish["life"], f"cannot be watched: {said}")
            elif self._connected:
                self._report(self.remote, "ssh was cut; dialling again")
            self._connected = False
            self._closed.wait(_REDIAL_SECONDS)

    def _take(self, news: object) -> None:
        if not self._connected:
            self._connected = True
            self._report(self.remote, "ssh is back")
        with self._changed:
            match news:
                case ["beat"]:
                    self._send()
                case ["granted", int(serial)]:
                    self._granted = serial
                    self._changed.notify_all()
                case ["log", int(offset), str(line)]:
                    self._log_offset, self._last_words = offset, line
                    self._report(self.remote, line)
                case ["ended", int(life), str(how)]:
                    reason = self._last_words.removeprefix("beliefgate: ")
                    self._mourn(life, f"{how}: {reason}" if how.startswith("exited") and reason else how)

    def _mourn(self, life: int, how: str) -> None:
        if self._mourned < life == self.wish["life"] and self.wish["state"] in (RUNNING, PAUSED):
            self._mourned = life
            self._deaths.put((self.remote.agent, f"({self.remote.host.ssh}) {how}"))

    def close(self) -> None:
        with self._changed:
            self._closed.set()
            if self._session is not None:
                self._session[1].terminate()
        self.join()
