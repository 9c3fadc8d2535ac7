"""Writes files so that none is left half written, and none of the user's own is lost."""

import contextlib
import fcntl
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from netem.inputs import InputError

PAGE_MARK = '<meta name="generator" content="beliefgate">'
"""In the head of every page, so that it can be told from a user's own."""

_HEAD_BYTES = 1024


def write_whole(path: Path, write: Callable[[IO[bytes]], object]) -> None:
    """Writes under another name, and then renames."""
    partial = path.with_name(f".{path.name}.partial")
    try:
        with partial.open("wb") as file:
            write(file)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def sole_use(folder: Path, what: str) -> Iterator[None]:
    """Makes the folder, and keeps other runs and sweeps out of it. A kill leaves no lock behind."""
    with contextlib.ExitStack() as stack:
        try:
            folder.mkdir(parents=True, exist_ok=True)
            stack.callback(os.close, lock := os.open(folder, os.O_RDONLY))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another sweep or run is using {folder}") from None
        except OSError as error:
            raise InputError(f"cannot keep {what} in {folder}: {error.strerror}") from None
        yield


def _is_our_page(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return PAGE_MARK.encode() in file.read(_HEAD_BYTES)


def write_page(out: Path, name: str, make: Callable[[], str]) -> Path:
    """Writes to the file `out`, or to `name` in that folder. It replaces nothing but another of our pages."""
    path = out / name if out.is_dir() else out
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must name an .html file or a folder that exists, not {out}")
    try:
        if path.exists() and not _is_our_page(path):
            raise InputError(f"{path} is not a page of beliefgate's: move it, or choose another with --out")
        content = make().encode(errors="replace")
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, lambda file: file.write(content))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place with --out") from None
    return path
