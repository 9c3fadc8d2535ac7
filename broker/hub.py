"""The hub: the medium, who is present, and the virtual clock. It does no I/O, so both drivers share it.

In virtual time the hub jumps to the next instant at which anything is due and gives a turn to each member that
it concerns. All turns of a round are made before any reply is committed, and replies are committed in order of
id, so it does not matter whether members answer one after another or at once.
"""

from typing import Any

from broker.packet_log import LoggingLedger
from broker.turns import Reply, Signal, Turn
from netem.ledger import Ledger
from netem.medium import NEVER, Medium
from netem.settings import LinkSettings

_MAX_ROUNDS_AT_ONCE = 100_000

Change = list[Any]
"""One of: ["leave", node], ["enter", node], ["partition", nodes, one_way], ["heal"],
["netem", text, sender, receiver], ["down"] and ["up"] (the broker's own outage)."""


class RunError(RuntimeError):
    """The run failed. The message is one line that names what failed."""


class Hub:
    def __init__(
        self,
        link: LinkSettings,
        nodes: int,
        seed: int,
        step_us: int,
        *,
        log_packets: bool = False,
        saved: dict[str, Any] | None = None,
    ) -> None:
        self._link, self._nodes, self._seed, self._step_us = link, nodes, seed, step_us
        saved = saved or {}
        ledger_type = LoggingLedger if log_packets else Ledger
        self.ledger = ledger_type.from_state(saved["ledger"]) if saved else ledger_type()
        if isinstance(self.ledger, LoggingLedger):
            self.ledger.clock = lambda: self.now_us
        self.now_us: int = saved.get("now_us", -1)  # before step 1, which happens at 0
        self._changed_us: int = saved.get("changed_us", 0)  # the medium has been told of times up to here
        self.absent: set[int] = set(saved.get("absent", ()))
        self.round_trip_us: int = saved.get("round_trip_us") or link.profile(nodes).round_trip_us
        self._deadlines: list[int] = saved.get("deadlines") or [0] * nodes
        self._done: list[bool] = saved.get("done") or [False] * nodes
        self._standing: list[Change] = saved.get("standing", [])  # what a new medium must be told again
        self._moves: dict[int, tuple[int, int]] = {}
        self._rounds_at_once = 0
        self._down = False
        self._start_medium()
        if saved.get("down"):
            self._go_down(self._changed_us)
            for signals, kept in zip(self.medium.signals, saved["signals"], strict=True):
                signals[:] = [(time_us, tuple(peers), opened) for time_us, peers, opened in kept]

    def state(self) -> dict[str, Any]:
        """What the next broker needs, as `saved`."""
        return {
            "ledger": self.ledger.state(),
            "now_us": self.now_us,
            "changed_us": self._changed_us,
            "absent": sorted(self.absent),
            "round_trip_us": self.round_trip_us,
            "deadlines": self._deadlines,
            "done": self._done,
            "standing": self._standing,
            "down": self._down,
            "signals": self.medium.signals,
        }

    @property
    def done(self) -> bool:
        """Whether every member that is present says that the mission is over."""
        states = [done for node, done in enumerate(self._done) if node not in self.absent]
        return bool(states) and all(states)

    def next_turns(self, until_us: int) -> list[tuple[int, Turn]]:
        """Moves the clock to the next round and returns its turns; or to `until_us`, if none comes before."""
        medium, deadlines = self.medium, self._deadlines
        inboxes, signals, drained = medium.inboxes, medium.signals, medium.drained
        now_us = self.now_us
        if now_us < self._changed_us:
            if until_us < self._changed_us:
                return []
            now_us = self.now_us = self._changed_us
        if self._moves:
            self.apply_moves()
        self._rounds_at_once += 1
        if self._rounds_at_once > _MAX_ROUNDS_AT_ONCE:
            raise RunError("the agents keep answering each other and time stands still")
        while True:
            if medium.next_us <= now_us:
                medium.advance(now_us)
            turns: list[tuple[int, Turn]] = []
            for node, deadline_us in enumerate(deadlines):
                inbox, news = inboxes[node], signals[node]
                # The loss of a peer can wait for the next turn if the member is waiting for nothing.
                stirred = news and (deadline_us != NEVER or news[-1][2] or (len(news) > 1 and _opens(news)))
                if inbox or stirred or deadline_us <= now_us or drained[node]:
                    inboxes[node], signals[node], drained[node] = [], [], False
                    if node not in self.absent:
                        turns.append((node, (now_us, news, inbox, medium.room[node], self.round_trip_us)))
            if turns or (True in self._done and self.done):
                return turns
            self._rounds_at_once = 0
            now_us = self.now_us = min(medium.next_us, *deadlines)
            if now_us > until_us:
                self.now_us = until_us
                return turns

    def commit(self, node: int, reply: Reply) -> None:
        bursts, deadline_us, position, self._done[node] = reply
        self._deadlines[node] = deadline_us if deadline_us > self.now_us else self.now_us + 1
        for kind, packets in bursts:
            self.medium.send(self.now_us, node, kind, packets)
        if position is not None:
            self._moves[node] = position

    def apply_moves(self) -> None:
        moves, self._moves = self._moves, {}
        if not self._down:
            self.medium.locate(self.now_us, moves)

    def quiet_signals(self, node: int) -> list[Signal]:
        """Takes the signals that call for no turn, so that a member can be brought up to now without one."""
        signals = self.medium.signals[node]
        if self._deadlines[node] != NEVER or _opens(signals):
            return []
        self.medium.signals[node] = []
        return signals

    def change(self, change: Change) -> None:
        """A change at the very end of a step lands as the next begins, after its windows have closed."""
        at_us = self.now_us + 1 if (self.now_us + 1) % self._step_us == 0 else self.now_us
        self._changed_us = at_us = max(at_us, self._changed_us)
        match change:
            case ["leave", node]:
                self.absent.add(node)
                self._deadlines[node] = NEVER
                self._tell_medium(at_us, change)
                self._drop_inbox(node, "absent")
            case ["enter", node]:
                self.absent.discard(node)
                self._deadlines[node], self._done[node], self.medium.signals[node] = at_us, False, []
                self._tell_medium(at_us, change)
            case ["down"]:
                self._go_down(at_us)
            case ["up"]:
                untold = self.medium.signals
                self._start_medium()
                for signals, earlier in zip(self.medium.signals, untold, strict=True):
                    signals[:0] = earlier
            case _:
                self._tell_medium(at_us, change)
                kept = [old for old in self._standing if change != ["heal"] or old[0] == "netem"]
                self._standing = [*kept, change]

    def resume_at(self, now_us: int) -> None:
        """Takes over a mission on the wall clock that has gone on without a broker."""
        self.now_us = self._changed_us = now_us
        self._start_medium()

    def _tell_medium(self, at_us: int, change: Change) -> None:
        if self._down:
            return
        match change:
            case ["leave" | "enter" as verb, node]:
                self.medium.set_present(at_us, node, verb == "enter")
            case ["partition", nodes, one_way]:
                self.medium.partition(at_us, nodes, one_way)
            case ["heal"]:
                self.medium.heal(at_us)
            case ["netem", text, sender, receiver]:
                self.medium.set_netem(at_us, text, sender, receiver)
                self.round_trip_us = self.medium.round_trip_us()

    def _start_medium(self) -> None:
        at_us, self._down = self._changed_us, False
        self.medium = Medium(
            self._link, self._nodes, self._seed, self._step_us, start_us=at_us, ledger=self.ledger
        )
        for change in [*(["leave", node] for node in sorted(self.absent)), *self._standing]:
            self._tell_medium(at_us, change)

    def _go_down(self, at_us: int) -> None:
        self.medium.shut_down(at_us)
        self._down = True
        for node in range(self._nodes):
            self._drop_inbox(node, "shutdown")

    def _drop_inbox(self, node: int, cause: str) -> None:
        inbox, self.medium.inboxes[node] = self.medium.inboxes[node], []
        self.ledger.undeliver(sum(len(packets) for _, packets in inbox), cause)


def _opens(signals: list[Signal]) -> bool:
    return any(opened for _, _, opened in signals)
