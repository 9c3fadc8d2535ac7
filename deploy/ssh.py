"""Runs shell scripts on hosts through the system's `ssh`, with the user's own configuration."""

import asyncio
import contextlib
import io
import shlex
import shutil
import tarfile
import tempfile
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from broker.hub import RunError
from deploy.inventory import Host, Inventory
from netem.inputs import InputError

T = TypeVar("T")
Parcel = Mapping[str, bytes | Path]  # what to send, by its path on the host

SSH_FAILED = 255  # the status of ssh itself, as against the command's
_OPTIONS = (
    "BatchMode=yes",
    "StrictHostKeyChecking=yes",
    "ConnectTimeout=10",
    "ServerAliveCountMax=3",
    "ClearAllForwardings=yes",
    "ForwardAgent=no",
    "RemoteCommand=none",
    "RequestTTY=no",
    "LogLevel=ERROR",
)
_HINTS = {
    "Host key verification failed": "its host key is unknown or has changed: run `ssh {}` and check the key",
    "Permission denied": "it refused the login: run `ssh-copy-id {}`, or add your key to ssh-agent",
}
_MARK = "-- beliefgate --"  # what a login script prints comes before this


class HostError(RunError):
    """Something went wrong on one host, or on the way to it."""


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2].strip()


def _shareable(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if {"__pycache__", ".git"} & set(member.name.split("/")) else member


def _pack(parcel: Parcel, file: io.BufferedRandom) -> None:
    with tarfile.open(fileobj=file, mode="w", dereference=True) as archive:
        for name, content in parcel.items():
            if isinstance(content, Path):
                archive.add(content, name, filter=_shareable)
            else:
                member = tarfile.TarInfo(name)
                member.size, member.mode = len(content), 0o600
                archive.addfile(member, io.BytesIO(content))
    file.seek(0)


@dataclass(frozen=True)
class Remote:
    """One agent's host."""

    agent: int
    host: Host
    inventory: Inventory

    def __str__(self) -> str:
        return f"agent {self.agent} ({self.host.ssh})"

    def command(self, script: str, *arguments: object, alive_seconds: int = 20) -> list[str]:
        """The script finds the host's folder in $folder, and the arguments in $1 and on. They stay text."""
        options = [*_OPTIONS, f"ServerAliveInterval={alive_seconds}"]
        if self.inventory.broker is None:
            options.append("AddressFamily=inet")  # the agent will dial the address that ssh came from
        config = ["-F", str(self.inventory.ssh_config)] if self.inventory.ssh_config else []
        preamble = f"folder=$1; shift; umask 077; echo; echo '{_MARK}'\n"
        remote = shlex.join(
            ["exec", "sh", "-ec", preamble + script, "sh", self.host.folder, *map(str, arguments)]
        )
        return ["ssh", *config, *(f"-o{option}" for option in options), "--", self.host.ssh, remote]

    async def run(self, script: str, *arguments: object, parcel: Parcel | None = None) -> str:
        """Returns what the script prints. It gets the parcel as a tar archive on its standard input."""
        with tempfile.TemporaryFile() as sent:
            if parcel:
                await asyncio.to_thread(_pack, parcel, sent)
            pipe = asyncio.subprocess.PIPE
            command = self.command(script, *arguments)
            ssh = await asyncio.create_subprocess_exec(*command, stdin=sent, stdout=pipe, stderr=pipe)
            try:
                output, errors = (text.decode(errors="replace") for text in await ssh.communicate())
            finally:
                with contextlib.suppress(ProcessLookupError):
                    ssh.kill()
        if ssh.returncode == SSH_FAILED:
            hints = [hint.format(self.host.ssh) for sign, hint in _HINTS.items() if sign in errors]
            raise HostError(hints[0] if hints else f"unreachable: {last_line(errors).removeprefix('ssh: ')}")
        if ssh.returncode:
            raise HostError(last_line(errors) or f"a command there ended with status {ssh.returncode}")
        return output.partition(_MARK + "\n")[2]


Report = Callable[[Remote, str], None]
"""Shows the user a line about a host."""


def remotes_of(inventory: Inventory) -> list[Remote]:
    if shutil.which("ssh") is None:
        raise InputError("deploy needs the ssh command: install OpenSSH's client")
    return [Remote(agent, host, inventory) for agent, host in enumerate(inventory.hosts)]


def on_each(remotes: Iterable[Remote], job: Callable[[Remote], Awaitable[T]]) -> dict[Remote, T | HostError]:
    """Does a job on all hosts at once. One host's failure stops no other."""

    async def attempt(remote: Remote) -> tuple[Remote, T | HostError]:
        try:
            return remote, await job(remote)
        except HostError as error:
            return remote, error

    async def attempt_all() -> dict[Remote, T | HostError]:
        return dict(await asyncio.gather(*map(attempt, remotes)))

    return asyncio.run(attempt_all())


def on_all(remotes: Iterable[Remote], job: Callable[[Remote], Awaitable[T]]) -> dict[Remote, T]:
    """`on_each`, where any failure is an error that names each host that failed."""
    outcomes = on_each(remotes, job)
    if failures := [
        f"{remote}: {error}" for remote, error in outcomes.items() if isinstance(error, HostError)
    ]:
        raise RunError("; ".join(failures))
    return {remote: value for remote, value in outcomes.items() if not isinstance(value, HostError)}
