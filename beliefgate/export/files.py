"""Writes an export's files."""

import filecmp
import math
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from agent.arrays import Array
from beliefgate.export.picture import picture
from beliefgate.export.tables import packets_table, steps_table
from beliefgate.record import Record, open_record
from netem.inputs import InputError

_FORMULA = r"^([=+\-@\t\r])"  # what a spreadsheet would run


def final_views(record: Record) -> Array:
    """Shape (agents, rows, cols). An agent that never reported has NaN for a belief, or no labels."""
    sample = next((view for view in record.views if view is not None), np.zeros(math.prod(record.shape)))
    blank = np.full_like(sample, np.nan if sample.dtype.kind == "f" else 0)
    return np.stack([(blank if view is None else view).reshape(record.shape) for view in record.views])


def _write(record: Record, folder: Path, tables: str) -> None:
    for name, table in (("steps", steps_table(record)), ("packets", packets_table(record))):
        if tables == "parquet":
            table.write_parquet(folder / f"{name}.parquet")
        else:
            quoted = table.with_columns(pl.col(pl.String).str.replace(_FORMULA, "'$1"))
            quoted.write_csv(folder / f"{name}.csv")
    views = final_views(record)
    np.save(folder / ("beliefs.npy" if views.dtype.kind == "f" else "labels.npy"), views)
    picture(record, views).savefig(folder / "run.png", dpi=120)


def export_record(folder: Path, out: Path, tables: str, force: bool) -> list[Path]:
    """Writes every file or none. One that is there already and differs is kept, unless `force`."""
    with open_record(folder) as record:
        try:
            out.mkdir(parents=True, exist_ok=True)
            drafts = tempfile.TemporaryDirectory(dir=out)
        except OSError as error:
            raise InputError(
                f"cannot write in {out}: {error.strerror}; choose another folder with --out"
            ) from None
        with drafts:
            _write(record, Path(drafts.name), tables)
            moves = {draft: out / draft.name for draft in sorted(Path(drafts.name).iterdir())}
            for draft, final in moves.items():
                if final.is_dir():
                    raise InputError(f"{final} is a folder: move it, or choose another with --out")
                if not force and final.exists() and not filecmp.cmp(draft, final, shallow=False):
                    raise InputError(
                        f"{final} holds something else: use --force, or another folder with --out"
                    )
            return [draft.replace(final) for draft, final in moves.items()]
