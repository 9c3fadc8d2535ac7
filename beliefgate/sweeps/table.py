"""Turns a journal's rows into the table of trials, which does not depend on the order in which they came."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import TYPE_CHECKING, Any

from beliefgate.extras import require
from beliefgate.sweeps.plan import Plan, label

if TYPE_CHECKING:
    import polars as pl

_ROWS_AT_ONCE = 5000


def axis_column(plan: Plan, key: str, values: list[Any], trial: "pl.Series") -> "pl.Series":
    """For each trial, which of the `values` stands at its place on the axis."""
    polars = require("polars", "sweep")
    kinds = {type(part) for value in values for part in (value if isinstance(value, list) else [value])}
    kinds -= {type(None)}
    alike = len({isinstance(value, list) for value in values if value is not None}) < 2
    if not (alike and (kinds <= {int, float} or kinds in ({str}, {bool}))):
        values = list(map(label, values))
    elif float in kinds:
        values = [list(map(float, value)) if isinstance(value, list) else value for value in values]
    column: pl.Series = polars.Series(key, values, strict=False)
    return column.gather(plan.place(trial, key))


def make_table(plan: Plan, rows: Iterator[dict[str, Any]]) -> "pl.DataFrame":
    """`trial`, the axes, `seed`, the summary's keys and `error`. Of a trial that was tried again, the last row."""
    polars = require("polars", "sweep")
    parts = [polars.DataFrame(schema={"trial": polars.Int64, "error": polars.String})]
    first_trials: dict[tuple[str, ...], int] = {}  # for each set of keys
    while chunk := list(islice(rows, _ROWS_AT_ONCE)):
        parts.append(polars.from_dicts(chunk, infer_schema_length=None, strict=False))
        for row in chunk:
            keys = tuple(row)
            first_trials[keys] = min(first_trials.get(keys, plan.trials), row["trial"])
    summary_keys = dict.fromkeys(chain.from_iterable(sorted(first_trials, key=first_trials.__getitem__)))
    table = polars.concat(parts, how="diagonal_relaxed").unique("trial", keep="last").sort("trial")
    trial, fine = table["trial"], polars.col("error").is_null()
    axes = [key for key in plan.axes if key != "seed"]
    counts = sorted(key for key in summary_keys if "." in key)
    figures = [key for key in summary_keys if key not in ("trial", "seed", "error", *axes, *counts)]
    result: pl.DataFrame = table.select(
        "trial",
        *(axis_column(plan, key, plan.axes[key], trial) for key in axes),
        polars.Series("seed", [plan.seed(number) for number in trial], polars.Int64),
        *figures,
        *(polars.when(fine).then(polars.col(key).fill_null(0)) for key in counts),
        "error",
    )
    return result.cast({polars.Null: polars.Int64})
