"""Defaults that the command line shows in its help, and so must know without loading the code that uses them."""

from broker.port import DEFAULT_PORT

COMPARED_SEEDS = 5
LOCAL_BROKER = f"127.0.0.1:{DEFAULT_PORT}"
