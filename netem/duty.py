"""The duty cycle: a budget of airtime for each node in any rolling hour."""

from collections import deque

from netem.ledger import Ledger
from netem.timing import HOUR_US, NEVER


class DutyCycle:
    """Airtime comes back an hour after its packet ended. The log is in the ledger, to outlive a broker."""

    def __init__(self, share: float, ledger: Ledger) -> None:
        self._budget_us = round(share * HOUR_US)
        self._logs = ledger.recent_airtime
        self._spent_us = {node: sum(spent for _, spent in log) for node, log in self._logs.items()}

    def allowed_us(self, now_us: int, node: int, airtime_us: int) -> int:
        """The earliest time, from now on, at which the node may start a packet of this length."""
        log = self._logs.get(node)
        while log and log[0][0] + HOUR_US <= now_us:
            self._spent_us[node] -= log.popleft()[1]
        excess_us = self._spent_us.get(node, 0) + airtime_us - self._budget_us
        if excess_us <= 0:
            return now_us
        for end_us, spent_us in log or ():
            excess_us -= spent_us
            if excess_us <= 0:
                return end_us + HOUR_US
        return NEVER

    def spend(self, now_us: int, node: int, airtime_us: int) -> None:
        self._logs.setdefault(node, deque()).append((now_us + airtime_us, airtime_us))
        self._spent_us[node] = self._spent_us.get(node, 0) + airtime_us
