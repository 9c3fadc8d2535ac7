"""The broker as a process."""

from collections.abc import Callable

import uvloop

from broker.server import BrokerOrders
from broker.virtual_clock import VirtualServer
from broker.wall_clock import WallServer


def run_broker(orders: BrokerOrders, on_listening: Callable[[tuple[int, int]], None]) -> None:
    """Serves until the operator says stop. `on_listening` gets the control and radio ports."""

    async def main() -> None:
        server = (WallServer if orders.realtime else VirtualServer)(orders)
        on_listening((server.control.port, server.radio.port))
        await server.serve()

    uvloop.run(main())
