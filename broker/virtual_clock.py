"""The broker in virtual time: it gives out the hub's turns and waits for every reply, so a run repeats exactly."""

import time
from collections.abc import Callable

from broker.hub import RunError
from broker.server import BrokerOrders, Server
from broker.turns import Bursts, Position, Signal, Turn
from broker.wire import HEARTBEAT_SECONDS

_MAX_MESSAGES_A_TURN = 4096


class VirtualServer(Server):
    def __init__(self, orders: BrokerOrders) -> None:
        super().__init__(orders)
        self._messages: dict[int, list[Bursts]] = {}  # from each member that has a turn
        self._replies: dict[int, tuple[int, int, Position | None, bool]] = {}  # as `on_done` got them
        self._failure: str | None = None

    def keep_time(self) -> float:
        return HEARTBEAT_SECONDS

    def unasked_signals(self, node: int) -> list[Signal]:
        return self.hub.quiet_signals(node)

    def on_join(self, node: int, same_life: bool, running: tuple[str, int] | None) -> None:
        if self.started and not same_life:
            self._failure = f"agent {node} was started again in the middle of a run in virtual time"

    def on_radio(self, messages: list[tuple[int, Bursts]]) -> None:
        for node, bursts in messages:
            taken = self._messages.get(node)
            if taken is None or len(taken) >= _MAX_MESSAGES_A_TURN:
                self.refuse("out_of_turn", agent=node)
            else:
                taken.append(bursts)

    def on_done(
        self, node: int, messages: int, deadline_us: int, position: Position | None, done: bool
    ) -> None:
        if node in self._messages:
            self._replies[node] = messages, deadline_us, position, done
        else:
            self.refuse("malformed", agent=node)

    def on_failure(self, node: int, reason: str) -> None:
        self._failure = f"agent {node} failed: {reason}"

    async def wait_for(self, missing: Callable[[], list[int]]) -> None:
        """A member that is busy says so between stretches of steps. It has hung only once all others are quiet."""
        began_at, seats = time.monotonic(), self.roster.seats
        count = self.orders.nodes + 1  # of the missing; patience starts anew whenever it falls
        while self._failure is None and (nodes := missing()):
            if len(nodes) < count:
                count, began_at = len(nodes), time.monotonic()
            patience = self.orders.patience_seconds
            if time.monotonic() - patience > max(began_at, *(seats[node].heard_at for node in nodes)):
                self._failure = f"agent {nodes[0]} has not answered for {patience:g} s: it has died or hung"
                break
            await self.pump()
        if self._failure is not None:
            raise RunError(self._failure)

    async def do_advance(self, until_us: int, rounds: int) -> tuple[int, bool, bool]:
        """Plays at most that many rounds. Returns the time, whether it is `until_us`, and whether all are done."""
        self.started = True
        for _ in range(rounds):
            turns = self.hub.next_turns(until_us)
            if not turns:
                return self.hub.now_us, True, self.hub.done
            await self._play(turns)
        return self.hub.now_us, False, False

    async def _play(self, turns: list[tuple[int, Turn]]) -> None:
        self._messages, self._replies = {node: [] for node, _ in turns}, {}
        messages, replies = self._messages, self._replies
        for node, (now_us, signals, inbox, room, round_trip_us) in turns:
            seat = self.roster.seats[node]
            seat.turns += 1
            sent = self.deliver(node, inbox)
            self.tell(node, "turn", seat.turns, now_us, signals, sent, room, round_trip_us)
        await self.wait_for(
            lambda: [n for n in messages if n not in replies or len(messages[n]) < replies[n][0]]
        )
        self._messages = {}
        for node, groups in messages.items():
            _, deadline_us, position, done = replies[node]
            bursts = [burst for group in groups for burst in group]
            self.hub.commit(node, (bursts, deadline_us, position, done))
