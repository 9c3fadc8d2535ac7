"""What every reader of a world file shares: limits, text lines, and errors that name the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from stat import S_ISREG

from netem.inputs import InputError

MAX_FILE_CELLS = 8192 * 8192  # before down-sampling
MAX_TEXT_BYTES = 128 << 20
MAX_LINES = 4 << 20

Revision = tuple[Path, int, int]


@contextmanager
def reading(path: Path, what: str) -> Iterator[None]:
    """Turns whatever goes wrong with a file into one line that names it, its key and the cause."""
    try:
        if not S_ISREG(path.stat().st_mode):
            raise InputError("it is not a regular file")
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or " ".join(str(error).split())
        if isinstance(error, UnicodeDecodeError):
            cause = "it is not UTF-8 text; save it as UTF-8"
        raise InputError(f"cannot use {what} {str(path)!r}: {cause}") from None


def revision(path: Path, what: str) -> Revision:
    """A cache key that changes when the file does."""
    with reading(path, what):
        status = path.stat()
    return path.absolute(), status.st_size, status.st_mtime_ns


def check_cells(rows: int, cols: int) -> None:
    if rows * cols > MAX_FILE_CELLS:
        raise InputError(f"{rows}×{cols} is past the limit of {MAX_FILE_CELLS:,} cells in a file")
    if rows * cols == 0:
        raise InputError("it has no cells")


def read_text(path: Path, limit_bytes: int = MAX_TEXT_BYTES) -> str:
    if path.stat().st_size > limit_bytes:
        raise InputError(f"it is larger than the limit of {limit_bytes:,} bytes")
    text = path.read_text(encoding="utf-8-sig")
    if "\0" in text:
        raise InputError("it is not UTF-8 text; save it as UTF-8")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"it has more lines than the limit of {MAX_LINES:,}")
    return text
