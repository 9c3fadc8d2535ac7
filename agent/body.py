"""A body is what takes an agent's steps: a simulated one, or a user's robot."""

from abc import ABC, abstractmethod

from agent.arrays import Array
from agent.core import Core


class Body(ABC):
    @abstractmethod
    def take_steps(self, first: int, last: int) -> None:
        """At each step, moves where the core chooses, looks, and tells the core what it saw."""

    def trail(self, since: int, until: int) -> dict[str, Array]:
        """What only the body knows about each step in (since, until], such as the truth, by name."""
        return {}

    def close(self) -> None:  # noqa: B027 (most hold nothing)
        """Lets go of what it holds."""


Built = tuple[Core, Body]
