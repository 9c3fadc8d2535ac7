"""The attendant lasts as long as one ssh session. It grants the launcher's wishes and tells it the news."""

import contextlib
import json
import os
import select
import signal
import time
from typing import Any

from deploy.on_host.berth import Berth
from deploy.on_host.wishes import BEAT_SECONDS, FINISHED, KILLED, LAUNCHER_GONE, PAUSED

_FORSAKEN_SECONDS = 60.0
_LEAVING_SECONDS = 1.0  # for an agent that was told that the mission is over
_POLL_SECONDS = 0.2
_LOG_BATCH_BYTES = 1 << 16


def _tell(*news: object) -> None:
    with contextlib.suppress(BrokenPipeError):  # the session is over
        os.write(1, json.dumps(news).encode() + b"\n")


class Attendant:
    def __init__(self, berth: Berth, log_offset: int) -> None:
        self._berth, self._log_offset = berth, log_offset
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
            berth.await_end(_LEAVING_SECONDS)
            berth.finish()
            return
        new_life = wish["life"] != granted["life"]
        if state == KILLED or new_life:
            berth.kill()
        if state != KILLED and new_life:
            berth.start(wish)
        if state == PAUSED:
            berth.signal(signal.SIGSTOP)
        elif not new_life:
            berth.signal(signal.SIGCONT)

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
            if select.select([0], [], [], _POLL_SECONDS)[0]:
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
