"""A crew is the processes of one run, wherever they are."""

from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    import signal


class Crew(Protocol):
    """The agents' processes. The broker always runs on the launcher's machine."""

    def start_agent(self, agent: int, orders: dict[str, Any]) -> None:
        """`orders` are the fields of `agent.process.AgentOrders`, as they would be on the launcher's machine."""

    def signal_agent(self, agent: int, number: "signal.Signals") -> None:
        """Sends SIGKILL, SIGSTOP or SIGCONT. After SIGKILL the agent is not among the `deaths`."""

    def deaths(self) -> list[tuple[int, str]]:
        """(agent, how it ended) for those that have ended unbidden since the last call. It never blocks."""

    def stop_agents(self) -> None:
        """Ends every agent that is left."""
