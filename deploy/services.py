"""Agents under systemd, and the commands that look after an agent however it was started."""

from collections.abc import Sequence

from deploy.facts import Facts
from deploy.line import ON_HOST
from deploy.ssh import HostError, Remote

# The lock is the one that a keeper holds, so two agents never drive one robot. Devices stay open to the platform.
_UNIT = """\
[Unit]
Description=beliefgate agent {agent}
After=network.target
StartLimitIntervalSec=0

[Service]
User={user}
WorkingDirectory={berth}/code
Environment="NUMBA_CACHE_DIR={path}/cache"
ExecStart=flock --no-fork "{berth}/alive.lock" "{path}/venv/bin/python" -I -u -m beliefgate agent \\
    --id={agent} "--key={berth}/service.key" "--journal={berth}/service-journal" \\
    {arguments}
Restart=always
RestartSec=5
SuccessExitStatus=130
TimeoutStopSec=15
UMask=0077
NoNewPrivileges=yes
CapabilityBoundingSet=
PrivateTmp=yes
ProtectSystem=strict
ProtectHome=read-only
ReadWritePaths="{berth}" "{path}/cache"

[Install]
WantedBy=multi-user.target
"""

_NAMES = "unit=beliefgate-agent-$2.service; file=/etc/systemd/system/$unit\n"
_IF_INSTALLED = """[ -e "$folder/product.stamp" ] || { echo 'beliefgate is not installed'; exit; }\n"""

_ENABLE = """
cd "$folder"; mkdir -p "agents/$2/code" cache; cd "agents/$2"; tar -xmf -
sudo -n install -m 644 unit "$file"; rm unit
sudo -n systemctl daemon-reload
sudo -n systemctl enable --quiet "$unit"
sudo -n systemctl restart "$unit"
"""
_DISABLE = """
[ -e "$file" ] || { echo 'not enabled'; exit; }
sudo -n systemctl disable --quiet --now "$unit"
sudo -n rm "$file"
sudo -n systemctl daemon-reload
rm -f "$folder/agents/$2/service.key"; echo disabled
"""
_STATUS = (
    """[ ! -e "$file" ] || printf 'starts at boot, and its unit is %s; ' "$(systemctl is-active "$unit")"\n"""
)
_STOP = """
if [ -e "$file" ] && [ "$(systemctl is-active "$unit")" != inactive ]; then
    sudo -n systemctl stop "$unit"; printf 'its unit is stopped until the next boot; '
fi
"""
_LOGS = """
[ ! -e "$folder/agents/$2/log" ] || tail -n "$3" "$folder/agents/$2/log"
[ ! -e "$file" ] || journalctl --quiet --no-pager --output=cat --lines="$3" --unit="$unit"
"""
_REQUIRE_IDLE = """
lock=$folder/agents/$1/alive.lock
[ ! -e "$lock" ] || flock -ns "$lock" true || {
    echo 'it is already running: run `beliefgate deploy stop`' >&2; exit 1; }
"""


def unit_text(agent: int, facts: Facts, arguments: Sequence[str]) -> str:
    """A system unit that runs the agent as the user whom ssh logs in as."""
    if facts.user == "root":
        raise HostError("an agent must not run as root: log in as another user, and install again")
    if any(special in facts.path for special in '%$"\\'):
        raise HostError(f"systemd would misread the path {facts.path}: set `folder` to another")
    berth = f"{facts.path}/agents/{agent}"
    return _UNIT.format(
        agent=agent, user=facts.user, path=facts.path, berth=berth, arguments=" ".join(arguments)
    )


async def _do(remote: Remote, verb: str, script: str, *arguments: object) -> str:
    return (await remote.run(_NAMES + script, verb, remote.agent, *arguments)).rstrip()


async def enable(remote: Remote, unit: str, key: str) -> None:
    parcel = {"unit": unit.encode(), "service.key": key.encode()}
    await remote.run(_NAMES + _ENABLE, "enable", remote.agent, parcel=parcel)


async def disable(remote: Remote) -> str:
    return await _do(remote, "disable", _DISABLE)


async def status(remote: Remote) -> str:
    return await _do(remote, "status", _IF_INSTALLED + _STATUS + ON_HOST)


async def stop(remote: Remote) -> str:
    return await _do(remote, "stop", _IF_INSTALLED + _STOP + ON_HOST)


async def logs(remote: Remote, lines: int) -> str:
    return await _do(remote, "logs", _LOGS, lines) or "no log yet"


async def require_idle(remote: Remote) -> None:
    await remote.run(_REQUIRE_IDLE, remote.agent)
