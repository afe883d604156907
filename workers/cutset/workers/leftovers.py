"""Giving the memory that a task freed back to the system, as no estimate leaves room for it.

Arrow and the C library each keep what is freed for their own later use, and neither can use the other's.
"""

import ctypes
import gc
import sys

import psutil
import pyarrow as pa

KEPT_BYTES = 2**25
"""Less than this is kept, so that small tasks need not fault the same pages in again."""

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_settled_bytes = 0
"""The least that this process has held since it last gave memory back."""


def give_back_leftovers() -> None:
    global _settled_bytes
    if (held := _private_bytes()) <= _settled_bytes + KEPT_BYTES:
        _settled_bytes = min(held, _settled_bytes)
        return
    if _trim() > _settled_bytes + KEPT_BYTES:
        # A figure, or an error's traceback, holds its arrays in a cycle.
        gc.collect()
    _settled_bytes = _trim()


def _trim() -> int:
    pa.default_memory_pool().release_unused()
    if _malloc_trim is not None:
        _malloc_trim(0)
    return _private_bytes()


def _private_bytes() -> int:
    memory = psutil.Process().memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))
