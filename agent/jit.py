"""Compiles kernels with numba and caches them on disk.

Numba's own cache misses a change in a function from another file, and raises where it cannot write. So each
module's kernels go to a folder of the user's cache named by the source of that module and of every module of
this package that it imports. Where that folder cannot be written, kernels are compiled at each start.
"""

import functools
import hashlib
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (agent[\w.]*) import", re.MULTILINE)


@functools.cache
def _fingerprint(source: Path) -> str:
    text = source.read_text(encoding="utf-8")
    imported = (_ROOT / f"{name.replace('.', '/')}.py" for name in _IMPORT.findall(text))
    # Settings reach kernels as arguments only, so they need not invalidate them.
    parts = [_fingerprint(path) for path in imported if path.is_file() and path.stem != "settings"]
    return hashlib.sha256("".join([text, *parts]).encode()).hexdigest()[:16]


@functools.cache
def _cache_folder(module: str) -> Path | None:
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 (never raises)
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or home) / "beliefgate"
    folder = root / f"{module}-{_fingerprint(Path(str(sys.modules[module].__file__)))}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


def _compiler(**chosen: Any) -> Callable[[F], F]:
    # An option that is left unset is inherited from whichever caller is compiled first, and results would vary.
    options = {"fastmath": False, "forceinline": False, "_nrt": True} | chosen

    def decorate(function: F) -> F:
        folder = _cache_folder(function.__module__)
        users_folder = numba.config.CACHE_DIR
        numba.config.CACHE_DIR = str(folder or "")
        try:
            return cast(F, numba.njit(cache=folder is not None, error_model="numpy", **options)(function))
        finally:
            numba.config.CACHE_DIR = users_folder

    return decorate


def kernel(function: F) -> F:
    """A kernel that allocates nothing. It counts no references, so tuples of arrays are free to pass."""
    return _compiler(_nrt=False)(function)


def inline_kernel(function: F) -> F:
    """A `kernel` that is small or hot enough to be compiled into its callers."""
    return _compiler(_nrt=False, forceinline=True)(function)


def polynomial_kernel(function: F) -> F:
    """An `inline_kernel` whose multiplications and additions may be fused."""
    return _compiler(_nrt=False, forceinline=True, fastmath={"contract"})(function)


def summing_kernel(function: F) -> F:
    """A `kernel` whose sums may be reordered and fused, so that its loops run on vectors."""
    return _compiler(_nrt=False, fastmath={"reassoc", "contract", "nsz"})(function)


def allocating_kernel(function: F) -> F:
    """A kernel that makes arrays."""
    return _compiler()(function)
