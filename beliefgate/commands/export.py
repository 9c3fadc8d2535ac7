"""`beliefgate export`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from beliefgate.commands.view import RecordArgument


class Tables(StrEnum):
    CSV = "csv"
    PARQUET = "parquet"


def export(
    folder: RecordArgument,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="[default: DIR/export]")] = None,
    tables: Annotated[
        Tables, typer.Option("--format", case_sensitive=False, help="Of the tables.")
    ] = Tables.CSV,
    force: Annotated[bool, typer.Option("--force", help="Replace files that hold something else.")] = False,
) -> None:
    """Export a run's record: steps and packets as tables, the final beliefs as .npy, and a picture."""
    from beliefgate.extras import require

    for library in ("polars", "matplotlib"):
        require(library, "export")
    from beliefgate.export import export_record

    for path in export_record(folder, out or folder / "export", tables.value, force):
        print(path)
