"""The figures that a report averages over trials."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import polars as pl

from beliefgate.intervals import Estimate
from beliefgate.tables import byte_size


@dataclass(frozen=True, eq=False)
class Metric:
    """`value` is one trial's figure; where it is null, the trial is left out. A "share" is 0 or 1 in each trial."""

    title: str
    value: pl.Expr
    show: Callable[[float], str] = "{:,.0f}".format
    kind: Literal["plain", "share", "bytes"] = "plain"
    meaning: str = ""
    tested: bool = True
    at_most: float = math.inf  # where an interval is cut

    def text(self, estimate: Estimate | None) -> str:
        return "–" if estimate is None else self.show(estimate.value)

    def cell(self, estimate: Estimate | None, signed: bool = False) -> tuple[str, str]:
        """The mean and its interval, for a table."""

        def show(value: float) -> str:
            return ("−" if value < 0 else "+" if signed else "") + self.show(abs(value))

        if estimate is None:
            return "–", ""
        if estimate.low is None or estimate.high is None or estimate.low == estimate.high:
            return show(estimate.value), ""
        return show(estimate.value), f"{show(estimate.low)} to {show(estimate.high)}"


def byte_metric(title: str, column: str, meaning: str) -> Metric:
    return Metric(title, pl.col(column), byte_size, "bytes", meaning)


def share_metric(title: str, happened: pl.Expr, meaning: str) -> Metric:
    return Metric(title, happened, "{:.1%}".format, "share", meaning)


def step_metric(title: str, column: str, meaning: str) -> Metric:
    """The step at which something happened. A trial in which it never did counts with its last."""
    return Metric(
        title, pl.col(column).fill_null(pl.col("steps")), meaning=f"{meaning} If never, the last step."
    )


RADIO_BYTES = byte_metric("Radio bytes", "radio_bytes", "All that the agents put on the air in a trial.")
