"""What a session needs from a team, whichever driver runs it."""

from abc import ABC, abstractmethod
from typing import Any

from broker.hub import Change


class Team(ABC):
    now_us: int
    done: bool  # every live agent says that the mission is over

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

    @abstractmethod
    def kill_broker(self) -> None: ...
    @abstractmethod
    def restart_broker(self) -> None: ...
    def mishaps(self) -> list[tuple[str, int | None, str]]:
        """(kind, agent or None for the broker, what happened) since the last call. Only the wall clock has any."""
        return []

    def gather(self) -> None:  # noqa: B027
        """Before the last reports: makes sure that the live agents can be asked."""

    def dismiss(self) -> None:  # noqa: B027
        """Tells the agents that the mission is over."""

    @abstractmethod
    def close(self) -> None: ...
