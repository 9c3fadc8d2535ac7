"""The process driver on the wall clock."""

import time
from typing import Any

from beliefgate.process_team import ProcessTeam, Venue
from beliefgate.team import Terms
from broker.hub import Change, RunError
from broker.operator import BrokerGone
from broker.wire import ABSENT_SECONDS

_NAP_SECONDS = 0.02


class WallTeam(ProcessTeam):
    """A death is recorded and the team goes on; a broker that dies is started again."""

    realtime = True

    def __init__(self, terms: Terms, venue: Venue) -> None:
        self._epoch: float | None = None
        self._mishaps: list[tuple[str, int | None, str]] = []
        self._untold: list[Change] = []  # changes since the saved state, which the next broker must be told
        self._saved: dict[str, Any] = {}
        super().__init__(terms, venue)
        try:
            self.now_us = self._call("start", None)
            self._epoch = time.monotonic() - self.now_us / 1e6
            self._broker_orders["mission_id"] = self.state()["mission_id"]
        except BaseException:
            self.close()
            raise

    def _on_death(self, agent: int, death: str) -> None:
        if self._epoch is None:
            super()._on_death(agent, death)
        self._present.discard(agent)
        self._mishaps.append(("death", agent, death))

    def _call(self, command: str, *arguments: object) -> Any:
        """None while there is no broker."""
        if self._operator is None:
            return None
        try:
            return super()._call(command, *arguments)
        except BrokerGone as error:
            if self._epoch is None or self._stopping or command == "start":
                raise
            self._revive_broker(error)
            return None

    def _revive_broker(self, error: RunError) -> None:
        self._mishaps.append(("death", None, str(error).removeprefix("the broker ")))
        self._stop_broker()
        self.restart_broker()

    def _clock_us(self) -> int:
        assert self._epoch is not None
        return int((time.monotonic() - self._epoch) * 1e6)

    def advance(self, until_us: int, rounds: int) -> bool:
        while True:
            try:
                self._check()
            except BrokerGone as error:
                self._revive_broker(error)
            self.now_us = self._clock_us()
            if self.now_us >= until_us:
                return True
            time.sleep(min((until_us - self.now_us) / 1e6, _NAP_SECONDS))

    def change(self, change: Change) -> None:
        self._untold.append(change)
        super().change(change)

    def state(self) -> dict[str, Any]:
        state = self._call("state")
        if state is not None:
            self._untold, self.done = [], state["all_done"]
            self._mishaps += [("silence", agent, "went silent") for _, agent in state["silences"]]
            self._unreported_packets += state.pop("packets")
            self._saved = state
        packets, self._unreported_packets = self._unreported_packets, []
        return self._saved | {"packets": packets}

    def _return(self, agent: int) -> None:
        self._present.add(agent)

    def kill_broker(self) -> None:
        self._unreported_packets = self.state()["packets"]
        self._stop_broker()

    def restart_broker(self) -> None:
        self._start_broker(self._saved)
        self._call("start", self._clock_us())
        for change in list(self._untold):
            self._call("change", change)

    def gather(self) -> None:
        if self._operator is None:
            self.restart_broker()
        awaited = sorted(self._present), ABSENT_SECONDS
        if (
            self._call("missing", *awaited) is None
        ):  # the broker had just died, and its successor has nobody yet
            self._call("missing", *awaited)

    def mishaps(self) -> list[tuple[str, int | None, str]]:
        mishaps, self._mishaps = self._mishaps, []
        return mishaps
