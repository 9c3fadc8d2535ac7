"""A sweep's folder.

`sweep.json` says which sweep it is. `journal.jsonl` gains a line as each trial ends; a line that a kill has cut
short is ignored. `trials.parquet` is made from it at the end, and the journal goes unless some trial is to be tried
again. Whole files are written under another name and then renamed.
"""

import contextlib
import fcntl
import json
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from beliefgate.extras import require
from beliefgate.scenario import Scenario, flatten
from beliefgate.sweeps.plan import Plan, label
from beliefgate.sweeps.table import make_table
from broker.version import VERSION
from netem.inputs import InputError

if TYPE_CHECKING:
    import polars as pl

FORMAT = 1
MANIFEST, JOURNAL, TABLE = "sweep.json", "journal.jsonl", "trials.parquet"
_SYNC_SECONDS = 2.0  # what a power cut can cost; a kill costs nothing


@dataclass(frozen=True, eq=False)
class Sweep:
    """Attributes:
    trials: a Polars table with a row for each trial that has been run. `error` is null unless it failed.
    """

    folder: Path
    plan: Plan
    trials: "pl.DataFrame"

    @property
    def scenario(self) -> Scenario:
        return self.plan.scenario

    @property
    def failures(self) -> dict[int, str]:
        """Why, by trial."""
        return dict(self.trials.select("trial", "error").drop_nulls().iter_rows())

    def scenario_of(self, trial: int) -> Scenario:
        """What `beliefgate.run` needs to repeat a row."""
        if trial not in range(self.plan.trials):
            raise InputError(f"there is no trial {trial}; the trials are 0 to {self.plan.trials - 1}")
        return self.plan.scenario_of(trial)

    def __repr__(self) -> str:
        return f"Sweep({self.trials.height:,} of {self.plan.trials:,} trials in {self.folder})"


def write_whole(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        write(file)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _read_manifest(folder: Path) -> tuple[Plan, dict[str, Any]]:
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise InputError(
                f"it has format {str(manifest['format'])[:20]}, and this beliefgate reads {FORMAT}"
            )
        plan = Plan(Scenario.from_data(dict(manifest["scenario"])))
        return plan, {"beliefgate's version": manifest["version"], **manifest["files"]}
    except (OSError, ValueError, KeyError, TypeError, RecursionError) as error:
        reason = (
            error.strerror if isinstance(error, OSError) else error if isinstance(error, InputError) else None
        )
        raise InputError(f"cannot read {folder / MANIFEST}: {reason or 'it is damaged'}") from None


def _identity(plan: Plan) -> dict[str, Any]:
    """All that decides the rows."""
    keys = flatten(plan.scenario.model_dump(mode="json"))
    unused = ("sweep.report", *plan.axes)
    return {k: v for k, v in keys.items() if k not in unused} | {"the order of the axes": list(plan.axes)}


def _check_same(folder: Path, plan: Plan, files: dict[str, str]) -> Plan:
    """Returns the plan that the folder holds."""
    their_plan, their_inputs = _read_manifest(folder)
    theirs, ours = _identity(their_plan), _identity(plan)
    refusal = f"{folder} holds another sweep ({{}}): give --out a new folder"
    for key in sorted(ours | theirs, key=lambda key: not key.startswith("sweep.")):
        if theirs.get(key) != ours.get(key):
            there, here = (label(keys[key])[:80] if key in keys else "unset" for keys in (theirs, ours))
            raise InputError(refusal.format(f"{key} is {there} there and {here} here"))
    for name, _ in sorted(their_inputs.items() ^ {"beliefgate's version": VERSION, **files}.items()):
        raise InputError(refusal.format(f"{name} has changed"))
    return their_plan


def _journal_rows(path: Path, plan: Plan) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        for line in file:
            with contextlib.suppress(ValueError, KeyError, TypeError):
                row = json.loads(line)
                if type(row["trial"]) is int and 0 <= row["trial"] < plan.trials:
                    yield row


class Journal:
    """Claims a folder for a sweep, new or to be resumed. Use it with `contextlib.closing`."""

    def __init__(self, folder: Path, plan: Plan, files: dict[str, str]) -> None:
        self._folder, self._plan = folder, plan
        with contextlib.ExitStack() as stack:
            try:
                folder.mkdir(parents=True, exist_ok=True)
                stack.callback(os.close, lock := os.open(folder, os.O_RDONLY))
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                self._claim(files)
                self._finished = (folder / TABLE).exists() and not (folder / JOURNAL).exists()
                if not self._finished:
                    self._file = stack.enter_context((folder / JOURNAL).open("ab"))
                    self.add(b"\n" if self._file.tell() else b"")  # ends a line that was cut short
            except BlockingIOError:
                raise InputError(f"another sweep is running in {folder}") from None
            except OSError as error:
                raise InputError(f"cannot keep a sweep in {folder}: {error.strerror}") from None
            self.close = stack.pop_all().close

    def _claim(self, files: dict[str, str]) -> None:
        folder, self._synced_at = self._folder, time.monotonic()
        if (folder / MANIFEST).exists():
            held = _check_same(folder, self._plan, files)
            if held.scenario.sweep.report == self._plan.scenario.sweep.report:
                return
        else:
            for name in (TABLE, JOURNAL, "run.json"):
                if (folder / name).exists():
                    raise InputError(f"{folder} holds a {name} from elsewhere: give --out a new folder")
        manifest = {
            "format": FORMAT,
            "version": VERSION,
            "scenario": self._plan.scenario.given(),
            "files": files,
        }
        write_whole(folder / MANIFEST, lambda file: file.write(json.dumps(manifest, indent=1).encode()))

    def to_do(self) -> bytearray:
        """For each trial, 1 unless it has ended well."""
        left = bytearray([not self._finished]) * self._plan.trials
        for row in () if self._finished else _journal_rows(self._folder / JOURNAL, self._plan):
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


def load_sweep(folder: str | os.PathLike[str]) -> Sweep:
    """The sweep in a folder, as far as it has got."""
    polars, folder = require("polars", "sweep"), Path(folder)
    if folder.name in (MANIFEST, TABLE) and folder.is_file():
        folder = folder.parent
    if not (folder / MANIFEST).is_file():
        if (folder / "run.json").is_file():
            raise InputError(f"{folder} holds one run, not a sweep: see it with `beliefgate view {folder}`")
        raise InputError(f"{folder} holds no sweep: `beliefgate sweep SCENARIO --out DIR` makes one")
    plan, _ = _read_manifest(folder)
    with contextlib.suppress(FileNotFoundError):
        return Sweep(folder, plan, make_table(plan, _journal_rows(folder / JOURNAL, plan)))
    if not (folder / TABLE).exists():
        return Sweep(folder, plan, make_table(plan, iter(())))
    try:
        with (folder / TABLE).open("rb") as file:
            trials = polars.read_parquet(file)
        trials.select("trial", "seed", "error")
    except (OSError, polars.exceptions.PolarsError, polars.exceptions.PanicException):
        raise InputError(f"{folder / TABLE} is damaged: delete it to run the sweep again") from None
    return Sweep(folder, plan, trials)
