"""The nursery: a process that loads the kernels once, and forks the broker and the agents of a run.

Forked processes start in milliseconds and share their memory. Orders come on standard input and news goes to
the descriptor named on the command line, both as msgpack. It never opens a socket: ZeroMQ does not survive a fork.
The agents' code is imported when first needed, since a nursery may have only a broker to start.
"""

import gc
import os
import select
import signal
import sys
import traceback
from typing import Any, NoReturn

import msgpack

from broker.logs import configure_logs
from broker.process import run_broker
from broker.server import BrokerOrders
from netem.inputs import InputError

_MAX_REASON_CHARS = 900  # so that the news stays under PIPE_BUF


def _warm(brief: bytes) -> None:
    import agent.process  # noqa: F401 (once here, and not in each child)
    from agent.brief import Brief
    from agent.warm_up import warm_up

    warm_up(Brief.from_bytes(brief))


def _run_agent(orders: dict[str, Any]) -> None:
    from agent.process import AgentOrders, run_agent

    run_agent(AgentOrders(**orders))


class Nursery:
    def __init__(self, news: int) -> None:
        self._news = news
        self._names: dict[int, str] = {}  # by process id

    def _tell(self, *fields: object) -> None:
        os.write(self._news, msgpack.packb(fields))  # under PIPE_BUF, so children's news never interleaves

    def serve(self) -> None:
        wake_up, ring = os.pipe()
        os.set_blocking(ring, False)
        signal.set_wakeup_fd(ring)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        orders = msgpack.Unpacker(max_buffer_size=0)
        while True:
            ready = select.select([0, wake_up], [], [])[0]
            if wake_up in ready:
                os.read(wake_up, 4096)
                self._reap()
            if 0 in ready:
                if not (data := os.read(0, 1 << 20)):
                    os.killpg(0, signal.SIGKILL)  # the launcher is gone
                orders.feed(data)
                for order in orders:
                    self._obey(order)

    def _obey(self, order: list[Any]) -> None:
        match order:
            case ["warm", brief]:
                _warm(brief)
            case ["start", name, orders]:
                gc.freeze()  # or the collector would copy every shared page into each child
                if (pid := os.fork()) == 0:
                    self._live(name, orders)
                self._names[pid] = name
                self._tell("started", name, pid)
            case ["signal", name, number]:
                for pid in [pid for pid, known in self._names.items() if known == name]:
                    os.kill(pid, number)

    def _reap(self) -> None:
        while self._names and (ended := os.waitpid(-1, os.WNOHANG))[0]:
            self._tell("ended", self._names.pop(ended[0]), os.waitstatus_to_exitcode(ended[1]))

    def _live(self, name: str, orders: dict[str, Any]) -> NoReturn:
        """A child's whole life."""
        status = 1
        try:
            signal.set_wakeup_fd(-1)
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            configure_logs("warning", process=name)
            if name == "broker":
                run_broker(BrokerOrders(**orders), lambda ports: self._tell("listening", name, ports))
            else:
                _run_agent(orders)
            status = 0
        except Exception as error:
            from agent.failures import is_expected, reason

            if not is_expected(error):
                traceback.print_exc()
            self._tell("failed", name, isinstance(error, InputError), reason(error)[:_MAX_REASON_CHARS])
        finally:
            sys.stdout.flush()
            sys.stderr.flush()
            os._exit(status)
