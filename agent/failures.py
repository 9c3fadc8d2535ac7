"""How an error that ends an agent or a trial is told to others."""

from agent.journal import JournalError
from broker.hub import RunError
from netem.inputs import InputError


def is_expected(error: Exception) -> bool:
    """Whether its message was written for the user. Any other error is a bug, here or in the user's own code."""
    return isinstance(error, InputError | RunError | JournalError)


def reason(error: Exception) -> str:
    return str(error) if is_expected(error) else f"{type(error).__name__}: {error}"
