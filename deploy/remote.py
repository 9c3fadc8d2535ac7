"""A crew on other machines: for each agent, an ssh session to its attendant that is dialled again when it breaks."""

import contextlib
import json
import queue
import secrets
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from broker.hub import RunError
from broker.keys import Key, key_text
from deploy.facts import Facts
from deploy.on_host import FINISHED, KILLED, LAUNCHER_GONE, PAUSED, RUNNING
from deploy.ssh import SSH_FAILED, Remote
from netem.inputs import InputError

Report = Callable[[Remote, str], None]

PATIENCE_SECONDS = (
    60.0  # in virtual time, for a link that is down; TCP takes a while to notice that it is back
)
_WALL_PATIENCE_SECONDS = 1.0
_FINISH_SECONDS = 20.0
_REDIAL_SECONDS = 1.0
_FIRST_CONTACT_SECONDS = 30
_STATES = {signal.SIGKILL: KILLED, signal.SIGSTOP: PAUSED, signal.SIGCONT: RUNNING}

ON_HOST = 'cd "$folder"; exec venv/bin/python -I -m deploy.on_host "$@"'


def _is_here(address: str) -> bool:
    with socket.socket() as trial:
        try:
            trial.bind((address, 0))
        except OSError:
            return False
    return True


def broker_address(remote: Remote, facts: Facts) -> str:
    """Where that host's agent dials this machine."""
    if remote.inventory.broker is None and not _is_here(facts.launcher):
        raise InputError(
            f"{remote} sees ssh come from {facts.launcher or 'nowhere'}, which is not this machine: "
            "set `broker` in the inventory to an address of this machine that the hosts can reach"
        )
    return remote.inventory.broker or facts.launcher


def listening_address(dialled: Iterable[str]) -> str:
    """The one address of this machine that all agents dial, or else every address."""
    first, *others = set(dialled)
    return first if not others and first.replace(".", "").isdigit() and _is_here(first) else "0.0.0.0"


def agent_arguments(broker: str, platform: str | None, allowed: Iterable[str]) -> list[str]:
    """For `beliefgate agent`."""
    arguments = [f"--broker={broker}", *(f"--allow={name}" for name in allowed)]
    return [*arguments, f"--platform={platform}"] if platform else arguments


class _Line(threading.Thread):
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
            with herald:
                pass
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


class RemoteCrew:
    """`brokers` says where each host dials this machine. An agent ends `lease_seconds` after it last heard ssh."""

    def __init__(
        self, brokers: Mapping[Remote, str], realtime: bool, lease_seconds: float, report: Report
    ) -> None:
        self._places = {remote.agent: (remote, broker) for remote, broker in brokers.items()}
        self._realtime, self._report = realtime, report
        self._first_wish = {
            "run": secrets.token_hex(8),
            "serial": 0,
            "life": 0,
            "lease_seconds": lease_seconds,
        }
        self._lines: dict[int, _Line] = {}
        self._deaths: queue.SimpleQueue[tuple[int, str]] = queue.SimpleQueue()

    def start_agent(self, agent: int, orders: dict[str, Any]) -> None:
        remote, broker = self._places[agent]
        line = self._lines.setdefault(agent, _Line(remote, self._first_wish, self._report, self._deaths))
        address = f"{broker}:{orders['broker'].rpartition(':')[2]}"
        arguments = agent_arguments(address, remote.host.platform or orders["platform"], orders["allowed"])
        if line.ident is None:  # a later life may well find the broker gone
            arguments.append(f"--wait={_FIRST_CONTACT_SECONDS}")
        key = key_text(Key(**orders["key"]))
        line.ask(life=line.wish["life"] + 1, state=RUNNING, key=key, arguments=arguments)
        if line.ident is None:
            line.start()

    def signal_agent(self, agent: int, number: signal.Signals) -> None:
        """On the wall clock, a signal for a host that is cut off lands when the host is back."""
        line = self._lines[agent]
        line.ask(state=_STATES[number])
        patience = _WALL_PATIENCE_SECONDS if self._realtime else PATIENCE_SECONDS
        if not line.await_grant(time.monotonic() + patience) and not self._realtime:
            raise RunError(f"{line.remote} could not be sent {number.name} within {patience:g} s")

    def deaths(self) -> list[tuple[int, str]]:
        return [self._deaths.get() for _ in range(self._deaths.qsize())]

    def stop_agents(self) -> None:
        lines, self._lines = list(self._lines.values()), {}
        for line in lines:
            line.ask(state=FINISHED)
        until = time.monotonic() + _FINISH_SECONDS
        for line in lines:
            if not line.await_grant(until):
                self._report(
                    line.remote, "out of reach; it will stop by itself, or on `beliefgate deploy stop`"
                )
            line.close()
