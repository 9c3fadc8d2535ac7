"""An agent's journal, from which it is rebuilt after a restart.

Three files hold records of the form length (4 bytes), CRC-32 (4 bytes), msgpack. `.steps` only grows: a header,
and then runs of steps and the core's notes. `.state0` and `.state1` take turns to be overwritten with a snapshot of
the core. A record that a kill or a full disk cut short fails its check, and all before it stands.
"""

import contextlib
import os
import struct
from collections.abc import Iterator
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any
from zlib import crc32

from agent.arrays import pack, unpack
from agent.core import AWAY, Core

FORMAT = 1
_HEAD = struct.Struct("<II")


class JournalError(OSError):
    """The journal cannot be written or read."""


def _record(value: object) -> bytes:
    body = pack(value)
    return _HEAD.pack(len(body), crc32(body)) + body


def _whole_records(path: Path) -> Iterator[tuple[Any, int]]:
    """Each record, and where it ends."""
    data, at = path.read_bytes() if path.exists() else b"", 0
    while at + _HEAD.size <= len(data):
        length, checksum = _HEAD.unpack_from(data, at)
        body = data[at + _HEAD.size : at + _HEAD.size + length]
        if not length or len(body) != length or crc32(body) != checksum:
            return
        at += _HEAD.size + length
        yield unpack(body), at


class Journal:
    """Opening one restores the core from whatever it holds. `durable` also guards against a power cut."""

    def __init__(self, folder: Path, mission_id: str, core: Core, durable: bool) -> None:
        self._core, self._durable, self._folder = core, durable, folder
        name = f"{mission_id}-agent-{core.seat.agent}"
        self._steps_path = folder / f"{name}.steps"
        self._state_paths = folder / f"{name}.state0", folder / f"{name}.state1"
        self._serial = 0  # of the latest snapshot
        with self._errors():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._length = self._recover()
            self._steps = self._steps_path.open("ab", buffering=0)
            for path in self._state_paths:
                path.touch()
            if self._steps.tell() > self._length:
                self._steps.truncate(self._length)
            if not self._length:
                self._append([{"format": FORMAT}])
                self._sync_folder()
        self._written_step = core.step
        core.notes = []

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise JournalError(
                f"cannot keep the journal in {self._folder}: {error.strerror or error}"
            ) from error

    def _recover(self) -> int:
        core, length, last = self._core, 0, 0
        for record, end in _whole_records(self._steps_path):
            if not length and record["format"] > FORMAT:
                raise OSError(f"it has format {record['format']}, from a newer beliefgate")
            if isinstance(record, dict):
                for note in record.get("notes", ()):
                    core.recall(note)
            else:
                first, cells, looks = record
                last = first + len(cells) - 1
                core.log.cells[first : last + 1], core.log.looks[first : last + 1] = cells, looks
            length = end
        snapshots = [record for path in self._state_paths for record, _ in islice(_whole_records(path), 1)]
        second = self._state_paths[0]  # it is written to only once the other is whole
        if not snapshots and second.exists() and second.stat().st_size:
            raise OSError(f"both of its snapshots, such as {second.name}, are damaged")
        if snapshots:
            saved = max(snapshots, key=itemgetter("serial"))
            if saved["step"] > last:  # steps are written first, so no torn write does this
                raise OSError(f"{self._steps_path.name} is damaged after step {last}")
            self._serial, core.step, core.cell = saved["serial"], saved["step"], saved["cell"]
            core.restore(saved["state"])
        for step in range(core.step + 1, last + 1):
            if core.log.cells[step] != AWAY:
                core.observe(step, int(core.log.cells[step]), int(core.log.looks[step]))
        core.events.clear()  # they were reported when they happened
        return length

    def _append(self, values: list[object]) -> None:
        record, written = b"".join(map(_record, values)), 0
        try:
            while written < len(record):
                written += self._steps.write(record[written:])
        except OSError:
            self._steps.truncate(self._length)  # or a torn record would hide all that is written after it
            raise
        self._length += written
        if self._durable:
            os.fsync(self._steps.fileno())

    def write(self) -> None:
        """Brings the journal up to date with the core."""
        core = self._core
        records: list[object] = []
        if core.step > self._written_step:
            steps = slice(self._written_step + 1, core.step + 1)
            records.append((steps.start, core.log.cells[steps], core.log.looks[steps]))
        if core.notes:
            records.append({"notes": core.notes})
        with self._errors():
            if records:
                self._append(records)
                self._written_step = core.step
                core.notes = []
            if core.unsaved:
                self._save_state()
                core.unsaved = False

    def _save_state(self) -> None:
        """Overwrites the older snapshot in place. Renaming a draft would cost a flush to disk each time on ext4."""
        core, serial = self._core, self._serial + 1
        record = _record({"serial": serial, "step": core.step, "cell": core.cell, "state": core.snapshot()})
        with self._state_paths[serial % 2].open("r+b") as file:
            file.write(record)
            if self._durable:
                file.flush()
                os.fsync(file.fileno())
        self._serial = serial

    def _sync_folder(self) -> None:
        """A file's name is durable only once its folder is."""
        if self._durable:
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def close(self) -> None:
        self._steps.close()
