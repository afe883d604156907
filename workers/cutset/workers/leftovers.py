"""Giving the memory that a task freed back to the system, as no estimate leaves room for it.

Arrow and the C library each keep what is freed for their own later use, and neither can use the other's.
"""

import ctypes
import gc
import sys

import pyarrow as pa

from cutset.workers.memory import private_bytes

KEPT_BYTES = 2**25
"""Less than this is kept, so that small tasks need not fault the same pages in again."""

_malloc_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_settled_bytes = 0
"""The least that this process has held since it last gave memory back."""


def give_back_leftovers() -> None:
    """Give back what was freed, if that may be more than `KEPT_BYTES`."""
    global _settled_bytes
    if (held := private_bytes()) <= _settled_bytes + KEPT_BYTES:
        _settled_bytes = min(held, _settled_bytes)
        return
    if _trim() > _settled_bytes + KEPT_BYTES:
        # A figure, or an error's traceback, holds its arrays in a cycle.
        gc.collect()
    _settled_bytes = _trim()


def give_back_everything() -> int:
    """Give back all that was freed, and return what this process still holds."""
    gc.collect()
    return _trim()


def _trim() -> int:
    pa.default_memory_pool().release_unused()
    if _malloc_trim is not None:
        _malloc_trim(0)
    return private_bytes()
