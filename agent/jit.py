"""Compiles kernels with numba and caches them on disk.

Numba's own cache misses a change in a function from another file, and raises where it cannot write. So each
module's kernels go to a folder of the user's cache named by the source of that module and of every module of
this package that it imports. Every copy of one version shares it. Where that folder cannot be written, kernels
are compiled at each start.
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
from numba.core.caching import FunctionCache, UserProvidedCacheLocator
from numba.core.runtime import rtsys

F = TypeVar("F", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_IMPORT = re.compile(r"^from (agent[\w.]*) import", re.MULTILINE)
_OPTIONS = {
    "error_model": "numpy",
    "_nrt": False,
    "no_cfunc_wrapper": True,
    # An option that is left unset is inherited from whichever caller is compiled first, and results would vary.
    "fastmath": False,
    "forceinline": False,
}


@functools.cache
def _fingerprint(source: Path) -> str:
    text = source.read_text(encoding="utf-8")
    imported = (_ROOT / f"{name.replace('.', '/')}.py" for name in _IMPORT.findall(text))
    # Settings reach kernels as arguments only, so they need not invalidate them.
    parts = [_fingerprint(path) for path in imported if path.is_file() and path.stem != "settings"]
    return hashlib.sha256("".join([numba.__version__, text, *parts]).encode()).hexdigest()[:16]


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


class Locator(UserProvidedCacheLocator):  # type: ignore[misc]
    """The folder names the source. Numba's own would add where that is installed and, in some versions, when."""

    @classmethod
    def get_suitable_cache_subpath(cls, py_file: str) -> str:
        return ""

    def get_source_stamp(self) -> str:
        return ""


class _Cache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        """Numba takes a cache's place from its global settings, which the user's own kernels need back."""
        config = numba.config
        users = config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES
        config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = str(folder), f"{__name__}.{Locator.__name__}"
        try:
            super().__init__(function)
        finally:
            config.CACHE_DIR, config.CACHE_LOCATOR_CLASSES = users

    def load_overload(self, signature: Any, context: Any) -> Any:
        """Numba's own first imports all that compiling needs, SciPy included, which doubles the time to start."""
        rtsys.initialize(context)
        return self._load_overload(signature, context)


def _widened(kind: Any) -> Any:
    kind = numba.types.unliteral(kind)
    return numba.int64 if isinstance(kind, numba.types.Integer) and kind.bitwidth < 64 else kind


def _compiler(**chosen: Any) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        compiled = numba.njit(**_OPTIONS | chosen)(function)
        if (folder := _cache_folder(function.__module__)) is not None:
            compiled._cache = _Cache(function, folder)
        # One kernel passes another every whole number as an int64, or each constant and each int32 among
        # its arguments would have the callee compiled once more.
        template = compiled.get_call_template
        compiled.get_call_template = lambda kinds, named: template(tuple(map(_widened, kinds)), named)
        return cast(F, compiled)

    return decorate


def kernel(function: F) -> F:
    """A kernel that allocates nothing. It counts no references, so tuples of arrays are free to pass."""
    return _compiler()(function)


def inline_kernel(function: F) -> F:
    """A `kernel` that is small or hot enough to be compiled into its callers."""
    return _compiler(forceinline=True)(function)


def polynomial_kernel(function: F) -> F:
    """An `inline_kernel` whose multiplications and additions may be fused."""
    return _compiler(forceinline=True, fastmath={"contract"})(function)


def summing_kernel(function: F) -> F:
    """A `kernel` whose sums may be reordered and fused, so that its loops run on vectors."""
    return _compiler(fastmath={"reassoc", "contract", "nsz"})(function)
