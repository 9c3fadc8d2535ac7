"""The inventory: the hosts of a team. A host's place in the list is its agent's id."""

import re
from pathlib import Path
from typing import Any, Self

from pydantic import Field, field_validator, model_validator

from agent.plugins import is_plugin
from broker.port import DEFAULT_PORT
from netem.inputs import InputError, Settings

MAX_HOSTS = 250
_DESTINATION = re.compile(r"\w[\w.@:/%\[\]-]*")  # ssh would read a leading dash as an option
_FOLDER = re.compile(r"[\w./ +-]+")


class HostSettings(Settings):
    """What each host may set for itself. At the top of the file, these keys apply to all."""

    folder: str = ".local/share/beliefgate"
    python: str = Field("python3", min_length=1)
    platform: str | None = None

    @field_validator("folder")
    @classmethod
    def _check_folder(cls, folder: str) -> str:
        folder = folder.removeprefix("~/")  # ssh starts in the home folder
        if not _FOLDER.fullmatch(folder) or not folder.strip("./") or folder.startswith("-"):
            raise InputError(f"{folder!r} should name a folder of its own, in letters, digits and ./_+-")
        return folder

    @field_validator("platform")
    @classmethod
    def _check_platform(cls, platform: str | None) -> str | None:
        if platform is not None and not is_plugin(platform):
            raise InputError(f"{platform!r} is not of the form module:object")
        return platform


class Host(HostSettings):
    ssh: str

    @field_validator("ssh")
    @classmethod
    def _check_destination(cls, ssh: str) -> str:
        if not _DESTINATION.fullmatch(ssh := ssh.strip()):
            raise InputError(f"{ssh!r} is not of the form [user@]host or ssh://[user@]host[:port]")
        if ":" in ssh and ssh.count(":") == 1 and not ssh.startswith("ssh://"):
            raise InputError(f"write a host with a port as ssh://{ssh}")
        return ssh


class Inventory(HostSettings):
    hosts: tuple[Host, ...] = Field(min_length=1, max_length=MAX_HOSTS)
    broker: str | None = None
    port: int = Field(DEFAULT_PORT, ge=1, le=65534, strict=True)
    ssh_config: Path | None = None
    files: tuple[Path, ...] = ()
    requirements: tuple[str, ...] = ()
    system_packages: bool = Field(False, strict=True)

    @field_validator("broker")
    @classmethod
    def _check_broker(cls, broker: str | None) -> str | None:
        if broker is not None and not re.fullmatch(r"\w[\w.-]*", broker):
            raise InputError(f"{broker!r} is not a host name or IPv4 address; the port goes in `port`")
        return broker

    @model_validator(mode="before")
    @classmethod
    def _hand_down_defaults(cls, data: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(hosts := data.get("hosts"), list):
            return data
        shared = {key: data[key] for key in HostSettings.model_fields if key in data}
        tables = [{"ssh": host} if isinstance(host, str) else host for host in hosts]
        return data | {"hosts": [shared | host if isinstance(host, dict) else host for host in tables]}

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if len({host.platform is None for host in self.hosts}) > 1:
            raise InputError("give every host a platform, or none: robots cannot share a simulated target")
        for requirement in self.requirements:
            if not requirement[:1].isalnum():
                raise InputError(f"requirements: {requirement!r} is not the name of a package")
        return self

    def anchored(self, folder: Path) -> Self:
        """With its paths on this machine taken from `folder`, and checked."""
        config = self.ssh_config and folder / self.ssh_config.expanduser()
        files = tuple(folder / file.expanduser() for file in self.files)
        for path in filter(None, (config, *files)):
            if not path.exists():
                raise InputError(f"the inventory names {path}, which does not exist")
        names: dict[str, Path] = {}
        for file in files:
            if names.setdefault(file.name, file) != file:
                raise InputError(f"files: {names[file.name]} and {file} would have the same name on a host")
        return self.model_copy(update={"ssh_config": config, "files": files})
