"""When glibc gives freed memory back to the system. With another C library, these do nothing."""

import ctypes
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def release_memory() -> None:
    """Tensors of ever new sizes leave holes in the heap, which grow to gigabytes."""
    _call("malloc_trim", 0)


def keep_freed_memory() -> None:
    """An update needs as much as the last one freed, and each fresh page costs a fault."""
    _call("mallopt", _M_MMAP_THRESHOLD, 32 << 20)  # the most that it allows
    _call("mallopt", _M_TRIM_THRESHOLD, 1 << 30)


def _call(name: str, *args: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*args)
