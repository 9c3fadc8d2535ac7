"""Claims a folder for a sweep, new or to be resumed, and writes its trials down as they end."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

from beliefgate.dotted import flatten
from beliefgate.sweeps.folder import (
    JOURNAL,
    MANIFEST,
    TABLE,
    Manifest,
    Sweep,
    journal_rows,
    load_sweep,
    read_manifest,
)
from beliefgate.sweeps.plan import Plan, label
from beliefgate.writing import sole_use, write_whole
from broker.version import VERSION
from netem.inputs import InputError

_SYNC_SECONDS = 2.0  # what a power cut can cost; a kill costs nothing


def _identity(plan: Plan) -> dict[str, Any]:
    """All that decides the rows."""
    keys = flatten(plan.scenario.model_dump(mode="json"))
    unused = ("sweep.report", *plan.axes)
    return {k: v for k, v in keys.items() if k not in unused} | {"the order of the axes": list(plan.axes)}


def _difference(held: Manifest, wanted: Manifest) -> str | None:
    """The first thing that makes them two sweeps."""
    theirs, ours = _identity(held.plan), _identity(wanted.plan)
    for key in sorted(ours | theirs, key=lambda key: not key.startswith("sweep.")):
        if theirs.get(key) != ours.get(key):
            there, here = (label(keys[key])[:80] if key in keys else "unset" for keys in (theirs, ours))
            return f"{key} is {there} there and {here} here"
    for path in sorted(held.files | wanted.files):
        if held.files.get(path) != wanted.files.get(path):
            return f"{path} has changed"
    return None if held.version == wanted.version else "beliefgate's version has changed"


class Journal:
    """Use it with `contextlib.closing`."""

    def __init__(self, folder: Path, plan: Plan, files: dict[str, str]) -> None:
        self._folder, self._plan, self._synced_at = folder, plan, time.monotonic()
        with contextlib.ExitStack() as stack:
            stack.enter_context(sole_use(folder, "a sweep"))
            try:
                self._claim(Manifest(plan, VERSION, files))
                self._finished = (folder / TABLE).exists() and not (folder / JOURNAL).exists()
                if not self._finished:
                    self._file = stack.enter_context((folder / JOURNAL).open("ab"))
                    if self._file.tell():
                        self.add(b"\n")  # ends a line that was cut short
            except OSError as error:
                raise InputError(f"cannot keep a sweep in {folder}: {error.strerror}") from None
            self.close = stack.pop_all().close

    def _claim(self, wanted: Manifest) -> None:
        folder = self._folder
        if (folder / MANIFEST).exists():
            held = read_manifest(folder)
            if difference := _difference(held, wanted):
                raise InputError(f"{folder} holds another sweep ({difference}): give --out a new folder")
            if held.plan.scenario.sweep.report == wanted.plan.scenario.sweep.report:
                return
        else:
            for name in (TABLE, JOURNAL, "run.json"):
                if (folder / name).exists():
                    raise InputError(f"{folder} holds a {name} from elsewhere: give --out a new folder")
        wanted.write(folder)

    def to_do(self) -> bytearray:
        """For each trial, 1 unless it has ended well."""
        left = bytearray([not self._finished]) * self._plan.trials
        for row in () if self._finished else journal_rows(self._folder / JOURNAL, self._plan):
            left[row["trial"]] &= "error" in row
        return left

    def add(self, row: bytes) -> None:
        self._file.write(row)
        self._file.flush()
        if time.monotonic() - self._synced_at > _SYNC_SECONDS:
            os.fsync(self._file.fileno())
            self._synced_at = time.monotonic()

    def finish(self) -> Sweep:
        sweep = load_sweep(self._folder)
        if not self._finished:
            write_whole(self._folder / TABLE, sweep.trials.write_parquet)
            if not sweep.failures:
                (self._folder / JOURNAL).unlink()
        return sweep
