"""A run's steps and packets as tables."""

import polars as pl

from agent.arrays import Array
from agent.core import AWAY, HIT, NO_LOOK
from beliefgate.record import Record

_PACKET_COLUMNS = {
    "step": int,
    "seconds": float,
    "event": str,
    "sender": int,
    "label": str,
    "packets": int,
    "bytes": int,
}


def _place(cells: Array, cols: int, prefix: str) -> list[pl.Series]:
    known = pl.Series(cells).replace(AWAY, None)
    return [(known // cols).alias(f"{prefix}row"), (known % cols).alias(f"{prefix}col")]


def steps_table(record: Record) -> pl.DataFrame:
    """A row for each step that each agent took."""
    trail = {name: column[:, 1:].T for name, column in record.trail.items()}
    taken, cols = trail["cell"] != AWAY, record.shape[1]
    step, agent = taken.nonzero()
    looks = pl.Series("hit", trail["look"][taken]).replace(NO_LOOK, None)
    columns = [
        pl.Series("step", step + 1),
        pl.Series("agent", agent),
        *_place(trail["cell"][taken], cols, ""),
    ]
    columns.append((looks == HIT).cast(pl.Int8))
    if "target" in trail:
        columns += _place(trail["target"][taken], cols, "target_")
        columns.append(pl.Series("belief_on_target", trail["score"][taken], nan_to_null=True))
    if "mean" in trail:
        columns.append(pl.Series("true_mean", trail["mean"][taken], nan_to_null=True))
    return pl.DataFrame(columns)


def packets_table(record: Record) -> pl.DataFrame:
    """A row for each burst that went on air, and for each count of packets that were dropped or never sent."""
    rows = [
        (record.step_at(time_us), time_us / 1e6, what, None if sender < 0 else sender, *rest)
        for time_us, what, sender, *rest in record.packets
        if what != "opened"
    ]
    return pl.DataFrame(rows, _PACKET_COLUMNS, orient="row")
