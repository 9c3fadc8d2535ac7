"""A ledger that also keeps a row for each thing that it counts, for a run's record."""

from collections.abc import Callable

from netem.ledger import Ledger

Row = tuple[int, str, int, str, int, int]
"""(time in µs, "sent", "dropped" or "unsent", the sender or -1, the kind or the cause, packets, bytes sent).

Windows are rows too: (time in µs, "opened", -1, "window", how many, 0).
"""


class LoggingLedger(Ledger):
    def __init__(self, nodes: int = 0) -> None:
        super().__init__(nodes)
        self.clock: Callable[[], int] = int
        self._rows: list[Row] = []

    def on_air(self, step: int, sender: int, kind: str, packets: int, size_bytes: int, peers: int) -> None:
        super().on_air(step, sender, kind, packets, size_bytes, peers)
        self._rows.append((self.clock(), "sent", sender, kind, packets, size_bytes))

    def open_windows(self, count: int) -> None:
        super().open_windows(count)
        if count:
            self._rows.append((self.clock(), "opened", -1, "window", int(count), 0))

    def drop(self, count: int, cause: str) -> None:
        super().drop(count, cause)
        if count:
            self._rows.append((self.clock(), "dropped", -1, cause, count, 0))

    def withhold(self, count: int, cause: str) -> None:
        super().withhold(count, cause)
        if count:
            self._rows.append((self.clock(), "unsent", -1, cause, count, 0))


def take_rows(ledger: Ledger) -> list[Row]:
    """The rows since the last call; none from a plain ledger."""
    if not isinstance(ledger, LoggingLedger):
        return []
    rows, ledger._rows = ledger._rows, []
    return rows
