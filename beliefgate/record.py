"""The run record that `--out` keeps, and that the viewer and the exports read."""

import json
import math
import time
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.lib import format as npy
from pydantic_core import to_json

from agent.arrays import Array
from beliefgate.film import Film, Frame
from beliefgate.writing import sole_use
from broker.packet_log import Row
from broker.version import VERSION
from netem.inputs import InputError

if TYPE_CHECKING:
    from beliefgate.results.result import Result
    from beliefgate.session import Session

FORMAT = 1
# An interrupted run can ask its agents nothing more, so the paths and the whole beliefs are fetched as it goes.
_PATH_SECONDS, _BELIEF_SECONDS = 0.5, 5.0


@dataclass(frozen=True)
class Record:
    """A run, from a folder or still under way. See `History` for the fields that it shares.

    `scenario` is plain data, so a record stays readable without the files and plug-ins that it names.
    """

    scenario: dict[str, Any]
    summary: dict[str, Any]  # empty until the run is over
    shape: tuple[int, int]
    block: int  # the side of a frame's pixel, in cells
    files: dict[str, Array]
    trail: dict[str, Array]
    views: list[Array | None]
    frames: list[Frame]
    events: list[list[Any]]
    incidents: list[dict[str, Any]]
    packets: list[Row]

    @classmethod
    def of(cls, session: "Session", film: Film) -> Self:
        """It shares the session's lists and arrays, so it grows with the run."""
        brief, history = session.brief, session.history
        scenario = session.scenario.model_dump(mode="json")
        scenario["world"]["size"] = list(brief.shape)
        return cls(
            scenario=scenario,
            summary={},
            shape=brief.shape,
            block=film.block,
            files=brief.files,
            trail=history.trail,
            views=history.views,
            frames=film.frames,
            events=history.events,
            incidents=history.incidents,
            packets=history.packets,
        )

    def step_at(self, time_us: int) -> int:
        """What happens as the run shuts down counts in its last step."""
        step_us: int = round(self.scenario["step_seconds"] * 1e6)
        last: int = self.summary.get("steps", self.scenario["steps"])
        return min(max(time_us, 0) // step_us + 1, last)

    def true_path(self, steps: Array | slice) -> Array:
        """The target's cell at those steps, from whichever agents were there to report it."""
        return np.asarray(self.trail["target"][:, steps].max(axis=0))

    def write(self, folder: Path) -> None:
        """`run.json` comes last, so a record that has it is whole."""
        arrays = {
            f"trail_{name}": column[:, : self.summary["steps"] + 1] for name, column in self.trail.items()
        }
        arrays |= {f"view_{agent}": view for agent, view in enumerate(self.views) if view is not None}
        arrays |= {f"file_{name}": content for name, content in self.files.items()}
        arrays["frame_step"] = np.array([frame.step for frame in self.frames])
        arrays["frame_doubt"] = np.array([frame.doubt for frame in self.frames])
        np.savez(folder / "arrays.npz", allow_pickle=False, **arrays)
        _append_stack(folder / "arrays.npz", "frame_levels", [frame.levels for frame in self.frames])
        (folder / "events.json").write_text(json.dumps({"agents": self.events, "faults": self.incidents}))
        (folder / "packets.json").write_bytes(to_json(self.packets))  # a long list, and quicker than `json`
        head = {"format": FORMAT, "version": VERSION, "shape": self.shape, "block": self.block}
        body = {"scenario": self.scenario, "summary": self.summary}
        (folder / "run.json").write_text(json.dumps(head | body, indent=1) + "\n")


def _append_stack(npz: Path, name: str, layers: list[Array]) -> None:
    """Adds `np.stack(layers)` to an archive, without the two copies of it that `np.savez` would take."""
    header = npy.header_data_from_array_1_0(layers[0]) | {"shape": (len(layers), *layers[0].shape)}
    with zipfile.ZipFile(npz, "a") as archive, archive.open(f"{name}.npy", "w", force_zip64=True) as file:
        npy.write_array_header_1_0(file, header)
        file.writelines(layer.data for layer in layers)


class Recorder:
    """Get one from `recording`."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def attach(self, session: "Session") -> None:
        self._film = Film(session)
        self._record = Record.of(session, self._film)
        self._paths_at = self._beliefs_at = -math.inf
        session.watchers.append(self._watch)

    def _watch(self, session: "Session") -> None:
        if (now := time.monotonic()) - self._paths_at > _PATH_SECONDS:
            if view := now - self._beliefs_at > _BELIEF_SECONDS:
                self._beliefs_at = now
            session.collect(view)
            self._paths_at = time.monotonic()

    def write(self, result: "Result") -> None:
        frames = self._film.frames
        if "interrupted" in result and frames:
            frames[1:] = [frame for frame in frames[1:] if frame.step <= result.steps]
        else:
            self._film.conclude()
        self._record.summary.update(result.summary)
        self._record.write(self._folder)


@contextmanager
def recording(folder: Path) -> Iterator[Recorder]:
    """Enter it before the run, so that a folder which cannot be used costs no time and loses nothing."""
    with sole_use(folder, "a record"):
        if any(folder.iterdir()):
            raise InputError(f"{folder} is not empty: give --out a new folder")
        yield Recorder(folder)


def _named(arrays: dict[str, Array], prefix: str) -> dict[str, Array]:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}


def _read(folder: Path) -> Record:
    head = json.loads((folder / "run.json").read_bytes())
    if head["format"] != FORMAT:
        raise InputError(
            f"the record in {folder} has format {str(head['format'])[:20]}, and beliefgate {VERSION} reads {FORMAT}"
        )
    with np.load(folder / "arrays.npz", allow_pickle=False) as stored:
        arrays = dict(stored)
    events = json.loads((folder / "events.json").read_bytes())
    packets = json.loads((folder / "packets.json").read_bytes())
    shape, agents = (head["shape"][0], head["shape"][1]), head["summary"]["agents"]
    if arrays["trail_cell"].shape != (agents, head["summary"]["steps"] + 1):
        raise ValueError("arrays.npz belongs to another run")
    return Record(
        scenario=head["scenario"],
        summary=head["summary"],
        shape=shape,
        block=head["block"],
        files=_named(arrays, "file_"),
        trail=_named(arrays, "trail_"),
        views=[arrays.get(f"view_{agent}") for agent in range(agents)],
        frames=list(map(Frame, arrays["frame_step"].tolist(), arrays["frame_levels"], arrays["frame_doubt"])),
        events=events["agents"],
        incidents=events["faults"],
        packets=packets,
    )


@contextmanager
def open_record(folder: Path) -> Iterator[Record]:
    """Damage that shows while the record is read, or used within the block, becomes an `InputError`."""
    if not (folder / "run.json").is_file():
        raise InputError(
            f"{folder} is not a run record: it has no run.json. `beliefgate run --out DIR` keeps one"
        )
    try:
        try:
            record = _read(folder)
        except OSError as error:
            raise InputError(f"cannot read {error.filename or folder}: {error.strerror or error}") from None
        yield record
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, EOFError, RecursionError, zipfile.BadZipFile) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"the record in {folder} is damaged: {cause}") from error
