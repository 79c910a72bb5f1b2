"""Returning freed memory to the operating system."""

import ctypes
import sys


def release_memory() -> None:
    """Make glibc return the free parts of its heap. With another C library, do nothing.

    Tensors of many different sizes leave unused gaps in the heap, which can add up to gigabytes.
    """
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
