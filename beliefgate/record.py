"""The run record that `--out` keeps."""

import json
from pathlib import Path

import numpy as np

from beliefgate.results.result import Result
from beliefgate.session import Session
from broker.version import VERSION
from netem.inputs import InputError

FORMAT = 1


class Recorder:
    """Made before the run, so that a folder which cannot be used costs no time and loses nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            if any(folder.iterdir()):
                raise InputError(f"{folder} is not empty: give --out a new folder")
        except OSError as error:
            raise InputError(f"cannot keep a record in {folder}: {error.strerror}") from error

    def attach(self, session: Session) -> None:
        session.watchers.append(Session.collect)

    def write(self, result: Result) -> None:
        history, folder = result.history, self._folder
        arrays = {f"trail_{name}": column for name, column in history.trail.items()}
        arrays |= {f"view_{agent}": view for agent, view in enumerate(history.views) if view is not None}
        arrays |= {f"file_{name}": content for name, content in result.brief.files.items()}
        np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)
        (folder / "events.json").write_text(
            json.dumps({"agents": history.events, "faults": history.incidents})
        )
        (folder / "packets.json").write_text(json.dumps(history.packets))
        head = {"format": FORMAT, "version": VERSION, "shape": result.brief.shape}
        body = {"scenario": result.scenario.model_dump(mode="json"), "summary": result.summary}
        (folder / "run.json").write_text(json.dumps(head | body, indent=1))
