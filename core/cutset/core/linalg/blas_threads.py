"""Holding BLAS to one thread, so that sums keep one order and concurrent tasks do not fight for cores."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Pin BLAS inside the block. The limit is the whole process's, so the last thread out lifts it."""
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@cache
def _libraries() -> Any:
    # SciPy brings a BLAS of its own, which the controller sees only once it is loaded.
    import_module("scipy.linalg")
    return ThreadpoolController().select(user_api="blas")
