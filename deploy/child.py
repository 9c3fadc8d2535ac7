"""Starts a Python process of this product that cannot outlive its parent, however that ends."""

import fcntl
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# The packages come from this very copy of the product, even if the user has an `agent.py` on the path. The
# launcher's path goes last, so that the user's own modules can be found and hide nothing.
_BOOTSTRAP = """import sys; news = int(sys.argv[1])
sys.path.insert(0, sys.argv[2]); import agent, beliefgate, broker, deploy, netem
sys.path[:] = sys.path[1:] + sys.argv[3:]
"""


class Child(NamedTuple):
    process: "subprocess.Popen[bytes]"  # takes orders on its standard input, and leads a process group
    news: int  # the descriptor on which it is heard
    lifeline: int  # closing this descriptor kills the group


def ending(status: int) -> str:
    """How a process ended, from its return code."""
    if status >= 0:
        return f"exited with status {status}"
    names = {int(number): number.name for number in signal.Signals}
    return f"was killed by {names.get(-status, f'signal {-status}')}"


def _tie_to_this_process(lifeline: int, group: int) -> None:
    """Has Linux kill the whole group, stopped processes too, when the pipe's other end closes.

    Elsewhere the child has to end by itself, when it reads the end of its input.
    """
    if hasattr(fcntl, "F_SETSIG"):
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, -group)
        fcntl.fcntl(lifeline, fcntl.F_SETSIG, signal.SIGKILL)
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def start_child(code: str, folder: str | None = None) -> Child:
    """Runs `code` in `folder`, with `news` set to the descriptor that it is to write to."""
    (their_lifeline, lifeline), (news, their_news) = os.pipe(), os.pipe()
    root = str(Path(__file__).resolve().parent.parent)
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", _BOOTSTRAP + code, str(their_news), root, *filter(None, sys.path)],
        stdin=subprocess.PIPE,
        stdout=2,  # what a user's code prints must not end up in `--json`
        pass_fds=(their_lifeline, their_news),
        start_new_session=True,
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
    )
    _tie_to_this_process(their_lifeline, process.pid)
    os.close(their_lifeline)
    os.close(their_news)
    return Child(process, news, lifeline)
