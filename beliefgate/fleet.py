"""A scenario on an inventory's hosts: what `beliefgate deploy` does with both."""

import dataclasses
import sys
from collections.abc import Mapping
from pathlib import Path

from beliefgate.by_hand import default_keys_folder
from beliefgate.process_team import Venue
from beliefgate.scenario import Scenario
from beliefgate.scenario_file import load_scenario, parse_settings, read_toml
from beliefgate.validation import validated
from broker.keys import Keyring, keep_keys, key_text
from deploy import services
from deploy.facts import probe_installed
from deploy.install import Installer, copy_code, own_code
from deploy.inventory import Inventory
from deploy.remote import PATIENCE_SECONDS, RemoteCrew, agent_arguments, broker_address, listening_address
from deploy.ssh import HostError, Remote, on_all, on_each, remotes_of
from netem.inputs import InputError

Outcomes = Mapping[Remote, str | HostError]

_JOIN_SECONDS = 900.0  # a Pi may have to compile kernels that `install` did not warm
_LEASE_SECONDS = 120.0


def load_inventory(path: Path) -> list[Remote]:
    if not path.exists():
        raise InputError(
            f'no inventory {path}; the least that one holds is: hosts = ["pi@first", "pi@second"]'
        )
    inventory = validated(Inventory, read_toml(path), f"{path}: ")
    return remotes_of(inventory.anchored(path.absolute().parent))


def labelled(remote: Remote, text: str) -> str:
    """What a host says cannot steer the terminal."""
    lines = ("".join(c if c.isprintable() else " " for c in line) for line in text.splitlines() or [""])
    return "".join(f"{remote}: {line}\n" for line in lines)


def report(remote: Remote, text: str) -> None:
    sys.stderr.write(labelled(remote, text))


def scenario_for(remotes: list[Remote], source: str | None, settings: list[str] | None) -> Scenario:
    """A scenario that does not say how many agents it has gets one for each host."""
    values = parse_settings(settings or [])
    stated = values.get("agents")
    if stated is None and source is not None and Path(source).is_file():
        stated = read_toml(Path(source)).get("agents")
    if stated not in (None, len(remotes)):
        raise InputError(f"the scenario has agents = {stated!r}, but the inventory has {len(remotes)} hosts")
    return load_scenario(source, values | {"agents": len(remotes)})


def _platform(scenario: Scenario, remote: Remote) -> str | None:
    return remote.host.platform or scenario.platform


async def _send_code(scenario: Scenario, remote: Remote) -> None:
    await services.require_idle(remote)
    await copy_code(remote, own_code(remote, [_platform(scenario, remote), *scenario.search.plugins()]))


def install(scenario: Scenario, remotes: list[Remote]) -> Outcomes:
    brief = dataclasses.replace(scenario.brief(), files={})
    return on_each(remotes, Installer(brief.to_bytes(), report).install)


def venue(scenario: Scenario, remotes: list[Remote], realtime: bool) -> Venue:
    """Starts nothing unless every host is ready. The keys are made for this run alone."""
    scenario.brief(realtime=realtime)  # so that bad input is refused before any host is touched

    async def prepare(remote: Remote) -> str:
        broker = broker_address(remote, await probe_installed(remote))
        await _send_code(scenario, remote)
        return broker

    brokers, port = on_all(remotes, prepare), remotes[0].inventory.port
    # A robot may be out of range for the whole of a mission.
    lease_seconds = _LEASE_SECONDS + realtime * scenario.steps * scenario.step_seconds
    return Venue(
        host=listening_address(brokers.values()),
        ports=(port, port + 1),
        keyring=Keyring(curve=True),
        crew=RemoteCrew(brokers, realtime, lease_seconds, report),
        join_seconds=_JOIN_SECONDS,
        patience_seconds=PATIENCE_SECONDS,
    )


def units(scenario: Scenario, remotes: list[Remote]) -> dict[Remote, str]:
    """Each host's systemd unit."""

    async def unit(remote: Remote) -> str:
        facts = await probe_installed(remote)
        broker = f"{broker_address(remote, facts)}:{remote.inventory.port}"
        arguments = agent_arguments(broker, _platform(scenario, remote), scenario.search.plugins())
        return services.unit_text(remote.agent, facts, arguments)

    return on_all(remotes, unit)


def enable(scenario: Scenario, remotes: list[Remote]) -> Outcomes:
    """The keys are those that `beliefgate broker` uses on the inventory's port."""
    texts, port = units(scenario, remotes), remotes[0].inventory.port
    keyring = keep_keys(default_keys_folder(port), len(remotes), curve=True)

    async def enable_one(remote: Remote) -> str:
        await services.stop(remote)
        await _send_code(scenario, remote)
        await services.enable(remote, texts[remote], key_text(keyring.key(remote.agent)))
        return f"starts at boot, and waits for `beliefgate broker` on port {port}"

    return on_each(remotes, enable_one)
