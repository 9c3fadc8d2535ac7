"""A sweep's folder.

`sweep.json` says which sweep it is. `journal.jsonl` gains a line as each trial ends; a line that a kill has cut
short is ignored. `trials.parquet` is made from it at the end, and the journal goes unless some trial is to be tried
again. Whole files are written under another name and then renamed.
"""

import contextlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from beliefgate.extras import require
from beliefgate.scenario import Scenario
from beliefgate.sweeps.plan import Plan
from beliefgate.sweeps.table import make_table
from beliefgate.writing import write_whole
from netem.inputs import InputError

if TYPE_CHECKING:
    import polars as pl

FORMAT = 1
MANIFEST, JOURNAL, TABLE = "sweep.json", "journal.jsonl", "trials.parquet"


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


class Manifest(NamedTuple):
    plan: Plan
    version: str  # of beliefgate
    files: dict[str, str]  # the fingerprints of what the trials read

    def write(self, folder: Path) -> None:
        scenario = self.plan.scenario.given()
        keys = {"format": FORMAT, "version": self.version, "scenario": scenario, "files": self.files}
        write_whole(folder / MANIFEST, lambda file: file.write(json.dumps(keys, indent=1).encode()))


def read_manifest(folder: Path) -> Manifest:
    try:
        keys = json.loads((folder / MANIFEST).read_bytes())
        if keys["format"] != FORMAT:
            raise InputError(f"it has format {str(keys['format'])[:20]}, and this beliefgate reads {FORMAT}")
        return Manifest(
            Plan(Scenario.from_data(dict(keys["scenario"]))), keys["version"], dict(keys["files"])
        )
    except OSError as error:
        cause = error.strerror
    except InputError as error:
        cause = str(error)
    except (ValueError, KeyError, TypeError, RecursionError):
        cause = "it is damaged"
    raise InputError(f"cannot read {folder / MANIFEST}: {cause}")


def journal_rows(path: Path, plan: Plan) -> Iterator[dict[str, Any]]:
    with path.open("rb") as file:
        for line in file:
            with contextlib.suppress(ValueError, KeyError, TypeError):
                row = json.loads(line)
                if type(row["trial"]) is int and 0 <= row["trial"] < plan.trials:
                    yield row


def load_sweep(folder: str | os.PathLike[str]) -> Sweep:
    """The sweep in a folder, as far as it has got."""
    polars, folder = require("polars", "sweep"), Path(folder)
    if folder.name in (MANIFEST, TABLE) and folder.is_file():
        folder = folder.parent
    if not (folder / MANIFEST).is_file():
        if (folder / "run.json").is_file():
            raise InputError(f"{folder} holds one run, not a sweep: see it with `beliefgate view {folder}`")
        raise InputError(f"{folder} holds no sweep: `beliefgate sweep SCENARIO --out DIR` makes one")
    plan = read_manifest(folder).plan
    with contextlib.suppress(FileNotFoundError):
        return Sweep(folder, plan, make_table(plan, journal_rows(folder / JOURNAL, plan)))
    if not (folder / TABLE).exists():
        return Sweep(folder, plan, make_table(plan, iter(())))
    try:
        with (folder / TABLE).open("rb") as file:
            trials = polars.read_parquet(file)
        trials.select("trial", "seed", "error")
    except (OSError, polars.exceptions.PolarsError, polars.exceptions.PanicException):
        raise InputError(f"{folder / TABLE} is damaged: delete it to run the sweep again") from None
    return Sweep(folder, plan, trials)
