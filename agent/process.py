"""An agent as a process: it joins a broker, builds itself from the brief, and hands over to a clock's driver."""

import math
import signal
import time
from dataclasses import dataclass, field
from pathlib import Path

import structlog
import uvloop

from agent.brief import Brief
from agent.drivers import Driver, VirtualDriver, WallDriver
from agent.failures import reason
from agent.journal import Journal
from agent.member import build_members
from agent.platform import check_prior
from agent.warm_up import warm_up
from broker.client import Client, Welcome
from broker.hub import RunError
from broker.keys import Key
from broker.roster import fingerprint
from broker.sockets import Address
from broker.wire import HEARTBEAT_SECONDS
from netem.inputs import InputError

_log = structlog.get_logger()


@dataclass(frozen=True)
class AgentOrders:
    """All that an agent is started with, on its own machine. The rest comes from the broker."""

    broker: str
    agent: int
    key: dict[str, str | None] = field(repr=False)  # the fields of a `Key`
    journal: str | None = None  # a folder
    allowed: tuple[str, ...] = ()  # the module:object names that a brief may ask for
    platform: str | None = None
    radio: str | None = None  # where to dial the radio port, if not where the broker says
    wait_seconds: float = math.inf  # for the broker's first answer


class _Process:
    def __init__(self, orders: AgentOrders) -> None:
        self._orders = orders
        radio = Address.parse(orders.radio) if orders.radio else None
        self._client = Client(Address.parse(orders.broker), orders.agent, Key(**orders.key), radio)  # type: ignore[arg-type]
        self._driver: Driver | None = None
        self._continued = False
        signal.signal(signal.SIGCONT, self._on_continue)

    def _on_continue(self, *_: object) -> None:
        self._continued = True

    async def run(self) -> None:
        try:
            while self._serve_messages():
                if self._driver is None:
                    self._check_patience()
                await self._client.waiter.wait(self._driver.work() if self._driver else HEARTBEAT_SECONDS)
        except Exception as error:
            self._client.tell("failed", reason(error))
            raise
        finally:
            # Neither may interrupt a platform that stops its motors.
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)
            if self._driver:
                self._driver.member.close()
            self._client.close()

    def _check_patience(self) -> None:
        if time.monotonic() - self._client.heard_at > self._orders.wait_seconds:
            raise RunError(
                f"no broker has answered at {self._client.address} in {self._orders.wait_seconds:g} s: "
                "check the address, and that a firewall there lets in that port and the radio port"
            )

    def _serve_messages(self) -> bool:
        if self._continued and self._driver:
            self._driver.continued()
        self._continued = False
        for fields in self._client.messages():
            match fields:
                case ["stop"]:
                    _log.info("the mission is over")
                    self._discard_journal()
                    return False
                case ["who"]:
                    self._join()
                case ["welcome", *terms]:
                    self._take_on(Welcome(*terms))
                    self._client.tell("ready")
            if self._driver:
                self._driver.handle(fields)
        return True

    def _discard_journal(self) -> None:
        """The launcher has collected all that it holds, and a robot's card would fill up with old ones."""
        if self._driver and self._orders.journal is not None:
            name = f"{self._driver.welcome.mission_id}-agent-{self._orders.agent}.*"
            for path in Path(self._orders.journal).glob(name):
                path.unlink()

    def _join(self) -> None:
        driver = self._driver
        now_us = driver.now_us() if driver else None
        if driver is None or now_us is None:
            self._client.join(None)
        else:
            self._client.join((driver.welcome.mission_id, fingerprint(driver.welcome.brief), now_us))

    def _take_on(self, welcome: Welcome) -> None:
        if self._driver and self._driver.welcome.mission_id == welcome.mission_id:
            return
        if self._driver:
            self._driver.member.close()
        orders, brief, self._driver = self._orders, Brief.from_bytes(welcome.brief), None
        for name in brief.search.plugins():
            if name not in orders.allowed:
                raise InputError(
                    f"the broker asks for the code {name}; to trust it, start the agent with --allow {name}"
                )
        if orders.platform is not None:  # of which the scenario may know nothing
            check_prior(brief)
        elif brief.robots:  # its looks at a simulated target would pass for real ones
            raise InputError("the broker's scenario is for robots: start the agent with --platform")
        _log.info("loading kernels; compiling them, the first time, takes a while")
        warm_up(brief)
        (member,) = build_members(brief, [orders.agent], orders.platform)
        if orders.journal is not None:
            member.journal = Journal(Path(orders.journal), welcome.mission_id, member.core, welcome.realtime)
        self._driver = (WallDriver if welcome.realtime else VirtualDriver)(self._client, member, welcome)
        _log.info(
            "joined", broker=orders.broker, mission=welcome.mission_id, journalled_steps=member.core.step
        )


def run_agent(orders: AgentOrders) -> None:
    """Serves until the broker says that the mission is over."""

    async def main() -> None:
        await _Process(orders).run()

    uvloop.run(main())
