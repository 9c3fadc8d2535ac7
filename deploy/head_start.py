"""Starts the nursery. It needs no library, so a command can do this first and load its own libraries meanwhile."""

from deploy.child import Child, start_child

_NURSERY = "from deploy.nursery import Nursery; Nursery(news).serve()"
_started_early: list[Child] = []


def start_nursery_early() -> None:
    """For a run with agents on this machine. The next `LocalCrew` takes it, or else it ends with this process."""
    _started_early.append(start_child(f"import agent.process; {_NURSERY}"))


def take_nursery() -> Child:
    return _started_early.pop() if _started_early else start_child(_NURSERY)
