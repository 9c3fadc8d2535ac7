"""Calls a kernel without numba's dispatch, which takes microseconds to type a tuple of arrays."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def direct(kernel: F) -> F:
    """For a kernel whose callers always pass the same types, array layouts included. The first call sets them."""
    compiled: Callable[..., Any] | None = None

    def call(*arguments: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = kernel.compile(tuple(map(numba.typeof, arguments)))  # type: ignore[attr-defined]
        return compiled(*arguments)

    return cast(F, call)
