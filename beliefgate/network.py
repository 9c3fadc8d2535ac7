"""The broker and its medium, for a user's own program."""

import asyncio
import contextlib
import math
import os
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from beliefgate.by_hand import Volunteers, default_keys_folder, refuse_signals
from beliefgate.defaults import LOCAL_BROKER
from beliefgate.process_team import Venue
from beliefgate.scenario_file import ScenarioLike, load_scenario
from beliefgate.session import Session
from broker.hub import RunError
from broker.keys import key_path, read_key
from broker.radio import Radio
from broker.sockets import Address
from netem.inputs import InputError
from netem.ledger import Ledger


def connect(node: int, broker: str = LOCAL_BROKER, key: str | os.PathLike[str] | None = None) -> Radio:
    """A radio on a `beliefgate broker --realtime`. `key` is the node's key file, if not in the usual place."""
    path = Path(key) if key else key_path(default_keys_folder(Address.parse(broker).port), node)
    return Radio(broker, node, read_key(path))


class _Left(Exception):
    """The user's block has ended."""


class Network:
    """A broker process on the wall clock, with a scenario's `[link]` and link faults. Use it with `async with`.

    It has `agents` nodes. Its clock starts when all have connected, and it stops after `steps` at the latest.

    Attributes:
        ledger: the byte ledger, with the keys of a run's summary, from the last half second; final after the block.
    """

    def __init__(self, scenario: ScenarioLike = None, values: Mapping[str, Any] | None = None) -> None:
        self._scenario = load_scenario(scenario, values)
        refuse_signals(self._scenario.faults)
        self._cancel = threading.Event()  # ends the wait for nodes
        self._leaving = False
        self._session: Session | None = None
        self.ledger: dict[str, Any] = Ledger(self._scenario.agents).summary()

    async def __aenter__(self) -> Self:
        loop = asyncio.get_running_loop()
        ports: asyncio.Future[tuple[int, int]] = loop.create_future()

        def on_listening(bound: tuple[int, int]) -> None:
            loop.call_soon_threadsafe(ports.set_result, bound)

        self._venue = Venue(crew=Volunteers(), join_seconds=math.inf, on_listening=on_listening)
        self._serving = asyncio.ensure_future(asyncio.to_thread(self._serve))
        try:
            await asyncio.wait([ports, self._serving], return_when=asyncio.FIRST_COMPLETED)  # type: ignore[type-var]
        except asyncio.CancelledError:
            self._cancel.set()
            raise
        if self._serving.done():
            self._serving.result()
        self._address = f"{self._venue.host}:{ports.result()[0]}"
        return self

    def _serve(self) -> None:
        with Session(self._scenario, realtime=True, venue=self._venue, cancel=self._cancel) as session:
            self._session = session
            session.watchers.append(self._watch)
            with contextlib.suppress(_Left):
                session.advance_to(self._scenario.steps)
            session.team.change(["down"])  # so that nothing is left in flight
            self.ledger = session.ledger() | session.history.socket_counts
            session.team.dismiss()

    def _watch(self, session: Session) -> None:
        self.ledger = session.history.ledger.summary() | session.history.socket_counts
        if self._leaving:
            raise _Left

    async def __aexit__(self, *_: object) -> None:
        self._leaving = True
        if self._session is None:
            self._cancel.set()
        with contextlib.suppress(*([RunError] if self._cancel.is_set() else [])):
            await self._serving

    def radio(self, node: int) -> Radio:
        if node not in range(self._scenario.agents):
            raise InputError(f"there is no node {node}; the nodes are 0 to {self._scenario.agents - 1}")
        return Radio(self._address, node, self._venue.keyring.key(node))

    async def inject(self, do: str, agents: list[int] | tuple[int, ...] = (), **keys: Any) -> None:
        """A fault of the link or the broker, as in `Session.inject`. It waits until every node has joined."""
        while self._session is None and not self._serving.done():
            await asyncio.sleep(0.01)
        if self._session is None or self._serving.done():
            raise RunError("the network has stopped")
        await asyncio.wrap_future(self._session.submit({"do": do, "agents": agents, **keys}))
