"""Tuning of glibc's allocator. Imports no torch, and does nothing with another C library."""

import ctypes
import platform
from functools import cache

M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8  # From <malloc.h>.


@cache
def configure_allocator() -> None:
    """Make the whole process keep freed memory for reuse. Only entry points may call this.

    By default glibc unmaps each large tensor, and the resulting page faults take a third of an LSTM's time.
    """
    if glibc := _load_glibc():
        for option, value in ((M_TRIM_THRESHOLD, 1 << 30), (M_MMAP_MAX, 0), (M_ARENA_MAX, 1)):
            glibc.mallopt(option, value)


def release_freed_memory() -> None:
    """Return the free pages of a fragmented heap to the kernel. No allocator setting changes."""
    if glibc := _load_glibc():
        glibc.malloc_trim(0)


def _load_glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
