"""Compiling the loops over a pair's words, which numpy would be far too slow at."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}


def compiled(function: Function) -> Function:
    """Compile at the first call, without the GIL, and keep the result on disk."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # there is nowhere to write the cache, so each run compiles anew
        return numba.njit(**_OPTIONS)(function)
