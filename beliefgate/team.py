"""What a session needs from a team, whichever driver runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from agent.brief import Brief
from beliefgate.faults import Fault
from beliefgate.scenario import Scenario
from broker.hub import Change


class Terms(NamedTuple):
    """What every driver starts a team with."""

    scenario: Scenario
    brief: Brief
    journals: Path | None  # a folder
    log_packets: bool
    check_cancelled: Callable[[], None]  # called now and then while the team works, and may raise


class Team(ABC):
    realtime = False
    now_us = -1  # before step 1, which happens at 0
    done = False  # every live agent says that the mission is over

    def land(self, fault: Fault) -> None:
        match fault.do:
            case "kill" | "pause":
                for agent in fault.agents:
                    (self.kill if fault.do == "kill" else self.pause)(agent)
                    self.change(["leave", agent])
            case "restart" | "resume":
                for agent in fault.agents:
                    (self.restart if fault.do == "restart" else self.resume)(agent)
                    self.change(["enter", agent])
                if not self.realtime:  # on the wall clock an agent finds out by itself
                    self.ask({agent: {"rejoin": True} for agent in fault.agents})
            case "partition":
                self.change(["partition", list(fault.agents), fault.one_way])
            case "heal":
                self.change(["heal"])
            case "netem":
                self.change(["netem", fault.netem, fault.sender, fault.receiver])
            case "kill-broker":
                self.kill_broker()
            case "restart-broker":
                self.restart_broker()

    @abstractmethod
    def advance(self, until_us: int, rounds: int) -> bool:
        """Plays at most that many rounds of turns, and says whether it got as far as it can."""

    @abstractmethod
    def change(self, change: Change) -> None: ...
    @abstractmethod
    def ask(self, questions: dict[int, dict[str, Any]]) -> dict[int, dict[str, Any]]: ...
    @abstractmethod
    def state(self) -> dict[str, Any]:
        """The hub's state, with "packets", the packet log since the last call, and any socket counts."""

    @abstractmethod
    def kill(self, agent: int) -> None: ...
    @abstractmethod
    def restart(self, agent: int) -> None: ...
    def pause(self, agent: int) -> None:  # noqa: B027
        """Freezes an agent that has already left the hub."""

    def resume(self, agent: int) -> None:  # noqa: B027
        """Undoes `pause`."""

    def kill_broker(self) -> None:
        self.change(["down"])

    def restart_broker(self) -> None:
        self.change(["up"])

    def mishaps(self) -> list[tuple[str, int | None, str]]:
        """(kind, agent or None for the broker, what happened) since the last call. Only the wall clock has any."""
        return []

    def gather(self) -> None:  # noqa: B027
        """Before the last reports: makes sure that the live agents can be asked."""

    def dismiss(self) -> None:  # noqa: B027
        """Tells the agents that the mission is over."""

    @abstractmethod
    def close(self) -> None: ...
