"""Compile the aligners' inner loops with numba, and keep the machine code in a cache on disk.

numba's own cache notices a change only in the file that defines a function. It would keep running
old code after a change in a function that is called, or in a constant from another file. So this
module has its own cache, in which a file's name is a hash of all that went into the machine code.
Several installations can share that cache.
"""

import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, TypeVar
from uuid import uuid4

import numba
import numpy as np
from numba.core import caching, compiler, config, serialize
from numba.extending import is_jitted
from numba.misc.appdirs import user_cache_dir

logger = logging.getLogger(__name__)

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
_SETTINGS: Any = config  # numba makes its attributes at run time
# One version of the package needs a few dozen files. Those unused for the longest are removed.
_MAX_CACHE_FILES = 500


def compiled(function: Function) -> Function:
    """Compile `function` at its first call, or load it from the cache. It runs without the GIL."""
    _remember_sources(function)
    dispatcher: Any = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    return dispatcher


def inlined(function: Function) -> Function:
    """Compile `function` into each caller. Use this where a call costs as much as the work."""
    _remember_sources(function)
    return numba.njit(forceinline=True, **_OPTIONS)(function)


class _Cache(caching.NullCache):
    """The stored machine code of one function, in a file for each set of argument types."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        name = self._file_name(sig, target_context.codegen())
        for folder in _cache_folders():
            try:
                stored = pickle.loads((folder / name).read_bytes())
            except (OSError, EOFError, pickle.UnpicklingError):
                continue
            with suppress(OSError):
                os.utime(folder / name)  # marks the file as recently used
            return compiler.CompileResult._rebuild(target_context, *stored)
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # such code holds addresses of this process
            return
        name, content = self._file_name(sig, cres.codegen), serialize.dumps(cres._reduce())
        for folder in _cache_folders():
            with suppress(OSError):  # a read-only or full disk must not stop the run
                _store(folder / name, content)
                return

    def _file_name(self, argument_types: Any, codegen: Any) -> str:
        inputs = (
            self._function.__module__,
            self._function.__qualname__,
            [(str(kind), getattr(kind, "fields", None)) for kind in argument_types],
            codegen.magic_tuple(),  # the CPU and its features
            (sys.implementation.cache_tag, numba.__version__, np.__version__),
            (_OPTIONS, _SETTINGS.BOUNDSCHECK, _SETTINGS.OPT),
            list(_dependencies(self._function, set())),
        )
        return f"{hashlib.sha256(repr(inputs).encode()).hexdigest()}.nbc"


def _cache_folders() -> list[Path]:
    """Return the folders that may hold the cache. The first that can be written gets new files."""
    preferred = Path(_SETTINGS.CACHE_DIR or user_cache_dir(), "fairseq-align", "compiled")
    return [preferred, Path(__file__).parent / "__pycache__" / "compiled"]


def _store(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{uuid4().hex}.nbc")  # so that no process reads half a file
    partial.write_bytes(content)
    partial.replace(path)
    with suppress(FileNotFoundError):  # another process is removing files too
        files = sorted(path.parent.glob("*.nbc"), key=os.path.getmtime, reverse=True)
        for unused in files[_MAX_CACHE_FILES:]:
            unused.unlink()


def _dependencies(function: Any, seen: set[object]) -> Iterator[bytes]:
    """Yield the source and the constants that `function` uses, also through those that it calls."""
    if function in seen:
        return
    seen.add(function)
    yield _source_hash(function.__module__)
    names = list(_global_names(function.__code__))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += function.__defaults__ or ()
    for value in values:
        if isinstance(value, ModuleType):
            if _in_same_package(function, value.__name__):
                values += [vars(value)[name] for name in names if name in vars(value)]
        elif is_jitted(value):
            yield from _dependencies(value.py_func, seen)
        elif not callable(value):
            yield pickle.dumps(value)
        elif _in_same_package(function, getattr(value, "__module__", None)):
            yield _source_hash(value.__module__)  # a class, or a function written in LLVM's IR


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):  # a comprehension or an inner function
            yield from _global_names(constant)


def _in_same_package(function: Any, module: str | None) -> bool:
    return str(module).partition(".")[0] == function.__module__.partition(".")[0]


def _remember_sources(function: Any) -> None:
    """Hash the source files during import, since ``git pull`` may change them during a run."""
    for value in (function, *function.__globals__.values()):
        if callable(value) and _in_same_package(function, getattr(value, "__module__", None)):
            _source_hash(value.__module__)


@cache
def _source_hash(module: str) -> bytes:
    return hashlib.sha256(Path(str(sys.modules[module].__file__)).read_bytes()).digest()


@cache
def _announce_compiling() -> None:
    logger.info("Compiling for this CPU. It takes about half a minute, and later runs skip it")
